// Which of Heddle's own commands an agent may run.
import { isFlag, isOneOf, programName, UNKNOWN } from "../../effects/words.ts";
import type { Guarded } from "../../model/guarded.ts";

const PROGRAMS = "heddle|shuttle|deadbolt";
/** The commands that sign with the key of whichever agent is named. */
const SIGNING = ["start", "advance", "cancel", "reconcile", "import-run"];

/** The `heddle` commands that an agent may run. Any other command, including a new one, is for the operator only. */
export const OPEN_COMMANDS: readonly string[] = [
  ...SIGNING,
  ...["status", "history", "diagram", "query", "verify", "export", "audit", "doctor", "drill", "prime"],
  ...["completions", "version"],
  ...["status", "check", "show", "schema", "test", "init", "drill"].map((word) => `gate ${word}`),
];

/** The calling agent, and the first word of each of Heddle's commands. */
export interface CommandScope {
  readonly agentId: string;
  readonly commandNames: readonly string[];
}

/**
 * Returns why an agent may not run a command, or undefined if it may. It checks Heddle under each of its names, and the
 * Gemini CLI commands that remove the hook.
 */
export function guardCommand(program: string, args: readonly string[], agentId: string): Guarded | undefined {
  // Flags and their numeric values may come before the subcommand.
  const words = args.filter((word) => !isFlag(word) && !/^\d+$/.test(word));
  if (program === "gemini") {
    const removes = isOneOf(words[0] ?? "", "extension*|hook*") && isOneOf(words[1] ?? "", "disable|uninstall");
    return removes && (args.includes("--all") || words.some((word) => /heddle|\uE000/i.test(word)))
      ? "settings"
      : undefined;
  }
  const isRenamed = words[0] === "gate" && /heddle|main\.[jt]s$|^[$\uE000]/.test(program);
  if (!isOneOf(program, PROGRAMS) && !isRenamed) return undefined;
  const [first, second] = program === "deadbolt" ? ["gate", ...words] : words;
  const command = first === "gate" ? second && `gate ${second}` : first;
  const onlyHelps = isOneOf(args.at(-1) ?? "", "--help|-h") && args.filter(isFlag).length === 1;
  if (command === undefined || onlyHelps || isOneOf(command, "help|gate help")) return undefined;
  if (!OPEN_COMMANDS.includes(command)) return "verb";
  // The shell can read the key of every agent of its user, so allow signing only as the calling agent.
  const signers = args.flatMap((word, at) =>
    word === "--agent" ? [args[at + 1]] : /^--agent=(.*)/s.exec(word)?.slice(1) ?? []
  );
  return SIGNING.includes(command) && signers.some((name) => name !== agentId) ? "signer" : undefined;
}

/** Like {@link guardCommand}, for a command that may start anywhere in the arguments of an unknown program. */
export function guardWords(words: readonly string[], { agentId, commandNames }: CommandScope): Guarded | undefined {
  const plain = words.flatMap((word, at) => isFlag(word) || /^\d+$/.test(word) ? [] : [at]);
  for (const [index, at] of plain.entries()) {
    const next = words[plain[index + 1] ?? -1] ?? "";
    const program = programName(words[at] ?? "");
    // Require a subcommand after the name, because the name alone may be that of a package or a directory.
    if (!commandNames.includes(next) && !next.startsWith("$") && !next.includes(UNKNOWN) && program !== "gemini") {
      continue;
    }
    const found = guardCommand(
      program,
      words.slice(at + 1, at + 64).filter((word) => !isOneOf(word, "--help|-h")),
      agentId,
    );
    if (found !== undefined) return found;
  }
  return undefined;
}
