// What someone who can write the log, and does not have the operator's key, cannot do.
import assert from "node:assert/strict";
import { importSigningKey, privateKeyPem } from "../../seal/ed25519.ts";
import { readKeyFile } from "../../seal/key_file.ts";
import { defineWorkflow } from "../../shuttle/definition/define_workflow.ts";
import { initKey, rotateKey } from "../../shuttle/keys/manage_keys.ts";
import { OPERATOR, sealKeyRecord } from "../../shuttle/model/key_record.ts";
import { nextPlace } from "../../shuttle/model/run.ts";
import { sealRecord, signUpstream } from "../../shuttle/model/seal_record.ts";
import { cancelRun } from "../../shuttle/runs/move_run.ts";
import { readRun } from "../../shuttle/runs/read_run.ts";
import { joinBox } from "../join/join_box.ts";
import { fileLogTest, TICKET, unsealed, workflowBox } from "./fixtures.ts";

const onlyBy = (...by) => ({ ...TICKET, transitions: [{ step: "finish", from: "open", to: "done", by }] });
const newKey = () => importSigningKey(privateKeyPem(), "a new key");
const unseal = (line) => line.replace(/"seal": \{.*?\}, /, "");

/** Saves the keys that the key directory holds now, as an auditor would have them. */
async function saveKeys(box) {
  const { keys } = JSON.parse(await box.ok("keys list --json"));
  box.file("keys.json", { version: 1, keys: keys.filter(({ confirmed }) => confirmed) });
}

const auditOf = async (box, env) => (await box.run("audit --keys keys.json", { env })).stdout;
/** An auditor's machine, whose key directory knows nothing of the log. */
const elsewhere = (box) => ({ SHUTTLE_KEY_DIR: `${box.dir}/none` });

/** Appends a well-sealed rotation to a new key, and gives that key. */
async function appendRotation(box, agent, operator) {
  const [key, record] = [await newKey(), { type: "key", agent, at: "2026-08-01", retires: [] }];
  await box.shuttle.log.refresh();
  await sealKeyRecord(record, { key, operator }, box.shuttle.log.head());
  box.append(record);
  return key;
}

const TAMPERINGS = {
  "edited": [([, v2]) => v2.replace('["boss"]', '["*"]'), /its seal does not verify/],
  "edited and stripped of its seal": [([, v2]) => unseal(v2).replace('["boss"]', '["*"]'), /has not signed it/],
  "stripped of its seal and its restriction": [
    ([, v2]) => unseal(v2).replace('"by": ["boss"], ', ""),
    /has not signed/,
  ],
  "replaced by an older version": [([v1]) => v1, /sealed at another place/],
};

for (const [name, [tamper, why]] of Object.entries(TAMPERINGS)) {
  Deno.test(`a definition that is ${name} neither runs nor verifies`, async () => {
    await using box = await workflowBox(onlyBy("*"), onlyBy("boss"));
    await saveKeys(box);
    box.rewrite((lines) => [...lines, tamper(lines)]);
    box.forgetIndex();
    await box.refuses("start ticket r --agent eve", why);
    assert.match(await auditOf(box, elsewhere(box)), why);
    await defineWorkflow(box.shuttle, { value: onlyBy("boss") });
    await box.play("ticket", "r");
  });
}

fileLogTest("a log that has lost every seal is not taken for an old one", async () => {
  await using box = await workflowBox(onlyBy("boss"));
  await saveKeys(box);
  box.rewrite(([line]) => [unseal(line).replace("boss", "*")]);
  box.forgetIndex();
  await box.refuses("start ticket r --agent eve", /has not signed it/);
  assert.match(await auditOf(box), /FAILED/);
  box.file("saved", await box.ok("checkpoint --force"));
  assert.match(await box.ok("audit --keys keys.json --against saved", { env: elsewhere(box) }), /unchecked/);
});

