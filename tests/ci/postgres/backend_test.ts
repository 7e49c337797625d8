import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Gate } from "../../../gate/admit/gate.ts";
import { registerChild } from "../../../gate/controls/leases.ts";
import { kill } from "../../../gate/controls/stop.ts";
import { auditGate } from "../../../gate/evidence/audit_gate.ts";
import { recordsAbout } from "../../../gate/evidence/export.ts";
import { blankLease } from "../../../gate/model/lease.ts";
import { lineageOf, subtreeOf } from "../../../gate/store/lineage.ts";
import { MemoryBackend } from "../../../gate/store/memory_backend.ts";
import { Store } from "../../../gate/store/store.ts";
import { testGate } from "../../gate/test_gate.ts";
import { freshStoreUrl, queryStore } from "../../test_store.ts";
import { startRelay } from "./relay.ts";

/** Rows whose owners never change: lease N is a child of lease N / 2. */
const lease = (n, mark) => ({ ...blankLease(`n${n}`, 0), ...n > 1 && { parentId: `n${n >> 1}` }, swarmTaskId: mark });
const summary = (rows) => rows.map((row) => row && `${row.id} ${row.swarmTaskId.slice(0, 8)}`);
const STEPS = {
  put: (ledger, n, mark) => ledger.put("lease", lease(n, mark)),
  putLarge: (ledger, n, mark) => ledger.put("lease", lease(n, mark.padEnd(n % 8 === 0 ? 300_000 : 9))),
  delete: (ledger, n) => ledger.delete("lease", `n${n}`),
  get: (ledger, n) => summary([ledger.get("lease", `n${n}`)]),
  lineage: (ledger, n) => summary(lineageOf(ledger, `n${n}`)),
  children: (ledger, n) => summary(ledger.owned("lease", `n${n}`)),
  subtree: (ledger, n) => summary(subtreeOf(ledger, lease(n, "top"))),
  putArguments: (ledger, n, json) => ledger.put("reviewArguments", { id: `r${n % 3}`, json }),
  getArguments: (ledger, n) => ledger.get("reviewArguments", `r${n % 3}`),
};

Deno.test("three processes with caches see what one store in memory sees, however far one falls behind", async () => {
  await using t = await testGate();
  const stores = [t.gate, await t.open(), await t.open()];
  const model = Gate.over(new Store(new MemoryBackend(() => 0), 0), t.settings);
  const step = fc.tuple(fc.constantFrom(...Object.keys(STEPS)), fc.integer({ min: 1, max: 24 }));
  const turn = fc.tuple(fc.nat(99), fc.boolean(), fc.array(step, { minLength: 1, maxLength: 4 }));
  for (
    const [at, [who, writes, steps]] of (await fc.sample(turn, { seed: 12, numRuns: 1500, unbiased: true })).entries()
  ) {
    // For a stretch nothing is too large to pass on, so that the third store is left behind by number alone.
    const run = (ledger) =>
      steps.map(([name, n]) => STEPS[at < 900 ? name.replace("Large", "") : name](ledger, n, `${at}`));
    const on = (store) => writes ? store.control(run) : store.read(run);
    assert.deepEqual(await on(stores[who === 0 ? 2 : who % 2]), await on(model), `turn ${at}`);
  }
  assert.ok(Number(queryStore(t.settings.storeUrl, "SELECT count(*) FROM changes")) <= 64);
});

Deno.test("a process that slept through more commits than are kept still sees a kill among them", async () => {
  await using t = await testGate();
  await t.add("a");
  const sleeper = await t.open();
  assert.equal((await sleeper.admit({ agentId: "a", tool: "x" })).decision, "allow");
  await t.run(kill, "a");
  for (let n = 0; n < 70; n++) await t.add(`other${n}`);
  assert.equal((await sleeper.admit({ agentId: "a", tool: "x" })).code, "killed");
});

/** A gate behind a relay, and a way to count its round trips. */
async function countedGate(relay) {
  const t = await testGate({ storeUrl: relay.url });
  const tripsOf = async (work) => {
    let trips = 0;
    relay.onSend = () => void trips++;
    await work();
    return trips;
  };
  return { ...t, tripsOf };
}

