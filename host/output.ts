import { printable } from "./printable.ts";
import { writeAll } from "./private_files.ts";

export { escapeUnit, printable, visible } from "./printable.ts";

const FLUSH_CHARS = 1 << 16;
/** The exit code that a shell reports for a program killed by SIGPIPE. */
const BROKEN_PIPE_EXIT = 141;

/** Writes text to stdout unchanged. Exits quietly if the reader has closed the pipe, as `| head` does. */
export function write(text: string | Uint8Array): void {
  try {
    writeAll(Deno.stdout, text);
  } catch (error) {
    if (error instanceof Deno.errors.BrokenPipe) Deno.exit(BROKEN_PIPE_EXIT);
    throw error;
  }
}

/** Writes one line to stdout. */
export function print(line: string): void {
  write(`${line}\n`);
}

/** Writes one line of JSON to stdout, with nothing in it that a terminal would act on. */
export function printJson(value: unknown): void {
  print(printable(JSON.stringify(value)));
}

/** Writes any number of lines in bounded memory, to stdout unless `sink` is given. */
export async function printLines(
  lines: Iterable<string> | AsyncIterable<string>,
  sink: (text: string) => void = write,
): Promise<void> {
  let pending = "";
  try {
    for await (const line of lines) {
      pending += `${line}\n`;
      if (pending.length < FLUSH_CHARS) continue;
      sink(pending);
      pending = "";
    }
  } finally {
    sink(pending);
  }
}

/** Writes any number of items as one JSON array, in bounded memory. */
export async function printJsonArray(items: Iterable<unknown> | AsyncIterable<unknown>): Promise<void> {
  let pending = "[";
  let separator = "";
  for await (const item of items) {
    pending += separator + printable(JSON.stringify(item));
    separator = ",";
    if (pending.length < FLUSH_CHARS) continue;
    write(pending);
    pending = "";
  }
  print(`${pending}]`);
}

/** Writes one line to stderr. A closed stderr must not change a verdict or an exit code, so it is ignored. */
export function warn(line: string): void {
  try {
    writeAll(Deno.stderr, `${line}\n`);
  } catch {
    // There is nowhere left to report it.
  }
}

/** Writes a hint to stderr, but only if that is a terminal. */
export function hint(line: string): void {
  if (Deno.stderr.isTerminal()) warn(Deno.noColor ? line : `\x1b[2m${line}\x1b[0m`);
}
