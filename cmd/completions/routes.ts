import type { Group } from "../verb.ts";

const script = (shell: "bash" | "zsh" | "fish") => async () => ({
  default: (await import("./scripts.ts")).scriptVerb(shell),
});

/** The verbs of `heddle completions`. */
export const COMPLETIONS: Group = {
  brief: "Complete commands and flags in your shell",
  verbs: { bash: script("bash"), zsh: script("zsh"), fish: script("fish"), next: () => import("./next.ts") },
};
