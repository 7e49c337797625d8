import { isOneOf } from "../words.ts";
import { DECLARES, type Machine, type Reading } from "./reading.ts";
import { runCommand } from "./run_command.ts";

const MAX_PLAIN_CHARS = 400;
/** A name and its arguments, with no character that means anything to a shell. */
const PLAIN_COMMAND = /^[\w./-]+( [\w@%+=:,./-]+)*$/;
const KEYWORDS = `if|then|elif|else|fi|for|select|in|while|until|do|done|case|esac|function|time|coproc|${DECLARES}`;

/**
 * Reads a short line of bare words, joined by `&&`, without the parser. Returns undefined for any other line. Many
 * lines are this simple, and loading the parser would take a tenth of the hook's time.
 */
export function readPlainLine(line: string, dir: string, machine: Machine): Reading | undefined {
  if (line.length > MAX_PLAIN_CHARS) return undefined;
  const commands = line.split(" && ");
  if (commands.some((text) => !PLAIN_COMMAND.test(text) || isOneOf(text.split(" ", 1).join(), KEYWORDS))) {
    return undefined;
  }
  const reading: Reading = { runs: [], variables: new Set(), files: new Map() };
  let needsParser = false;
  const giveUp = (): string => (needsParser = true, "");
  const reader = { reading, machine, script: giveUp, defer: giveUp, spend: (text: string) => text };
  const shell = { dirs: [dir], vars: Object.create(null) };
  for (const text of commands) runCommand(reader, { words: text.split(" "), shell, input: undefined, variables: [] });
  return needsParser ? undefined : reading;
}
