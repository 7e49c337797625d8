import assert from "node:assert/strict";
import { importRuns } from "../../shuttle/runs/import_runs.ts";
import { readRun } from "../../shuttle/runs/read_run.ts";
import { eventually, killIfRunning } from "../sandbox.ts";
import { fileLogTest, TICKET, unsealed, workflowBox } from "./fixtures.ts";

const jsonl = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

function game(run, turns = 1) {
  return [
    unsealed.define(TICKET),
    unsealed.start(run),
    unsealed.step(run, "claim", "open", "claimed"),
    ...Array.from({ length: turns }, (_, turn) => ({ ...unsealed.step(run, "note", "claimed", "claimed"), turn })),
  ];
}

Deno.test("an import is signed by the importer, keeps extra fields, and skips a workflow that is known", async () => {
  await using box = await workflowBox();
  box.file("a.jsonl", jsonl(game("a", 600)));
  assert.equal(await box.ok("import-run a.jsonl --agent imp"), "imported 603 records from a.jsonl (signed by 'imp')\n");
  const changed = game("b").with(0, { ...unsealed.define(TICKET), terminal: ["claimed"] });
  const { code, stderr } = await box.run("import-run /dev/stdin --agent imp", { input: jsonl(changed) });
  assert.equal(code, 0);
  assert.match(stderr, /the log's own definition of 'ticket' differs, and was kept/);
  await box.ok("import-run /dev/stdin --agent imp", {
    input: jsonl([unsealed.step("a", "finish", "claimed", "done")]),
  });

  assert.equal(box.records().filter(({ type }) => type === "define").length, 1);
  assert.deepEqual([box.records()[602].agent, box.records()[602].turn], ["imp", 599]);
  box.forgetIndex();
  assert.equal(await box.ok("status"), "a\tticket\tdone\tterminal\nb\tticket\tclaimed\topen\n");
  assert.match(await box.ok("audit"), /607 records, 2 runs, 0 unsealed/);
});

fileLogTest("a byte order mark, CRLF and blank lines change nothing in an import", async () => {
  await using box = await workflowBox();
  const clean = jsonl(game("a"));
  const texts = [];
  for (const [at, text] of [clean, `\ufeff\r\n${clean.replaceAll("\n", " \r\n\r\n").trimEnd()}`].entries()) {
    await box.ok(["import-run", box.file("a.jsonl", text), "--agent", "imp"], { env: { SHUTTLE_STATE_DIR: `s${at}` } });
    texts.push(Deno.readTextFileSync(`${box.dir}/s${at}/runs.jsonl`));
  }
  assert.equal(texts[0], texts[1]);
});

Deno.test("a bad import names its line, and leaves no record and no key", async () => {
  const guarded = {
    ...TICKET,
    name: "guarded",
    transitions: [{ step: "claim", from: "open", to: "done", by: "boss" }],
  };
  await using box = await workflowBox(guarded, { ...TICKET, name: "gated", states: { open: { tools: [] } } });
  const before = box.text();
  const inGuarded = (record) => ({ ...record, definition: "guarded" });
  const unset = { id: "r", require: "run.d == 1" };
  const endings = [
    [["{oops"], /f:5: not JSON/],
    [[[]], /f:5: each line must be one JSON object/],
    [[{ type: "cancel", run: "a" }], /f:5: a record's type must be/],
    [[unsealed.step("a", "claim", "open", "claimed")], /f:5: run 'a': step 'claim' leaves state 'open'/],
    [[unsealed.step("a", "finish", "claimed", "open")], /leads to 'done', not to 'open'/],
    [[{ ...unsealed.step("a", "finish", "claimed", "done"), window: "2026-09" }], /its window is '2026-09'/],
    [[unsealed.step("b", "claim", "open", "claimed")], /unknown run 'b'/],
    [[unsealed.start("a")], /run 'a' already exists/],
    [[unsealed.start("b", { at: "yesterday" })], /not a time/],
    [[unsealed.start("b|c")], /cannot be used/],
    [[unsealed.start("b", { note: "\ud800" })], /cannot be recorded/],
    [[unsealed.start("b", { definition: "gated" })], /cannot be imported/],
    [[{ ...TICKET, type: "define", name: "new", states: { open: { tools: ["t"], rules: [unset] } } }], /f:5: .*run\.d/],
    [[unsealed.start("b", { gate: "g1" })], /only a gate can/],
    [[unsealed.start("b"), unsealed.step("b", "claim", "open", "done")].map(inGuarded), /f:6: .*by boss, not by 'imp'/],
  ];
  for (const [ending, why] of endings) {
    const text = jsonl(game("a")) + (typeof ending[0] === "string" ? ending[0] : jsonl(ending));
    await assert.rejects(importRuns(box.shuttle, { text, name: "f", agent: "imp" }), why);
  }
  await box.refuses("import-run /dev/stdin --agent imp", /holds no records/, { input: "\n" });
  assert.equal(box.text(), before);
  assert.deepEqual([...Deno.readDirSync(box.keyDir)].map(({ name }) => name), ["heddle"]);
});

Deno.test("an import that stopped at any point after it was decided lands whole, and once", async () => {
  await using box = await workflowBox(TICKET);
  const before = box.text();
  await importRuns(box.shuttle, { text: jsonl(game("a", 3)), name: "f", agent: "imp" });
  const batch = box.text().slice(before.length);
  const firstLine = batch.indexOf("\n");
  const foreign = jsonl([unsealed.start("other")]);
  const landed = [0, 7, firstLine, firstLine + 1, firstLine + 300, batch.length].map((end) => batch.slice(0, end));
  for (const part of [...landed, batch.slice(0, firstLine + 1) + foreign]) {
    Deno.writeTextFileSync(box.logPath, before + part);
    Deno.writeTextFileSync(`${box.logPath}.pending`, `{"version":1,"offset":${before.length - 1}}\n${batch}`);
    box.forgetIndex();
    assert.equal((await readRun(box.open(), "a")).transitions, 4);
    assert.equal(box.text().replace(foreign, ""), before + batch);
    assert.equal(box.text().includes(foreign), part.includes(foreign));
  }
});

Deno.test("an import that is killed leaves all of its records or none", async () => {
  const turns = 2000;
  await using box = await workflowBox(TICKET);
  const exists = (suffix) => [...Deno.readDirSync(box.stateDir)].some(({ name }) => name === `runs.jsonl${suffix}`);
  for (const run of ["early", "late"]) {
    const count = box.lines().length;
    const child = box.spawn(["import-run", box.file("a.jsonl", jsonl(game(run, turns))), "--agent", "imp"]);
    await eventually(() => (run === "early" && exists(".draft")) || box.lines().length > count);
    killIfRunning(child);
    await child.output();
    await box.ok("status");
    assert.ok([0, turns + 2].includes(box.lines().length - count));
  }
  assert.equal(await box.ok("status late"), `late\tticket\tclaimed\topen\t${turns + 1} events\n`);
});