Deno.test("a definition that is sealed by another operator neither runs nor verifies", async () => {
  await using box = await workflowBox(onlyBy("boss"));
  await using other = await workflowBox(onlyBy("*"));
  await saveKeys(box);
  box.rewrite(() => other.lines());
  box.forgetIndex();
  await box.refuses("start ticket r --agent eve", /not a trusted key of the operator/);
  assert.match(await auditOf(box, elsewhere(box)), /not a trusted key of the operator/);
});

Deno.test("a run that is started under a replaced version is a finding", async () => {
  await using box = await workflowBox(onlyBy("*"));
  const { digest } = await box.shuttle.log.versions.newest("ticket");
  await defineWorkflow(box.shuttle, { value: onlyBy("boss") });
  const [record, key] = [unsealed.start("r"), await newKey()];
  await signUpstream(record, key, "urn:shuttle:");
  await sealRecord(record, key, { position: 0, previous: null, definition: digest }).signed;
  box.append(record);
  assert.match((await box.run("audit")).stdout, /run 'r' follows another version of 'ticket'/);
});

Deno.test("export quarantines a run of a definition that the operator has not signed", async () => {
  await using box = await workflowBox(onlyBy("boss"));
  box.append(unsealed.define(onlyBy("*")));
  await box.shuttle.log.refresh();
  const [record, key, { digest }] = [
    unsealed.start("r"),
    await newKey(),
    await box.shuttle.log.versions.newest("ticket"),
  ];
  await signUpstream(record, key, "urn:shuttle:");
  await sealRecord(record, key, { position: 0, previous: null, definition: digest }).signed;
  box.append(record);
  assert.match((await box.run("export")).stderr, /start r: the definition of 'ticket' .* has not signed it/);
});

fileLogTest("the first write adopts the unsigned records that exist, and no later one", async () => {
  await using box = await workflowBox();
  await initKey(box.shuttle, "boss");
  box.append(unsealed.define(onlyBy("boss")));
  await appendRotation(box, "gone");
  await box.ok("start ticket r --agent boss");
  await box.ok("advance r --step finish --agent boss");
  const listed = await box.ok("keys list --json");
  box.file("keys.json", listed);
  assert.match((await box.run("audit --keys keys.json")).stderr, /only the log names key \w+ for 'gone'/);
  box.file("keys.json", listed.replaceAll(/"confirmed": ?false/g, '"confirmed": true'));
  assert.match(await auditOf(box, elsewhere(box)), /2 adopted.*\nverified\n$/);

  box.append(unsealed.define(onlyBy("*")));
  await box.refuses("start ticket later --agent boss", /has not signed it/);
  assert.match(await auditOf(box, elsewhere(box)), /FAILED: 1 finding/);
  assert.match(await box.ok("keys adopt"), /^adopted the definition of 'ticket' \(.*:6\)\n$/);
  await box.ok("start ticket later --agent boss");
});

Deno.test("keys that lack the operator's do not verify a restricted workflow", async () => {
  await using box = await workflowBox(onlyBy("boss"));
  assert.match(await box.ok(["audit", "--keys", box.file("keys", await box.ok("keys init boss"))]), /unchecked/);
});

Deno.test("with --require-existing-keys and no operator key, only a plain workflow can be defined", async () => {
  await using box = await workflowBox();
  await box.ok(["--require-existing-keys", "define", box.file("plain.json", TICKET)]);
  await box.refuses(["--require-existing-keys", "define", box.file("w.json", onlyBy("boss"))], /operator must sign/);
  assert.throws(() => Deno.statSync(box.keyDir), Deno.errors.NotFound);
});

Deno.test("an imported definition is sealed", async () => {
  await using box = await workflowBox(TICKET);
  const lines = [unsealed.start("a"), unsealed.define({ ...onlyBy("boss"), name: "w" })];
  await box.ok("import-run /dev/stdin --agent imp", { input: lines.map((line) => JSON.stringify(line)).join("\n") });
  await box.play("w", "b");
  await saveKeys(box);
  assert.match(await auditOf(box), /\nverified\n$/);
});

