// What callers see when the database or the way to it fails.
import assert from "node:assert/strict";
import { approveTool } from "../../../gate/controls/grants.ts";
import { kill } from "../../../gate/controls/stop.ts";
import { auditGate } from "../../../gate/evidence/audit_gate.ts";
import { addAgent, load, readUntil, scrape, startSidecar } from "../../gate/sidecar.ts";
import { testGate } from "../../gate/test_gate.ts";
import { startPostgres } from "../../postgres_server.ts";
import { eventually, sandbox } from "../../sandbox.ts";
import { evidenceText, freshStoreUrl, queryStore } from "../../test_store.ts";
import { startRelay } from "./relay.ts";

/** Far above the 5 s that one wait may take, and far below what a queue would take if each batch waited in turn. */
const HANG_MS = 30_000;

const isWrite = (text) => text.includes('"kind":"decision"');

Deno.test("a database that crashes and restarts under load loses no allow, and service resumes by itself", async () => {
  // With these settings, the server alone would acknowledge commits that a crash then loses.
  await using server = await startPostgres(["synchronous_commit = off", "wal_writer_delay = 10s"]);
  await using box = sandbox({ HEDDLE_STORE: freshStoreUrl(server.url) });
  await addAgent(box, "a");
  const sidecar = await startSidecar(box);
  const watcher = box.spawn(["gate", "watch", "--evidence", "--after", "0"]);
  const [start, whole] = watcher.stdout.tee();
  const shipped = readUntil(whole, /^.*"kind":"kill".*\n/s);
  await readUntil(start, /\n/);
  const allowed = [];
  for (const mode of ["immediate", "fast", "immediate"]) {
    let stopping;
    const until = (answers) => {
      if (answers.length > 200) stopping ??= server.stop(mode);
      return answers.at(-1)?.code === "store_unavailable";
    };
    const answers = await load(sidecar, { callers: 16, body: { agent_id: "a", tool: "x" }, until });
    await stopping;
    allowed.push(...answers.filter(({ decision }) => decision === "allow"));
    assert.equal(await sidecar.admit("a", "x"), "store_unavailable");
    assert.equal((await sidecar.get("/healthz", {})).status, 503);
    assert.equal((await scrape(sidecar)).heddle_store_up, 0);
    await server.start();
    await eventually(async () => await sidecar.admit("a", "x") === "allow");
    assert.equal((await sidecar.get("/healthz", {})).status, 200);
  }
  await box.ok("gate kill --agent a");
  const evidence = evidenceText(box);
  const cids = new Set(evidence.trim().split("\n").map((line) => JSON.parse(line).cid));
  assert.ok(allowed.length > 600);
  assert.deepEqual(allowed.filter(({ evidence_id }) => !cids.has(evidence_id)), []);
  assert.equal((await shipped)[0], evidence);
  await box.ok("audit");
});

for (const [fault, next] of [["cut before", "allow"], ["cut after", "needs_human"]]) {
  Deno.test(`a connection ${fault} a commit is a denial, and the approval is used at most once`, async () => {
    using relay = startRelay();
    await using t = await testGate({ storeUrl: relay.url });
    await t.add("a", { tools: ["*"], irreversible: ["rm"] });
    await t.run(approveTool, "a", "rm");
    relay.onSend = (text) => isWrite(text) ? fault : undefined;
    const { code, reason } = await t.gate.admit({ agentId: "a", tool: "rm" });
    assert.equal(code, "store_unavailable");
    assert.match(reason, /may or may not have been made/);
    relay.onSend = () => {};
    assert.deepEqual([await t.ask("a", "rm"), await t.ask("a", "rm")], [next, "needs_human"]);
    assert.equal((await auditGate(t.gate)).finding, undefined);
  });
}

Deno.test("a database that hangs denies everyone who is waiting at once, not batch by batch", async () => {
  using relay = startRelay();
  await using t = await testGate({ storeUrl: relay.url });
  await t.add("a");
  relay.onSend = () => "freeze";
  const startMs = performance.now();
  const codes = await Promise.all(Array.from({ length: 10_000 }, () => t.ask("a", "x")));
  assert.deepEqual(new Set(codes), new Set(["store_unavailable"]));
  assert.ok(performance.now() - startMs < HANG_MS);
  await assert.rejects(t.open(), /no answer came/);
  relay.onSend = () => {};
  await eventually(async () => await t.ask("a", "x") === "allow");
});

