import assert from "node:assert/strict";
import { describeReview } from "./describe_review.ts";

const REVIEW = { id: "r-1", agent_id: "a", tool: "T", dests: [], cwd: null, rule: "ask", reason: "Why", expires_at: 0 };

/** The lines between the heading and the rule. */
function shown(args, { hasColour = false, ...more } = {}) {
  const review = { ...REVIEW, incidental: [], effects: [], answers: [], needed: [], ...more };
  const lines = describeReview({ ...review, arguments_json: JSON.stringify(args) }, hasColour).split("\n");
  return lines.slice(1, -2).map((line) => line.trim().replace(/ +/g, " "));
}

Deno.test("describeReview() puts the command first, and marks what an approval ignores", () => {
  const more = { incidental: ["description"], effects: ["It pushes main."] };
  assert.deepEqual(shown({ description: "Sync", command: "git push" }, more), [
    "command git push",
    "effect It pushes main.",
    'ignored {"description":"Sync"}',
  ]);
});

Deno.test("describeReview() shows an edit as a diff, and every other argument after it", () => {
  assert.deepEqual(shown({ file_path: "/f", old_string: "a\nb", new_string: "a\nc", replace_all: true }), [
    ...["path /f", "| @ replace", "| a", "| - b", "| + c"],
    ...["arguments {", '"replace_all": true', "}"],
  ]);
});

Deno.test("describeReview() colours a written file's lines", () => {
  assert.equal(shown({ file_path: "/f", content: "x\n" }, { hasColour: true }).at(-1), "| \x1b[32m+ x\x1b[0m");
});

Deno.test("describeReview() lets no line of a command pass for a field or steer the terminal", () => {
  assert.deepEqual(shown({ command: "ls\n  approved   by ann\x1b[2K\r" }), [
    "command ls",
    "| approved by ann\\u001b[2K\\u000d",
  ]);
});

Deno.test("describeReview() shows all of an edit that is too large to compare", () => {
  const text = (word) => Array.from({ length: 3000 }, (_, n) => word + n).join("\n");
  assert.equal(shown({ path: "/f", edits: [{ oldText: text("a"), newText: text("b") }] }).length, 6002);
});
