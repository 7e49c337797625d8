import assert from "node:assert/strict";
import type { Stage } from "../../drills/stage.ts";

const COLUMN = 52;

/** Begins a scene. */
export function heading(text: string): void {
  console.log(`\n%c${text}`, "font-weight: bold");
}

/** Shows what happened, and ends the demo if it is not what had to happen. */
export function show(action: string, result: { found: string; expected: string | RegExp; column?: number }): void {
  const { found, expected, column = COLUMN } = result;
  note(`${action.padEnd(column)} ${found}`);
  check(found, expected);
}

/** Tells of something that happens off stage. */
export function note(text: string): void {
  console.log(`  ${text}`);
}

/** Runs a command line as a person would, and shows it above the whole of its answer. */
export async function session(stage: Stage, args: string, expected: RegExp): Promise<string> {
  const { stdout, stderr } = await stage.attempt(args);
  const answer = (stdout + stderr).trimEnd();
  const typed = args.replace(/\{\S*\}/, "'$&'");
  console.log(`  $ heddle ${typed}\n%c${answer.replace(/^/gm, "    ")}`, "color: gray");
  check(answer, expected);
  return answer;
}

function check(found: string, expected: string | RegExp): void {
  assert.ok(typeof expected === "string" ? found === expected : expected.test(found), `expected ${expected}`);
}

/** Runs a command line as a person would, and shows it with the first line of its answer. */
export async function type(stage: Stage, args: string, expected: string | RegExp): Promise<string> {
  const { stdout, stderr } = await stage.attempt(args);
  show(`$ heddle ${args}`, { found: (stdout || stderr).split("\n", 1)[0] ?? "", expected });
  return stdout;
}