Deno.test("a commit takes two round trips, also after another process has changed its rows", async () => {
  using relay = startRelay();
  await using t = await countedGate(relay);
  await t.add("a");
  const other = await t.open({ storeUrl: relay.directUrl });
  await t.ask("a", "x");
  await other.control((ledger) => kill(ledger, "a"));
  assert.equal(await t.tripsOf(async () => assert.equal(await t.ask("a", "x"), "killed")), 2);
});

Deno.test("a deep lineage and a wide tree are each fetched at once", async () => {
  using relay = startRelay();
  await using t = await countedGate(relay);
  const other = await t.open({ storeUrl: relay.directUrl });
  await t.add("n0");
  await t.ask("nobody", "x");
  await other.control((ledger) => {
    for (let n = 1; n <= 5000; n++) {
      registerChild(ledger, { parentId: `n${n <= 200 ? n - 1 : n % 7}`, childId: `n${n}` });
    }
  });
  assert.equal(await t.tripsOf(async () => assert.equal(await t.ask("n200", "x"), "allow")), 3);
  // The relay counts a large message once for each piece that it comes in.
  assert.ok(await t.tripsOf(async () => assert.equal((await t.run(kill, "n0")).revoked, 5001)) < 200);
  assert.equal((await other.admit({ agentId: "n4999", tool: "x" })).code, "killed");
  assert.equal((await Array.fromAsync(t.gate.reports.rows("lease"))).length, 5001);
  assert.equal((await Array.fromAsync(recordsAbout(t.gate, "n0", { children: true }))).length, 5007);
  assert.equal((await auditGate(t.gate)).finding, undefined);
});

Deno.test("a name that PostgreSQL cannot hold fails nobody who shares its batch", async () => {
  await using t = await testGate();
  await t.add("a");
  const odd = ["nul\0", "half\ud800", "NULL", `{"a",'b'\\}`, "\x1e", "x".repeat(100_000)];
  const [allowed, ...answers] = await Promise.all([
    t.ask("a", "x"),
    ...odd.map((agentId) => t.gate.standing({ agentId })),
  ]);
  assert.deepEqual([allowed, ...answers.map(({ denial }) => denial.code)], ["allow", ...odd.map(() => "no_lease")]);
  const json = JSON.stringify(odd);
  await t.gate.control((ledger) => ledger.put("reviewArguments", { id: "NULL", json }));
  assert.equal((await (await t.open()).read((ledger) => ledger.get("reviewArguments", "NULL"))).json, json);
});

Deno.test("a damaged lease denies its own agent only", async () => {
  await using t = await testGate();
  for (const id of ["a", "b"]) await t.add(id);
  queryStore(t.settings.storeUrl, "UPDATE state SET json = replace(json, 'active', 'ok') WHERE id = 'a'");
  const fresh = await t.open();
  const verdicts = await Promise.all(["a", "b"].map((agentId) => fresh.admit({ agentId, tool: "x" })));
  assert.deepEqual(verdicts.map(({ code }) => code), ["store_unavailable", undefined]);
});

Deno.test("a newer format is refused by name, also by a process that is already running", async () => {
  await using t = await testGate();
  await t.add("a");
  queryStore(t.settings.storeUrl, "UPDATE format SET version = 999");
  await assert.rejects(t.open(), /store format 999/);
  assert.match((await t.gate.admit({ agentId: "a", tool: "x" })).reason, /store format 999/);
});

Deno.test("hosts that start at once make one store", async () => {
  await using t = await testGate();
  const storeUrl = freshStoreUrl();
  const gates = await Promise.all(Array.from({ length: 12 }, () => t.open({ storeUrl })));
  const ids = await Promise.all(gates.map((gate) => gate.read((ledger) => ledger.gate.storeId)));
  await Promise.all(gates.map((gate) => gate.close()));
  assert.equal(new Set(ids).size, 1);
});

Deno.test("auditGate() names a record that was edited in the table", async () => {
  await using t = await testGate();
  await t.add("a", { tools: ["x"] });
  await t.ask("a", "y");
  queryStore(t.settings.storeUrl, "UPDATE evidence SET lines = replace(lines, 'deny', 'allow')");
  assert.deepEqual((await auditGate(t.gate)).finding, { seq: 5, problem: "does not match its hash: it was changed" });
});
