import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { START_SECS, testGate } from "../../tests/gate/test_gate.ts";
import { expireJournal, forgetCalls } from "./forget_calls.ts";

const ON_SQLITE = { storeUrl: undefined };
const journaling = (keepSecs) => ({ root: { idleSecs: "none" }, tools: ["*"], journal: { keepSecs } });
const notes = async (t) =>
  (await Array.fromAsync(t.gate.reports.journal())).map(({ json }) => JSON.parse(json).args.note);

Deno.test("a later call erases the entries that have expired", async () => {
  await using t = await testGate();
  await t.add("brief", journaling(60));
  await t.add("long", journaling(600));
  await t.add("off", { root: { idleSecs: "none" }, tools: ["*"] });
  await t.add("kid", { parent: "brief" });
  for (const note of ["brief", "long", "off", "kid"]) await t.ask(note, "read", { arguments: { note } });
  assert.deepEqual(await notes(t), ["brief", "long", "kid"]);
  t.pass(60);
  await t.ask("off", "read");
  await t.gate.read(() => {});
  assert.deepEqual(await notes(t), ["long"]);
});

Deno.test("forgetCalls() erases only the entries that meet every condition", async () => {
  await using t = await testGate();
  for (const id of ["a", "a/namesake"]) await t.add(id, journaling(600));
  await t.add("kid", { parent: "a" });
  for (const time of ["old", "new"]) {
    for (const id of ["a", "a/namesake", "kid"]) await t.ask(id, "read", { arguments: { note: `${time} ${id}` } });
    t.pass(10);
  }
  assert.equal(await forgetCalls(t.gate, { agent: "a", before: START_SECS + 5 }), 2);
  assert.deepEqual(await notes(t), ["old a/namesake", "new a", "new a/namesake", "new kid"]);
  await assert.rejects(forgetCalls(t.gate, { agent: "nobody" }), /no agent 'nobody'/);
  await assert.rejects(forgetCalls(t.gate, { call: 1 }), /no entry for #1/);
});

Deno.test("no erased entry stays in a file, though its neighbours expire and their space is given back", async () => {
  await using t = await testGate(ON_SQLITE);
  await t.add("brief", journaling(60));
  for (const id of ["kept", "gone"]) await t.add(id, journaling(600));
  for (let from = 0; from < 4000; from += 500) {
    await Promise.all(Array.from({ length: 500 }, (_, at) => {
      const id = from < 2500 ? "brief" : ["brief", "kept", "gone"][at % 3];
      return t.ask(id, "read", { arguments: { note: `said-by-${id} ${"x".repeat(at % 97 ? at % 211 : 8000)}` } });
    }));
  }
  t.pass(60);
  await expireJournal(t.gate);
  await forgetCalls(t.gate, { agent: "gone" });
  const text = [...Deno.readDirSync(t.dir)].map(({ name }) => Deno.readTextFileSync(`${t.dir}/${name}`)).join();
  assert.deepEqual([...new Set(text.match(/said-by-\w+/g))], ["said-by-kept"]);
  using db = new DatabaseSync(t.settings.dbPath, { readOnly: true });
  assert.ok(db.prepare("SELECT count(*) AS rows FROM journal").get().rows < 3000);
});
