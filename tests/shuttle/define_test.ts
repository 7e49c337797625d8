import assert from "node:assert/strict";
import { TICKET, workflowBox } from "./fixtures.ts";

const SLOPPY = `{
  // Comments and trailing commas are fine.
  "name": "sloppy", "initial": "open", "terminal": ["done"],
  "transitions": [
    { "step": "finish", "from": "open", "to": "done", "sead": ["finish"] },
    { "step": "stall", "from": "open", "to": "stuck" },
    { "step": "leave", "from": "island", "to": "done" },
  ],
}`;

Deno.test("define --check warns with line and column, and records nothing", async () => {
  await using box = await workflowBox();
  box.file("w.json", SLOPPY);
  const { code, stderr } = await box.run("define --check w.json");
  assert.equal(code, 0);
  assert.deepEqual(stderr.trim().split("\n"), [
    "w.json:5:55: warning: the key 'sead' has no effect here; did you mean 'seed'?",
    "w.json:6:40: warning: state 'stuck' is a dead end: no terminal state can be reached from it",
    "w.json:7:24: warning: state 'island' is unreachable from 'open'",
  ]);
  assert.throws(() => Deno.statSync(box.stateDir), Deno.errors.NotFound);
});

Deno.test("define refuses with line and column", async () => {
  await using box = await workflowBox(TICKET);
  box.file("w.json", SLOPPY.replace('"stall"', '"st all"'));
  await box.refuses("define w.json", /^heddle: w.json:6:7: definition 'sloppy': step name "st all" cannot be used/);
  box.file("w.json", SLOPPY.replace('"name":', '"name"'));
  await box.refuses("define w.json", /w.json:3:10: not JSON/);
  await box.refuses("define missing.json", /cannot read 'missing.json': no such file/);
});

Deno.test("a byte order mark, CRLF and blank lines change nothing in a definition", async () => {
  await using box = await workflowBox();
  const clean = JSON.stringify(TICKET, null, 2);
  for (const text of [clean, `\ufeff\r\n${clean.replaceAll("\n", "\r\n\r\n")}\r\n`]) {
    await box.ok(["define", box.file("w.json", text), "--at", "2026-08-01"]);
  }
  const [first, second] = box.records().map((record) => ({ ...record, seal: null }));
  assert.deepEqual(first, second);
});
