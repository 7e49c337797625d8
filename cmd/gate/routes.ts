import type { Group } from "../verb.ts";

/** The verbs of `heddle gate` and `deadbolt`. */
export const GATE: Group = {
  brief: "Rule on each tool call of an agent just before it runs",
  half: "gate",
  leadingFlags: { "--lease-ttl-secs": "value" },
  verbs: {},
};
