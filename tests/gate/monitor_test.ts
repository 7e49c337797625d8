import assert from "node:assert/strict";
import { sandbox } from "../sandbox.ts";
import { evidenceText } from "../test_store.ts";
import { addAgent, readUntil, scrape, startSidecar } from "./sidecar.ts";

Deno.test("/metrics counts verdicts by code, their time, commits and pending reviews", async () => {
  await using box = sandbox();
  await addAgent(box, "a", "--tools read,pay --irreversible pay");
  const sidecar = await startSidecar(box);
  for (const tool of ["read", "read", "write"]) await sidecar.admit("a", tool);
  const pay = (cents, wait_secs) =>
    sidecar.post("/calls", { agent_id: "a", tool: "pay", arguments: { cents }, wait_secs });
  await box.ok(`gate approve ${(await pay(1)).body.review_id}`);
  await pay(2);
  const metrics = await scrape(sidecar);
  const expected = {
    'heddle_decisions_total{code="ok"}': 2,
    'heddle_decisions_total{code="purpose_exceeded"}': 1,
    'heddle_decisions_total{code="needs_human"}': 2,
    'heddle_decisions_total{code="killed"}': 0,
    'heddle_decision_seconds_bucket{le="+Inf"}': 5,
    "heddle_decision_seconds_count": 5,
    'heddle_commit_batch_size_bucket{le="1"}': 5,
    "heddle_commit_batch_size_sum": 5,
    "heddle_pending_reviews": 1,
    "heddle_store_up": 1,
  };
  for (const [name, value] of Object.entries(expected)) assert.equal(metrics[name], value, name);
  assert.ok(metrics.heddle_decision_seconds_sum > 0);
});

Deno.test("without the token, /healthz says one word, and /metrics nothing", async () => {
  await using box = sandbox();
  await addAgent(box, "a");
  await box.ok("gate credential issue --agent a --id k --out k");
  const before = evidenceText(box);
  const sidecar = await startSidecar(box);
  assert.deepEqual(await sidecar.get("/healthz", {}), {
    status: 200,
    text: '{"ok":true}',
    body: { ok: true },
    reason: undefined,
  });
  const strangers = [{}, { Authorization: "Bearer wrong" }, {
    "X-Deadbolt-Admission": Deno.readTextFileSync(`${box.dir}/k`),
  }];
  const replies = await Promise.all(strangers.map((headers) => sidecar.get("/metrics", headers)));
  assert.deepEqual(replies.map(({ status }) => status), [401, 401, 403]);
  assert.equal(evidenceText(box), before);
});

Deno.test("/healthz fails, and does not say why, once the store's file is gone", async () => {
  await using box = sandbox({ HEDDLE_STORE: undefined });
  const sidecar = await startSidecar(box);
  Deno.removeSync(`${box.dir}/.deadbolt/deadbolt.db`);
  const { status, text, reason } = await sidecar.get("/healthz", {});
  assert.deepEqual([status, text, reason], [503, '{"ok":false}', undefined]);
  assert.equal((await scrape(sidecar)).heddle_store_up, 0);
});

Deno.test("watch --evidence gives the very lines of the chain, from where a shipper left off", async () => {
  await using box = sandbox();
  await addAgent(box, "a");
  const watcher = box.spawn(["gate", "watch", "--evidence", "--after", "1"]);
  await box.ok("gate kill --agent a");
  const [shipped] = await readUntil(watcher.stdout, /^.*"kind":"kill".*\n/s);
  assert.equal(shipped, evidenceText(box).replace(/.*\n/, ""));
  assert.match((await box.run("gate watch --after 99")).stderr, /there is no record 99/);
});
