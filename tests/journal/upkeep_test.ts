// The journal under the commands that rewrite or replace the store.
import assert from "node:assert/strict";
import { killTop } from "../../gate/controls/stop.ts";
import { forgetCalls } from "../../gate/evidence/forget_calls.ts";
import { backup } from "../../gate/recovery/backup.ts";
import { auditBox, DAY, ON_SQLITE } from "../gate/audit_box.ts";

const COUNT = 600;

/** A gate whose conversation `a/s` has said `planted` many times. */
async function saidBox(env) {
  const box = auditBox(env);
  await box.add("a", { tools: ["*"], journal: { keepSecs: 365 * DAY } });
  await box.add("a/s", { parent: "a" });
  const say = (_, at) => box.ask("a/s", "x", { arguments: { note: `planted ${"x".repeat(at % 300)}` } });
  await Promise.all(Array.from({ length: COUNT }, say));
  box.pass(10);
  return {
    ...box,
    forget: async (which) => forgetCalls(await box.gate(), which),
    entries: async () => (await Array.fromAsync((await box.gate()).reports.journal({}))).length,
    filesWithText: () =>
      [...Deno.readDirSync(box.stateDir)].filter(({ name, isFile }) =>
        isFile && !name.endsWith("-shm") && Deno.readTextFileSync(`${box.stateDir}/${name}`).includes("planted")
      ).map(({ name }) => name),
  };
}

Deno.test("forget leaves no trace in a store that archive has rewritten", async () => {
  await using box = await saidBox(ON_SQLITE);
  await box.archive({ compact: true });
  assert.equal(await box.forget({ agent: "a" }), COUNT);
  await box.close();
  assert.deepEqual(box.filesWithText(), []);
  await box.assertSound();
});

Deno.test("forget leaves no trace in a store that was restored with its journal", async () => {
  await using box = await saidBox(ON_SQLITE);
  backup(box.settings(), `${box.dir}/copy.db`, { journal: true });
  await box.restore("copy.db");
  assert.equal(await box.forget({ agent: "a" }), COUNT);
  await box.close();
  assert.deepEqual(box.filesWithText(), []);
});

Deno.test("forget names a damaged store that a restore put aside, which it cannot erase", async () => {
  await using box = await saidBox(ON_SQLITE);
  box.backup("copy.db");
  await box.close();
  Deno.writeTextFileSync(box.settings().dbPath, "planted, and no longer a database");
  await box.restore("copy.db");
  assert.match((await box.run("gate forget --before now")).stderr, /Nothing can be erased in \S+\.damaged-/);
});

Deno.test("a restore keeps the entries of calls that were archived before the backup", async () => {
  await using box = await saidBox(ON_SQLITE);
  await box.archive();
  box.backup("copy.db");
  await box.restore("copy.db");
  assert.equal(await box.entries(), COUNT);
  await box.assertSound();
});

Deno.test("forget finds archived calls by time, and by a conversation whose lease is gone", async () => {
  await using box = await saidBox();
  await box.ask("a/s", "x", { tracked: true, key: "1" });
  box.pass(60 * DAY);
  assert.equal((await box.archive()).leases, 1);
  assert.equal(await box.forget({ before: box.now() - 60 * DAY - 5 }), COUNT);
  assert.equal(await box.forget({ agent: "a/s" }), 1);
  await box.assertSound();
});

Deno.test("a kill that rewrote only the top lease survives archive and restore", async () => {
  await using box = await saidBox(ON_SQLITE);
  box.backup("before.db");
  await box.control(killTop, "a");
  box.backup("after.db");
  box.pass(60 * DAY);
  assert.equal((await box.archive()).leases, 0);
  for (const name of ["after.db", "before.db"]) {
    await box.restore(name);
    box.pass(1);
    assert.equal(await box.ask("a/s"), "killed");
    assert.match(await box.ok("gate status --agent a/s"), /killed/);
    await box.assertSound();
  }
});
