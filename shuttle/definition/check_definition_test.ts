import assert from "node:assert/strict";
import { checkDefinition } from "./check_definition.ts";

const EDGE = { step: "go", from: "a", to: "z" };
const BASE = { name: "w", initial: "a", terminal: ["z"], transitions: [EDGE] };
const withEdge = (more) => ({ ...BASE, transitions: [{ ...EDGE, ...more }] });
const SEED = { title: "t" };

Deno.test("checkDefinition() refuses each breach, saying which", () => {
  const cases = [
    [[], /a JSON object/],
    [{ ...BASE, name: "" }, /needs a 'name'/],
    [{ ...BASE, initial: 1 }, /needs an 'initial'/],
    [{ ...BASE, terminal: "z" }, /non-empty 'terminal' list/],
    [{ ...BASE, transitions: [] }, /non-empty 'transitions' list/],
    [withEdge({ to: undefined }), /needs step\/from\/to/],
    [withEdge({ to: 3 }), /a state name must be a string/],
    [withEdge({ to: "a\tb" }), /a tab/],
    [{ ...withEdge({ to: "e\u0301" }), terminal: ["\u00e9"] }, /accents encoded another way/],
    [withEdge({ from: "z" }), /leaves terminal state/],
    [{ ...BASE, transitions: [EDGE, EDGE] }, /two transitions share step 'go'/],
    [withEdge({ seed: "t" }), /non-empty 'title'/],
    [withEdge({ seed: { title: "t", labels: [1] } }), /list of strings/],
    [withEdge({ seed: { title: "a\0" } }), /NUL/],
    [withEdge({ on_abandon: "go" }), /no seed/],
    [withEdge({ seed: SEED, on_abandon: "go" }), /is not another step/],
    [withEdge({ by: [] }), /'by' must list/],
    [withEdge({ not_by: ["goo"] }), /not_by 'goo' is not one of its steps; did you mean 'go'/],
    [withEdge({ not_by: ["go"], seed: SEED }), /both 'not_by' and a seed/],
    [withEdge({ after: 24 }), /must be a duration/],
    [withEdge({ approval: "true" }), /true or false/],
    [{ ...BASE, states: { b: { tools: [] } } }, /'b' is not one of its states/],
    [{ ...BASE, states: { a: { grants: ["x"] } } }, /needs a 'tools' list/],
  ];
  for (const [value, why] of cases) assert.throws(() => checkDefinition({ value }), why);
});

Deno.test("checkDefinition() takes what shuttle takes, and keeps every key", () => {
  const transitions = [{ ...EDGE, seed: null, on_abandon: null }, { step: "stay", from: "a", to: "a" }];
  const value = { ...BASE, transitions, description: "d", "x-owner": "me", states: ["a", "z"] };
  assert.deepEqual(checkDefinition({ value }), { record: { ...value, type: "define" }, warnings: [] });
});
