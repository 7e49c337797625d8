import type { Group } from "../verb.ts";

/** The workflow verbs of `heddle` and `shuttle`. */
export const SHUTTLE: Group = {
  brief: "Move workflow runs through declared steps, each signed by the agent that took it",
  half: "shuttle",
  leadingFlags: { "--require-existing-keys": "switch" },
  verbs: {},
};
