// A review's arguments must not outlast it in the write-ahead log or in a backup's draft.
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { settleReview } from "../../gate/controls/settle_review.ts";
import { backup } from "../../gate/recovery/backup.ts";
import { testGate } from "./test_gate.ts";

const SECRET = "the-secret-argument";

const filesHolding = ({ dir }) =>
  [...Deno.readDirSync(dir)].filter(({ isFile }) => isFile).map(({ name }) => name)
    // Closing a file would drop this process's SQLite locks on it, so another process reads it.
    .filter((name) => new Deno.Command("grep", { args: ["-q", SECRET, `${dir}/${name}`] }).outputSync().success);

async function withPendingReview() {
  const t = await testGate({ storeUrl: undefined });
  await t.add("a", { tools: ["*"], irreversible: ["pay"] });
  const { reviewId } = await t.gate.admit({ agentId: "a", tool: "pay", arguments: { SECRET }, tracked: true });
  return Object.assign(t, { reviewId });
}

const followers = {
  "a backup": (t) => backup(t.settings, `${t.dir}/copy.db`),
  "another process's write": (t) => t.ask("a", "x"),
  "another process's read": (t) => t.lease("a"),
};
for (const [name, follow] of Object.entries(followers)) {
  Deno.test(`${name} finishes an erasure that a reader held up`, async () => {
    await using t = await withPendingReview();
    using reader = new DatabaseSync(t.settings.dbPath);
    reader.exec("BEGIN; SELECT count(*) FROM state");
    const denier = await t.open();
    await denier.control((ledger) => settleReview(ledger, t.reviewId, { approved: false }));
    await denier.close();
    assert.notDeepEqual(filesHolding(t), []);
    reader.exec("COMMIT");
    await follow(t);
    assert.deepEqual(filesHolding(t), []);
  });
}

Deno.test("a backup's draft never holds the arguments", async () => {
  await using t = await withPendingReview();
  const dir = `${t.dir}/out`;
  Deno.mkdirSync(dir);
  // Each statement on a database is a point at which the backup could be interrupted.
  const { exec } = DatabaseSync.prototype;
  const found = [];
  DatabaseSync.prototype.exec = function (sql) {
    found.push(filesHolding({ dir }));
    return exec.call(this, sql);
  };
  try {
    backup(t.settings, `${dir}/copy.db`);
  } finally {
    DatabaseSync.prototype.exec = exec;
  }
  assert.ok(found.length > 2);
  assert.deepEqual([...found.flat(), ...filesHolding({ dir })], []);
});