for (const [when, fault] of [["between round trips", "freeze"], ["in the middle of one", "freeze midway"]]) {
  Deno.test(`a host that is lost with the lock, ${when}, does not keep a kill out`, async () => {
    using relay = startRelay();
    await using t = await testGate({ storeUrl: relay.directUrl });
    await t.add("a");
    const lost = await t.open({ storeUrl: relay.url });
    const frozen = Promise.withResolvers();
    relay.onSend = (text) => isWrite(text) ? (frozen.resolve(), fault) : undefined;
    const verdict = lost.admit({ agentId: "a", tool: "x" });
    await frozen.promise;
    await t.run(kill, "a");
    assert.equal((await verdict).code, "store_unavailable");
    assert.equal((await t.records()).at(-1).seq, 3);
  });
}

Deno.test("a connection that is ended while idle costs no caller anything", async () => {
  const name = `idle${Deno.pid}`;
  await using t = await testGate({ storeUrl: freshStoreUrl().replace("?", `?application_name=${name}&`) });
  await t.add("a");
  const sessions = `FROM pg_stat_activity WHERE application_name = '${name}' AND pid <> pg_backend_pid()`;
  assert.equal(queryStore(t.settings.storeUrl, `SELECT pg_terminate_backend(pid, 20000) ${sessions}`), "t");
  assert.equal(await t.ask("a", "x"), "allow");
});

Deno.test("a store that comes back without what it acknowledged is refused by those who saw it", async () => {
  await using t = await testGate();
  await t.add("a");
  const { storeUrl } = t.settings;
  queryStore(storeUrl, "CREATE TABLE kept AS TABLE state");
  await t.run(kill, "a");
  queryStore(storeUrl, "DELETE FROM state; INSERT INTO state TABLE kept; DELETE FROM evidence WHERE seq > 2");
  // Another process carries on from the older state, so the chain is no shorter than it was.
  await (await t.open()).admit({ agentId: "a", tool: "x" });
  assert.match((await t.gate.admit({ agentId: "a", tool: "x" })).reason, /has lost record 3, so a kill may have/);
});

Deno.test("a cache is not trusted across connections, since a restored store uses its versions again", async () => {
  using relay = startRelay();
  await using t = await testGate({ storeUrl: relay.url });
  await t.add("a");
  t.pass(1);
  await t.gate.standing({ agentId: "a", active: true });
  // That slide left no record, so losing it cuts no chain.
  queryStore(relay.directUrl, "DELETE FROM changes WHERE version = 2");
  await (await t.open({ storeUrl: relay.directUrl })).control((ledger) => kill(ledger, "a"));
  relay.onSend = () => (relay.onSend = () => {}, "cut before");
  assert.equal(await t.ask("a", "x"), "killed");
});

Deno.test("an allow whose evidence cannot be written is a denial that uses no approval", async () => {
  await using t = await testGate();
  await t.add("a", { tools: ["*"], irreversible: ["rm"] });
  await t.run(approveTool, "a", "rm");
  queryStore(t.settings.storeUrl, "ALTER TABLE evidence ADD CONSTRAINT broken CHECK (false) NOT VALID");
  assert.equal(await t.ask("a", "rm"), "store_unavailable");
  queryStore(t.settings.storeUrl, "ALTER TABLE evidence DROP CONSTRAINT broken");
  await eventually(async () => await t.ask("a", "ls") === "allow");
  assert.deepEqual([await t.ask("a", "rm"), await t.ask("a", "rm")], ["allow", "needs_human"]);
});

Deno.test("a standby is refused, and passed over for the primary when the URL names both", async () => {
  await using primary = await startPostgres();
  await using standby = await startPostgres();
  await standby.stop("fast");
  standby.writeFile("data/standby.signal", "");
  await standby.start();
  await using box = sandbox({ HEDDLE_STORE: standby.url });
  assert.match((await box.run("gate status")).stderr, /it is a standby/);
  const both = standby.url.replace(/\/postgres$/, `,127.0.0.1:${primary.port}/postgres`);
  await box.ok("gate ensure --agent a", { env: { HEDDLE_STORE: both } });
  assert.equal(await primary.sql("SELECT id FROM heddle.state WHERE kind = 'lease'"), "a");
});
