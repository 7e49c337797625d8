import type { Env } from "../../../host/paths.ts";
import { analyse } from "../../effects/analyse.ts";
import { localDisk } from "../../effects/disk.ts";
import { projectAt } from "../../effects/project.ts";
import { toolUse } from "../../effects/tool_use.ts";
import type { Call } from "../../model/call.ts";
import { guard, type GuardScope } from "./guard.ts";
import { type Host, userDir } from "./hosts.ts";
import { isAmbiguous } from "./is_ambiguous.ts";
import type { HookEvent } from "./parse_event.ts";

/** What is needed to inspect a host's calls: the protected paths, Heddle's commands and the environment. */
export interface InspectScope extends Pick<GuardScope, "places" | "commandNames"> {
  /** The variables that the agent's shell is taken to have. */
  readonly env: Env;
}

/** Whose call it is, and in which project. */
export interface Inspection extends InspectScope {
  readonly host: Host;
  readonly agentId: string;
  readonly project: string;
}

/** Returns the effects that a host's call would have on this machine, and the guard's finding, if any. */
export async function inspectCall(
  call: Pick<HookEvent["call"], "tool" | "arguments" | "cwd">,
  inspection: Inspection,
): Promise<Pick<Call, "effects" | "guarded">> {
  const { host, env, project } = inspection;
  const { tool, arguments: args, cwd } = call;
  const notesDirs = host.notesDirs.map((dir) => `${userDir(host, env)}/${dir}`);
  const around = { ...machineOf(env), cwd, project, notesDirs };
  const use = toolUse(tool, args);
  const { effects, reading } = use === undefined
    ? { effects: undefined, reading: undefined }
    : await analyse(use, around);
  const guarded = isAmbiguous(host, call) ? "path" : await guard({ tool, args, reading }, { ...inspection, around });
  return { effects, guarded };
}

/** The project of a conversation that begins in `dir`. */
export function findProject(dir: string, env: Env): string {
  return projectAt(dir, machineOf(env));
}

function machineOf(env: Env): Parameters<typeof projectAt>[1] {
  return { env, home: env("HOME") ?? "/nonexistent", disk: localDisk() };
}