for (const signer of ["nobody", "the key that it replaces"]) {
  Deno.test(`a rotation that is signed by ${signer} does not count`, async () => {
    await using box = await joinBox();
    const stolen = signer === "nobody" ? undefined : await readKeyFile(`${box.keyDir}/reviewer.pk8`);
    const key = await appendRotation(box, "reviewer", stolen);
    await box.forge("review", "reviewer", { key });
    assert.match(await box.ask("read"), /a key that the binding does not hold/);
    assert.match((await box.run("audit")).stdout, /no trusted key of the operator has signed it/);
    for (const line of ["export", "export --retry"]) {
      assert.match((await box.run(line)).stderr, /transition r1: it is not signed by a key that counts/);
    }
  });
}

Deno.test("a key directory without the operator's key cannot rotate a key", async () => {
  await using box = await workflowBox(TICKET);
  await box.play("ticket", "r");
  await box.refuses("keys rotate alice", /the operator's key is \w{64}, but/, { env: elsewhere(box) });
});

Deno.test("a binding follows the rotations that the operator signs, across the operator's own", async () => {
  await using box = await joinBox();
  await rotateKey(box.shuttle, OPERATOR);
  await rotateKey(box.shuttle, "reviewer");
  await box.step("review", "reviewer");
  // This gate has only what the binding pinned.
  Object.assign(box.env, elsewhere(box));
  assert.equal(await box.ask("read", { through: await box.openAgain() }), "allow");
});

Deno.test("a binding stops trusting a key at its rotation", async () => {
  await using box = await joinBox();
  const key = await readKeyFile(`${box.keyDir}/reviewer.pk8`);
  await rotateKey(box.shuttle, "reviewer");
  await box.forge("review", "reviewer", { key });
  assert.match(await box.ask("read"), /grants nothing/);
});

Deno.test("after the operator's rotation, its old key counts for earlier records and no later one", async () => {
  await using box = await workflowBox(onlyBy("boss"));
  const old = await readKeyFile(`${box.keyDir}/${OPERATOR}.pk8`);
  box.file("saved", await box.ok("checkpoint"));
  await box.ok(`keys rotate ${OPERATOR}`);
  await box.play("ticket", "r");
  await saveKeys(box);
  assert.match(await box.ok("audit --keys keys.json --against saved"), /\nverified\n$/);
  const thief = await appendRotation(box, OPERATOR, old);
  for (const operator of [old, thief]) await appendRotation(box, "alice", operator);
  assert.match((await box.run("audit")).stdout, /FAILED: 3 findings/);
  await box.ok("start ticket later --agent alice");
});

Deno.test("a lost operator's key is replaced only on request", async () => {
  await using box = await workflowBox(onlyBy("boss"));
  Deno.removeSync(box.keyDir, { recursive: true });
  for (const line of ["checkpoint", `keys init ${OPERATOR}`, `keys rotate ${OPERATOR}`]) {
    await box.refuses(line, /is missing; restore it, or replace it with .* --lost/);
  }
  const keys = await box.ok(`keys rotate ${OPERATOR} --lost`) + await box.ok("keys init alice");
  await box.play("ticket", "r");
  box.file("saved", await box.ok("checkpoint"));
  assert.match(await box.ok(["audit", "--against", "saved", "--keys", box.file("keys", keys)]), /\nverified\n$/);
});

Deno.test("the loss of the operator's key shows with a gate alone", async () => {
  await using box = await workflowBox();
  await box.ok("gate ensure --agent worker");
  await box.ok("checkpoint");
  Deno.removeSync(box.keyDir, { recursive: true });
  assert.match((await box.run("checkpoint")).stderr, /operator.pk8 is missing/);
});

Deno.test("an agent with a slash in its name signs, rotates and exports", async () => {
  await using box = await workflowBox(onlyBy("support/*"));
  await box.ok("start ticket r --agent support/rf-1");
  await box.ok("keys rotate support/rf-1");
  await box.ok("advance r --step finish --agent support/rf-1");
  await saveKeys(box);
  assert.match(await auditOf(box), /\nverified\n$/);
  for (const line of ["keys register keys.json", "export", "verify r"]) await box.ok(line);
});

fileLogTest("an older log does not undo a cancel that the gate missed", async () => {
  await using box = await joinBox();
  assert.equal(await box.ask("read"), "allow");
  const env = { HEDDLE_STORE: "", DEADBOLT_DB: `${box.dir}/none.db` };
  const { code, stderr } = await box.run("cancel r1 --agent lead --reason stop", { env });
  assert.equal(code, 1);
  assert.match(stderr, /cancelled in the log, but its gate, .*, could not be told/);
  box.cutLast();
  assert.match(await box.ask("read"), /it was cancelled, and its log no longer says so/);
});

Deno.test("cancelling again tells a gate that missed the cancel", async () => {
  await using box = await joinBox();
  const request = { run: "r1", agent: "lead", reason: "stop" };
  await assert.rejects(cancelRun(box.open({ guard: () => undefined }), request), { code: "incomplete" });
  await cancelRun(box.shuttle, request);
  assert.equal((await box.evidence("run_head")).at(-1).payload.state, "cancelled");
});

const WAIT = {
  ...TICKET,
  transitions: [{ step: "claim", from: "open", to: "held" }, { step: "ship", from: "held", to: "done", after: "7d" }],
};

Deno.test("a wait counts from when the step was recorded, whatever --at says", async () => {
  await using box = await workflowBox(WAIT);
  await box.ok("start ticket r --agent alice --at 2020-01-01");
  await box.ok("advance r --step claim --agent alice --at 2020-01-01");
  assert.equal(await box.ok("reconcile --agent cron"), "");
  await box.refuses(
    "advance r --step ship --agent alice --at 2099-01-01",
    /step 'ship' waits 7d from .* not due until/,
  );
  const input = JSON.stringify({ ...unsealed.step("r", "ship", "held", "done"), window: "2020-01", at: "2099-01-01" });
  await box.refuses("import-run /dev/stdin --agent alice", /waits 7d/, { input });
});

for (const [at, why] of [[new Date().toISOString(), /waits 7d/], [undefined, /its seal gives no time/]]) {
  Deno.test(`the validator refuses an early step ${at ? "with" : "without"} a sealed time`, async () => {
    await using box = await workflowBox(WAIT);
    await box.play("ticket", "r", "claim");
    const [run, key] = [await readRun(box.shuttle, "r"), await readKeyFile(`${box.keyDir}/alice.pk8`)];
    const record = { ...unsealed.step("r", "ship", "held", "done"), agent: "alice", window: run.window };
    await signUpstream(record, key, "urn:shuttle:");
    await sealRecord(record, key, nextPlace(run, at)).signed;
    box.append(record);
    assert.match((await readRun(box.shuttle, "r")).damage.reason, why);
  });
}

for (const [how, padding] of [["at the same seq", []], ["at another seq", ["other"]]]) {
  Deno.test(`export quarantines the steps of a copy of the log that forked ${how}`, async () => {
    await using box = await workflowBox(TICKET);
    await using copy = await workflowBox();
    await box.play("ticket", "r", "claim");
    copy.append(box.text());
    copy.env.SHUTTLE_KEY_DIR = box.keyDir;
    await box.ok("export");
    Deno.symlinkSync(`${box.stateDir}/graph`, `${copy.stateDir}/graph`);
    await copy.ok("export");
    await box.ok("advance r --step finish --agent alice");
    for (const run of padding) await copy.ok(`start ticket ${run} --agent alice`);
    for (const step of ["note", "note"]) await copy.ok(`advance r --step ${step} --agent alice`);
    await box.ok("export");
    const { code, stderr } = await copy.run("export");
    assert.deepEqual([code, /QUARANTINED (\d)/.exec(stderr)?.[1]], [1, "2"], stderr);
    assert.doesNotMatch(await box.ok(["query", "SELECT ?step { ?event aegis:atStep ?step }"]), /note/);
  });
}
