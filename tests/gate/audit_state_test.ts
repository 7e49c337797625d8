import assert from "node:assert/strict";
import { auditEvidence } from "../../app/audit/audit_evidence.ts";
import { issueCredential, revokeCredential } from "../../gate/controls/credentials.ts";
import { approveTool } from "../../gate/controls/grants.ts";
import { setPolicy } from "../../gate/controls/set_policy.ts";
import { settleReview } from "../../gate/controls/settle_review.ts";
import { reportSpend } from "../../gate/controls/spend.ts";
import { clip, kill, pause, resume, setHalted } from "../../gate/controls/stop.ts";
import { copyStore } from "../../gate/recovery/copy_store.ts";
import { Failure } from "../../host/failure.ts";
import { freshStoreUrl } from "../test_store.ts";
import { auditBox, DAY, edit, ON_SQLITE, REVIVE } from "./audit_box.ts";
import { deadboltStore } from "./deadbolt_store.ts";

const RULES = [{ id: "ask", tools: ["rm"], review: "true" }];
const credential = (id, agentId) => ({ id, agentId, scope: "admission", ttlSecs: 3600 });
const WIDEN = edit("lease", '["read","pay","rm"]', '["*"]');

async function busyBox(env) {
  const box = auditBox(env);
  await box.add("a", { tools: ["read", "pay", "rm"], irreversible: ["pay"], rules: RULES, spendCapUsd: 5 });
  await box.add("a/child", { parent: "a" });
  await box.control(issueCredential, credential("k", "a"), "secret");
  await box.control(revokeCredential, "k", ["admission"]);
  await box.control(reportSpend, "a", 4);
  await box.ask("a", "rm", { tracked: true });
  return box;
}

const EDITS = [
  [WIDEN, /lease 'a' was changed outside the gate, after record \d+/],
  [edit("lease", "parentId", "other"), /lease 'a\/child' was changed/],
  [edit("lease", '"approvals":[]', '"approvals":["pay"]'), /lease 'a' was changed/],
  [edit("lease", '"subtreeSpent":"4', '"subtreeSpent":"1'), /lease 'a' was changed/],
  [edit("rules", '"true"', '"false"'), /rules 'sha256:\w+' was changed/],
  [edit("credential", "revokedAt", "other"), /credential 'k' was changed/],
  [edit("review", '"pending"', '"approved"'), /review 'r-\w+' was changed/],
  [edit("gate", '"credentialIssued":true', '"credentialIssued":false'), /gate 'gate' was changed/],
  [edit("credential", '"scope"', '"other"'), /credential 'k' is damaged/],
  ["DELETE FROM state WHERE id = 'a/child'", /lease 'a\/child' was deleted/],
  ["UPDATE state SET owner = 'other' WHERE id = 'a/child'", /lease 'a\/child' is filed under the wrong owner/],
  [
    `INSERT INTO state SELECT kind, 'b', owner, replace(json, '"id":"a"', '"id":"b"') FROM state WHERE kind = 'lease' AND id = 'a'`,
    /lease 'b' was added/,
  ],
];

Deno.test("audit names each kind of edit to the stored state", async () => {
  await using box = await busyBox();
  await box.assertSound();
  await box.sql("CREATE TABLE saved AS SELECT * FROM state");
  for (const [statement, finding] of EDITS) {
    await box.sql(statement);
    await box.assertFinds(finding);
    await box.sql("DELETE FROM state");
    await box.sql("INSERT INTO state SELECT * FROM saved");
  }
  await box.assertSound();
});

Deno.test("an edit still shows after the gate has written the row back as it was", async () => {
  await using box = await busyBox();
  await box.sql(WIDEN);
  await box.sql(edit("rules", '"true"', '"false"'));
  assert.equal(await box.ask("a", "unlisted"), "allow");
  await box.control(setPolicy, "a", { tools: ["read", "pay", "rm"], rules: RULES });
  await box.assertFinds(/rules .* was changed outside[^]*lease 'a' was changed outside/);
});

Deno.test("a bundle shows an allow after a kill, though the store was then put back", async () => {
  await using box = auditBox();
  await box.add("a");
  await box.add("a/child", { parent: "a" });
  await box.control(kill, "a");
  await box.sql("CREATE TABLE saved AS SELECT * FROM state");
  for (const statement of REVIVE) await box.sql(statement);
  assert.equal(await box.ask("a/child"), "allow");
  await box.sql("DELETE FROM state");
  await box.sql("INSERT INTO state SELECT * FROM saved");
  await box.ok("bundle out --force");
  const { code, stdout } = await box.run("audit out");
  assert.equal(code, 1);
  assert.match(stdout, /record 6 allows a call after record 4 killed agent 'a'\nFAILED: 1 finding/);
});

Deno.test("comparing a few rows at a time comes to every edit", async () => {
  await using box = auditBox();
  for (const id of "abcdefg") await box.add(id);
  await box.sql("DELETE FROM state WHERE id = 'a'");
  await box.sql("UPDATE state SET json = replace(json, 'active', 'paused') WHERE id IN ('d', 'g')");
  const counts = new Map();
  for (let round = 0; round < 60; round++) {
    const onFinding = (problem) => counts.set(problem.split("'")[1], (counts.get(problem.split("'")[1]) ?? 0) + 1);
    await auditEvidence({ anchors: [], maxRows: 3, onFinding, env: (name) => box.env[name] || undefined });
  }
  assert.deepEqual([...counts.keys()].sort(), ["a", "d", "g"]);
  assert.equal(counts.values().reduce((sum, count) => sum + count), 60, "each round compares one of three ranges");
});

