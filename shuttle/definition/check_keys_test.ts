import assert from "node:assert/strict";
import { checkDefinition } from "./check_definition.ts";

const check = (edge, top) => {
  const transitions = [{ step: "go", from: "a", to: "z", ...edge }];
  return checkDefinition({ value: { name: "w", initial: "a", terminal: ["z"], transitions, ...top } });
};

Deno.test("checkDefinition() refuses a near miss of each of Heddle's keys", () => {
  const slips = {
    by: ["By", "BY", "yb", "bye", " by", "ｂｙ"],
    not_by: ["notBy", "not-by", "no_by"],
    after: ["After", "afer", "aftre"],
    approval: ["aproval", "approvals", "approve", "approver"],
    sets: ["set"],
    confirms: ["confirm"],
  };
  for (const [meant, typed] of Object.entries(slips)) {
    for (const key of typed) assert.throws(() => check({ [key]: true }), new RegExp(`write '${meant}'`), key);
  }
  assert.throws(() => check({}, { State: { a: { tools: [] } } }), /write 'states'/);
  assert.throws(() => check({}, { states: { a: { tools: [], rule: [] } } }), /write 'rules'/);
});

Deno.test("checkDefinition() only warns of other unknown keys", () => {
  const edge = { notes: 1, label: 1, id: 1, owner: 1, action: 1, timeout: 1, "x-by": 1 };
  assert.equal(check(edge, { status: "draft" }).warnings.length, 7);
});
