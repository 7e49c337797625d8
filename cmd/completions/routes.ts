import type { Group } from "../command.ts";

const script = (shell: "bash" | "zsh" | "fish") => async () => ({
  default: (await import("./scripts.ts")).scriptCommand(shell),
});

/** The commands of `heddle completions`. */
export const COMPLETIONS: Group = {
  brief: "Complete commands and flags in your shell",
  commands: { bash: script("bash"), zsh: script("zsh"), fish: script("fish"), next: () => import("./next.ts") },
};
