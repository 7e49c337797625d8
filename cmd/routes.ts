import type { ProgramName } from "../host/called_as.ts";
import type { Group } from "./command.ts";
import { COMPLETIONS } from "./completions/routes.ts";
import { GATE } from "./gate/routes.ts";
import { SHUTTLE } from "./shuttle/routes.ts";

/** The commands under each of the program's names. */
export const PROGRAMS: Record<ProgramName, Group> = {
  heddle: {
    ...SHUTTLE,
    brief: "Decide what an AI agent may do, and keep a record that can be proved",
    headings: {
      setup: "EVERYDAY",
      define: "WORKFLOWS",
      export: "THE GRAPH",
      prime: "AGENTS AND KEYS",
      audit: "AUDIT",
      "move-log": "MAINTENANCE",
    },
    commands: {
      setup: () => import("./setup.ts"),
      gate: GATE,
      log: () => import("./log.ts"),
      console: () => import("./console.ts"),
      ...SHUTTLE.commands,
      approver: {
        brief: "Enrol the people who approve from a browser",
        commands: { invite: () => import("./approver_invite.ts") },
      },
      audit: () => import("./audit.ts"),
      acknowledge: () => import("./acknowledge.ts"),
      checkpoint: () => import("./checkpoint.ts"),
      bundle: () => import("./bundle.ts"),
      "move-log": () => import("./move_log.ts"),
      "close-log": () => import("./close_log.ts"),
      doctor: () => import("./doctor.ts"),
      completions: COMPLETIONS,
      drill: () => import("./drill.ts"),
    },
  },
  shuttle: SHUTTLE,
  deadbolt: GATE,
};

/** The first word of every command, under any of those names. */
export const COMMAND_NAMES: readonly string[] = Object.values(PROGRAMS).flatMap(({ commands }) =>
  Object.keys(commands)
);
