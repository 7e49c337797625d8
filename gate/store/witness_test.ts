import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { testGate } from "../../tests/gate/test_gate.ts";

Deno.test("the witness copies all evidence, what it missed too, and its failure is a denial", async () => {
  await using t = await testGate();
  await t.add("a");
  const witnessed = await t.open({ witnessPath: `${t.dir}/witness.db` });
  const ask = async () => (await witnessed.admit({ agentId: "a", tool: "x" })).code ?? "allow";
  assert.equal(await ask(), "allow");

  using db = new DatabaseSync(`${t.dir}/witness.db`);
  db.exec("CREATE TRIGGER broken BEFORE INSERT ON witness_nodes BEGIN SELECT RAISE(ABORT, 'disk full'); END");
  assert.equal(await ask(), "store_unavailable");
  db.exec("DROP TRIGGER broken");
  assert.equal(await ask(), "allow");

  const cids = (await t.records()).map(({ cid }) => cid);
  const lines = Deno.readTextFileSync(`${t.dir}/witness.jsonl`).trim().split("\n").map((line) => JSON.parse(line));
  assert.deepEqual(db.prepare("SELECT cid FROM witness_nodes ORDER BY seq").all().map(({ cid }) => cid), cids);
  assert.deepEqual(lines.map(({ cid }) => cid), cids);

  db.exec("INSERT INTO witness_nodes (seq, cid) VALUES (99, 'from a history that the store has lost')");
  assert.equal(await ask(), "store_unavailable");
});