Deno.test("a plain admission notes no row", async () => {
  await using box = auditBox();
  await box.add("a", { tools: ["*"], idleSecs: 600 });
  box.pass(DAY - box.now() % DAY);
  await box.control(resume, "a");
  const afterSeq = (await box.lines()).length;
  for (let call = 0; call < 3; call++, box.pass(10)) assert.equal(await box.ask("a", "x", { tracked: true }), "allow");
  assert.deepEqual(
    (await box.lines({ afterSeq })).map((line) => JSON.parse(line).payload.rows),
    Array(3).fill(undefined),
  );
});

Deno.test("a change that stands after its request has failed is noted", async () => {
  await using box = await busyBox();
  await assert.rejects(box.control((ledger) => {
    ledger.putRegardless("lease", { ...ledger.get("lease", "a"), state: "paused" });
    clip(ledger, "a/child", "read");
    throw new Failure("forbidden", "no");
  }));
  assert.equal(await box.ask("a", "read"), "paused");
  await box.assertSound();
});

Deno.test("a restore does not launder an edit to the backup", async () => {
  for (const isWrittenLater of [false, true]) {
    await using box = await busyBox(ON_SQLITE);
    box.backup("copy.db");
    if (isWrittenLater) await box.control(clip, "a", "read");
    await box.sql(WIDEN, `${box.dir}/copy.db`);
    await box.restore("copy.db");
    await box.assertFinds(/^the stored lease 'a' was changed outside the gate, after record \d+$/);
  }
});

Deno.test("a store from DeadBolt is checked from its migration on", async () => {
  await using box = auditBox(ON_SQLITE);
  const { dbPath, eventsPath } = deadboltStore(box);
  Object.assign(box.env, { DEADBOLT_DB: dbPath, DEADBOLT_EVENTS: eventsPath });
  await box.assertSound();
  for (const statement of REVIVE) await box.sql(statement);
  await box.assertFinds(/lease 'child' was changed/);
});

Deno.test("a copy to PostgreSQL neither hides an edit nor makes one", { ignore: !freshStoreUrl() }, async () => {
  await using box = await busyBox(ON_SQLITE);
  await box.sql(WIDEN);
  await copyStore(box.settings(), box.env.HEDDLE_STORE = freshStoreUrl());
  await box.assertFinds(/^the stored lease 'a' was changed outside the gate, after record \d+$/);
});

Deno.test("an audit beside a busy gate finds nothing", async () => {
  await using box = await busyBox();
  let isAuditing = true;
  const work = (async () => {
    for (let at = 0; isAuditing; at++) {
      await box.add(`a/${at}`, { parent: "a" }).then(() => box.control(kill, `a/${at}`));
    }
  })();
  await box.ok("audit").finally(() => isAuditing = false);
  await work;
});

for (const seed of [1, 2, 3]) {
  Deno.test(`honest use, with restores and archives, gives no finding (seed ${seed})`, async () => {
    await using box = await busyBox();
    let state = seed * 7919;
    const below = (limit) => (state = state * 48_271 % 2_147_483_647) % limit;
    const pick = (items) => items[below(items.length)];
    const agent = () => pick(["a", "a", "a/child", `a/${below(6)}`, `b${below(3)}`]);
    const backups = [];
    const steps = [
      () => box.add(`b${below(3)}`, { tools: ["*"], idleSecs: pick([60, DAY, "none"]) }),
      () => box.add(`a/${below(6)}`, { parent: "a" }),
      () => box.ask(agent(), pick(["read", "pay", "rm"]), { tracked: true, key: `k${below(3)}` }),
      () => box.ask(agent(), pick(["read", "pay", "rm"]), { tracked: true }),
      () => box.control(pick([pause, resume, resume]), agent()),
      () => box.control(pick([clip, approveTool]), agent(), "pay"),
      () => box.control(kill, pick([`a/${below(6)}`, `b${below(3)}`])),
      () => box.control(setHalted, below(4) === 0),
      () => box.control(reportSpend, agent(), 0.1),
      () => box.control(issueCredential, credential(`k${below(4)}`, agent()), `secret${state}`),
      () => box.control(revokeCredential, `k${below(4)}`, ["admission"]),
      () =>
        box.control((ledger) =>
          ledger.owned("review", "a").map(({ id }) => settleReview(ledger, id, { approved: true }))
        ),
      () => box.pass(pick([1, 100, 2 * DAY])),
    ];
    const upkeep = [
      () => box.archive({ beforeTs: box.now() - 50 }),
      ...box.env.HEDDLE_STORE
        ? []
        : [() => box.backup(`${backups.push(backups.length) - 1}.db`), () =>
          backups.length && box.restore(`${pick(backups)}.db`)],
    ];
    for (let step = 0; step < 160; step++) {
      if (step % 12 === 11) await pick(upkeep)();
      else await Promise.try(pick(steps)).catch((error) => assert.ok(error instanceof Failure, error));
    }
    await box.assertSound();
  });
}
