import type { Group } from "../command.ts";

/** The workflow commands of `heddle` and `shuttle`. */
export const SHUTTLE: Group = {
  brief: "Move workflow runs through declared steps, each signed by the agent that took it",
  half: "shuttle",
  leadingFlags: { "--require-existing-keys": "switch" },
  commands: {
    define: () => import("./define.ts"),
    start: () => import("./start.ts"),
    advance: () => import("./advance.ts"),
    cancel: () => import("./cancel.ts"),
    status: () => import("./status.ts"),
    history: () => import("./history.ts"),
    diagram: () => import("./diagram.ts"),
    reconcile: () => import("./reconcile.ts"),
    "import-run": () => import("./import_run.ts"),
    export: () => import("./export.ts"),
    verify: () => import("./verify.ts"),
    "freeze-window": () => import("./freeze_window.ts"),
    "thaw-window": () => import("./thaw_window.ts"),
    query: () => import("./query.ts"),
    prime: () => import("./prime.ts"),
    keys: {
      brief: "Make, list and replace the keys that agents sign with",
      commands: {
        adopt: () => import("./keys_adopt.ts"),
        init: () => import("./keys_init.ts"),
        list: () => import("./keys_list.ts"),
        register: () => import("./keys_register.ts"),
        rotate: () => import("./keys_rotate.ts"),
      },
    },
  },
};
