import { writeAll } from "../host/private_files.ts";

/** Returns whether there is a terminal on which to {@link confirm}. */
export function canConfirm(): boolean {
  return Deno.stdin.isTerminal() && Deno.stderr.isTerminal();
}

/** Asks a question on the terminal, and returns whether the answer was `y` or `yes`. */
export function confirm(question: string): boolean {
  writeAll(Deno.stderr, `${question} [y/N] `);
  const line = new Uint8Array(256);
  const count = Deno.stdin.readSync(line);
  if (count === null) writeAll(Deno.stderr, "\n");
  return /^\s*y(es)?\s*$/i.test(new TextDecoder().decode(line.subarray(0, count ?? 0)));
}
