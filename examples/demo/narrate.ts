import assert from "node:assert/strict";
import type { Stage } from "../../drills/stage.ts";

const COLUMN = 52;

/** Begins a scene. */
export function heading(text: string): void {
  console.log(`\n%c${text}`, "font-weight: bold");
}

/** Shows what happened, and ends the demo if it is not what had to happen. */
export function show(action: string, result: { found: string; expected: string | RegExp }): void {
  const { found, expected } = result;
  console.log(`  ${action.padEnd(COLUMN)} ${found}`);
  assert.ok(typeof expected === "string" ? found === expected : expected.test(found), `expected ${expected}`);
}

/** Runs a command line as a person would, and shows it with the first line of its answer. */
export async function type(stage: Stage, args: string, expected: string | RegExp): Promise<string> {
  const { stdout, stderr } = await stage.attempt(args);
  show(`$ heddle ${args}`, { found: (stdout || stderr).split("\n", 1)[0] ?? "", expected });
  return stdout;
}
