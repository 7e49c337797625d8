import assert from "node:assert/strict";
import { FAULTS, quipuStandIn } from "../graph/quipu_stand_in.ts";
import { sandbox } from "../sandbox.ts";
import { fileLogTest } from "../shuttle/fixtures.ts";
import { joinBox } from "./join_box.ts";
import { witnessSuite } from "./witness_suite.ts";

async function assertFinds(box, line, finding) {
  const { code, stdout, stderr } = await box.run(line);
  assert.match(stdout + stderr, finding);
  assert.notEqual(code, 0);
}

async function released() {
  const box = await joinBox();
  await box.ask("deploy");
  await box.toApproved();
  await box.gate.admit({ agentId: "coder", tool: "deploy", arguments: { password: "hunter2" } });
  await box.step("finish");
  return box;
}

Deno.test("audit holds each approval and each run against the gate's evidence", async () => {
  await using box = await released();
  assert.match(await box.ok("audit"), /\njoined: +1 run, 1 approved step, 1 call allowed by a run's state\n/);
  box.cutLast();
  await assertFinds(box, "audit", /FINDING \(joined\): run 'r1' was cut off or rewritten: the gate saw 4 records/);
  await assertFinds(box, "bundle out", /no bundle was written/);
  await box.ok("bundle out --force");
  await assertFinds(box, "audit out", /run 'r1' was cut off/);
  box.rewrite((lines) => lines.slice(0, 2));
  await assertFinds(box, "audit", /run 'r1', which the gate saw in this log, is gone/);
});

async function withKeys(box) {
  const names = ["heddle/operator", "coder", "reviewer"];
  box.file("all.ttl", (await Promise.all(names.map((name) => box.ok(`keys init ${name}`)))).join(""));
}

Deno.test("an audit that leaves another host's run unchecked does not say plain verified", async () => {
  await using box = await released();
  await withKeys(box);
  assert.match(await box.ok("audit --keys all.ttl"), /\nverified\n$/);
  const place = { run: "r9", start: "sha256:09", host: "other", log_dir: "/other" };
  await box.control((ledger) => ledger.record("run_head", { ...place, records: 1, head: place.start, state: "draft" }));
  assert.match(await box.ok("audit --keys all.ttl"), /\npartly verified: 1 run in other logs not checked\n$/);
  assert.equal(JSON.parse(await box.ok("audit --keys all.ttl --json")).result, "partial");
});

Deno.test("an approval still counts once its record is behind a boundary", async () => {
  await using box = await released();
  await withKeys(box);
  const { detached } = JSON.parse(await box.ok("gate archive --before 2999-01-01 --detach 2999-01-01 --json"));
  for (const file of detached.files) Deno.removeSync(file);
  assert.match(await box.ok("audit --keys all.ttl"), /joined: +1 run, 1 approved step[^]*partly verified/);
  for (const _time of ["first", "again"]) await box.ok("checkpoint");
  box.cutLast();
  await assertFinds(box, "checkpoint", /run 'r1' was cut off/);
});

fileLogTest("an approval that a restore lost can be acknowledged, and checkpoints go on", async () => {
  await using box = await joinBox(undefined, { HEDDLE_STORE: "" });
  await box.ok("gate backup early.db");
  await box.toApproved();
  Object.assign(box.env, { HEDDLE_DB: `${box.dir}/new/gate.db`, HEDDLE_EVENTS: `${box.dir}/new/events` });
  await box.ok("gate restore early.db");
  await assertFinds(box, "checkpoint", /holds no approval of this very step/);
  await box.ok("acknowledge --all --reason restored");
  await box.ok("checkpoint");
  assert.match(await box.ok("audit"), /ACKNOWLEDGED \(joined\): run 'r1': .* holds no approval/);
});

Deno.test("audit finds a step that borrows the approval of another", async () => {
  await using box = await joinBox();
  const { record: { admission } } = await box.toApproved();
  box.cutLast();
  await box.forge("approve", "mallory", { admission });
  await assertFinds(box, "audit", /holds no approval of this very step 'approve'/);
});

Deno.test("audit finds a call that its run's state did not grant", async () => {
  await using box = await joinBox();
  await box.ask("read");
  const { payload } = (await box.evidence("decision"))[0];
  await box.control((ledger) => ledger.record("decision", { ...payload, tool: "deploy" }));
  await assertFinds(box, "audit", /allows 'deploy' in state 'draft', which run 'r1' does not bear out/);
});

Deno.test("audit finds a call that rests on a record of no run", async () => {
  await using box = await joinBox();
  await box.ask("read");
  const { payload } = (await box.evidence("decision"))[0];
  await box.control((ledger) => ledger.record("decision", { ...payload, tool: "deploy", run_heads: ["sha256:00"] }));
  await assertFinds(box, "audit", /allows 'deploy' by a record that is in no run/);
});

fileLogTest("audit finds a run whose gate is gone or is another, though it needed no approval", async () => {
  await using box = await joinBox();
  await box.ask("read");
  const env = { HEDDLE_STORE: "", DEADBOLT_DB: `${box.dir}/new/gate.db`, DEADBOLT_EVENTS: `${box.dir}/new/events` };
  for (const hasStore of [false, true]) {
    if (hasStore) await box.ok("gate ensure --agent coder", { env });
    const { code, stdout } = await box.run("audit", { env });
    assert.match(stdout, /FINDING \(joined\): run 'r1' was started under gate [\w-]+, whose evidence is not here/);
    assert.equal(code, 1);
  }
});

fileLogTest("a bundle cannot be made to pass by saying that its log was elsewhere", async () => {
  await using box = await released();
  box.rewrite((lines) => lines.slice(0, 2));
  box.forgetIndex();
  await box.ok("bundle out --force");
  await assertFinds(box, "audit out", /run 'r1', which the gate saw in this log, is gone/);
  const manifest = JSON.parse(Deno.readTextFileSync(`${box.dir}/out/bundle.json`));
  await box.ok("bundle other --force", { env: { SHUTTLE_STATE_DIR: `${box.dir}/elsewhere` } });
  const edits = [{ host: "other" }, { log_dir: "/other" }, { namespace: "urn:other:" }];
  for (const edit of [...edits, JSON.parse(Deno.readTextFileSync(`${box.dir}/other/bundle.json`))]) {
    box.file("out/bundle.json", { ...manifest, ...edit });
    await assertFinds(box, "audit out", /FINDING \(checkpoint\): bundle.json was edited/);
  }
});

Deno.test("a bundle's last line of evidence counts without its newline", async () => {
  await using box = await released();
  await box.ok("bundle out");
  const text = Deno.readTextFileSync(`${box.dir}/out/evidence.jsonl`);
  box.file("out/evidence.jsonl", text + text.split("\n")[0]);
  await assertFinds(box, "audit out", /FINDING \(gate\)/);
  box.file("out/evidence.jsonl", text.trimEnd());
  await box.ok("audit out");
});

Deno.test("a bundle holds no secret, and verifies elsewhere with public keys alone, changing nothing", async () => {
  await using box = await released();
  await using auditor = sandbox({ HEDDLE_STORE: undefined, SHUTTLE_ENTITY_NS: "urn:other:" });
  const dir = `${auditor.dir}/bundle`;
  await box.ok("gate credential issue --agent coder --id c1 --ttl-secs 60 --out secret");
  assert.match(await box.ok(`bundle ${dir}`), /^bundled \d+ gate and 6 workflow records/);
  await assertFinds(box, `bundle ${dir}`, /is not an empty directory/);
  auditor.file("keys.json", await box.ok("keys list --json"));
  const read = () =>
    Object.fromEntries([...Deno.readDirSync(dir)].map(({ name }) => [name, Deno.readTextFileSync(`${dir}/${name}`)]));
  const files = read();
  for (const secret of ["PRIVATE", "hunter2", Deno.readTextFileSync(`${box.dir}/secret`).trim()]) {
    assert.ok(!JSON.stringify(files).includes(secret), secret);
  }

  const audit = "audit bundle --keys keys.json";
  assert.match(
    await auditor.ok(audit),
    /to its end\n.*to its end\njoined: +1 run, 1 approved step, 1 call.*\nverified\n$/,
  );
  assert.match(await auditor.ok("audit bundle"), /signers unchecked/);
  assert.deepEqual(read(), files);
  assert.deepEqual([...Deno.readDirSync(auditor.dir)].map(({ name }) => name).sort(), ["bin", "bundle", "keys.json"]);

  for (const [name, text] of Object.entries(files)) auditor.file(`bundle/${name}`, text.replaceAll("\n", "\r\n"));
  await auditor.ok(audit);

  const cut = (text) => text.replace(/[^\n]*\n$/, "");
  const damages = [
    ["evidence.jsonl", (text) => text.replace('"deny"', '"allow"'), /does not match its hash/],
    ["evidence.jsonl", cut, /cut off/],
    ["evidence.jsonl", () => "", /cut off/],
    ["evidence.jsonl", () => undefined, /lacks its evidence.jsonl/],
    ["runs.jsonl", (text) => text.replace('"agent": "reviewer"', '"agent": "coder"'), /damaged/],
    ["runs.jsonl", () => "", /cut off/],
    ["runs.jsonl", (text) => `${text}{"type":"void"}\n`, /added after the 6 that were signed/],
    ["checkpoint.json", (text) => text.replace('"records":6', '"records":5'), /it was edited/],
    ["checkpoint.json", () => "", /holds no checkpoint/],
    ["bundle.json", (text) => text.replace('"version":1', '"version":3'), /version 3 bundle/],
    ["bundle.json", () => undefined, /no such file/],
  ];
  for (const [name, damage, finding] of damages) {
    const text = damage(files[name]);
    if (text === undefined) Deno.removeSync(`${dir}/${name}`);
    else auditor.file(`bundle/${name}`, text);
    await assertFinds(auditor, audit, finding);
    auditor.file(`bundle/${name}`, files[name]);
  }

  await using other = await released();
  await other.ok(`bundle ${auditor.dir}/forged`);
  await assertFinds(auditor, "audit forged --keys keys.json", /signed by a key that is not given/);
  await assertFinds(auditor, "bundle nothing", /nothing to audit/);
});

witnessSuite("a server", quipuStandIn);

Deno.test("export says so when its checkpoint is not taken, and sends one only when there is news", async () => {
  await using server = await quipuStandIn();
  await using box = await joinBox();
  const isCheckpoint = (path, { graph }) => path === "/knot" && graph.endsWith("checkpoints");
  const [send, env] = [`export --to ${server.url}`, { HEDDLE_QUIPU_BACKOFF_MS: "1" }];
  server.fail(isCheckpoint, FAULTS.unavailable, 5);
  const { code, stderr } = await box.run(send, { env });
  assert.deepEqual([code, /but the checkpoint was not/.test(stderr)], [1, true]);
  for (const _export of [1, 2]) await box.ok(send);
  assert.equal(server.requests.filter(({ path, body }) => isCheckpoint(path, body)).length, 6);
});
