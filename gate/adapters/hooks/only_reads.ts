import type { Json } from "../../../seal/json.ts";

const READERS = new Set([
  "cat",
  "cd",
  "diff",
  "du",
  "echo",
  "find",
  "grep",
  "head",
  "jq",
  "ls",
  "rg",
  "stat",
  "tail",
  "wc",
]);
/** None of these writes in the working tree. */
const GIT_READERS = new Set(["add", "diff", "log", "ls-files", "show", "status"]);
/** The flags with which one of those does write, or runs another program. */
const WRITING_FLAG = /^(-(delete|exec|ok|fprint|fls)|--(ou|pre|hostname-bin))/;

/** Whether a shell line plainly changes no file. Whatever cannot be told from its text counts as a change. */
export async function onlyReads(line: Json | undefined): Promise<boolean> {
  // The line is read as Bash, and in PowerShell a backslash would not keep a `;` from starting another command.
  if (typeof line !== "string" || /\\[^\w.]/.test(line)) return false;
  const { commands } = await import("../../policy/commands.ts");
  try {
    return commands(line).every(([program = "", ...words]) =>
      (program === "git" ? GIT_READERS.has(words[0] ?? "") : READERS.has(program)) &&
      !words.some((word) => WRITING_FLAG.test(word))
    );
  } catch {
    return false;
  }
}
