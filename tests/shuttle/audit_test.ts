import assert from "node:assert/strict";
import { audit } from "../../app/audit/audit.ts";
import { initKey, rotateKey } from "../../shuttle/keys/manage_keys.ts";
import { signingKey } from "../../shuttle/keys/signing_key.ts";
import { nextPlace } from "../../shuttle/model/run.ts";
import { sealRecord, signUpstream } from "../../shuttle/model/seal_record.ts";
import { advanceRun } from "../../shuttle/runs/move_run.ts";
import { readRun } from "../../shuttle/runs/read_run.ts";
import { fileLogTest, TICKET, unsealed, workflowBox } from "./fixtures.ts";

/** Records: 0 define, 1 start, 2 claim, 3 and 4 notes, 5 finish; 6 starts another run. */
async function history() {
  const box = await workflowBox(TICKET);
  await box.play("ticket", "r", "claim", "note");
  await advanceRun(box.shuttle, { run: "r", step: "note", agent: "alice", data: { tests: "failed" } });
  await advanceRun(box.shuttle, { run: "r", step: "finish", agent: "alice" });
  await box.play("ticket", "other");
  return box;
}

const edit = (at, from, to) => (lines) => lines.with(at, lines[at].replace(from, to));
const unseal = (at) => edit(at, /"seal": \{.*?\}, /, "");

fileLogTest("audit names the first bad record of each kind, with no index and no private key", async () => {
  await using box = await history();
  const whole = box.lines();
  Deno.removeSync(box.keyDir, { recursive: true });
  box.forgetIndex();
  const cases = {
    "dropped": [(lines) => lines.toSpliced(3, 1), /record 3: .*dropped, reordered or replayed/],
    "dropped start": [(lines) => lines.toSpliced(1, 1), /record 1: .*dropped/],
    "reordered": [(lines) => lines.toSpliced(3, 2, lines[4], lines[3]), /record 3: .*reordered/],
    "replayed": [(lines) => lines.toSpliced(4, 0, lines[3]), /record 4: .*replayed/],
    "replayed start": [(lines) => [...lines, lines[1]], /record 7: .*replayed/],
    "edited agent": [edit(2, "alice", "carol"), /record 2: its seal does not verify/],
    "edited evidence": [edit(4, "failed", "passed"), /record 4: its seal does not verify/],
    "added field": [edit(5, "{", '{"x": 1, '), /record 5: its seal does not verify/],
    "repeated key": [edit(5, "{", '{"to": "open", '), /record 5: its line is not JSON/],
    "edited type": [edit(5, '"transition"', '"transitiom"'), /record 5 .* no known shape/],
    "edited definition": [edit(0, '"step": "note"', '"step": "note", "by": "x"'), /record 1: the definition .* edited/],
    "stripped seal": [unseal(5), /record 5: it is unsealed, after a sealed record/],
    "stripped first seal": [unseal(1), /record 2: the record before it is not the one/],
    "newer seal": [edit(5, '"version": 1', '"version": 2'), /record 5: its seal is version 2/],
  };
  for (const [name, [change, why]] of Object.entries(cases)) {
    box.rewrite(() => change(whole));
    const { result, findings } = await audit({ env: (variable) => box.env[variable] });
    assert.equal(result, "failed", name);
    assert.match(findings[0].problem, why, name);
  }
  box.rewrite(() => whole);
  assert.match(await box.ok("audit"), /7 records, 2 runs, 0 unsealed; not anchored.*\nconsistent; signers unchecked/);
  assert.deepEqual([...Deno.readDirSync(box.stateDir)].map(({ name }) => name).sort(), [
    "operator.pub",
    "runs.jsonl",
    "runs.lock",
  ]);
});

Deno.test("only keys that someone vouches for make a result verified", async () => {
  await using box = await history();
  const auditWith = (text) => box.run(["audit", "--json", "--keys", box.file("keys", text)]);
  const resultWith = async (text) => JSON.parse((await auditWith(text)).stdout).result;
  const turtle = await box.ok("keys init alice");
  assert.equal(await resultWith(await box.ok("keys list --json")), "verified");
  assert.equal(await resultWith(`\ufeff${turtle.replaceAll("\n", "\r\n")}`), "verified");
  assert.equal(await resultWith(await box.ok("keys init bob")), "failed");
  assert.equal(await resultWith(turtle.replace("workflow:*", "workflow:another")), "failed");
  assert.match((await auditWith(turtle.replace(/"\w{64}"/, `"01${"0".repeat(62)}"`))).stderr, /is weak/);
  assert.match((await auditWith("")).stderr, /registers no key/);
});

fileLogTest("a cut-off or rewritten log shows against the index, and against a checkpoint without it", async () => {
  await using box = await history();
  const saved = await box.ok("checkpoint");
  box.file("saved", saved);
  assert.match(await box.ok("audit --against saved"), /workflows: .*anchored to its end/);
  await box.play("ticket", "later");
  assert.match(await box.ok("audit --against saved"), /anchored for the first 7, not the last 1/);
  box.file("saved", saved + await box.ok("checkpoint"));
  box.file("keys", await box.ok("keys list --json"));
  assert.match(await box.ok("audit --against saved --keys keys"), /anchored to its end\nverified/);

  const whole = box.lines();
  const findingsOf = async (args) => {
    const { code, stdout } = await box.run(args);
    assert.equal(code, 1, stdout);
    return stdout;
  };
  box.rewrite(() => whole.slice(0, 5));
  assert.match(await findingsOf("audit"), /cut off: it has 5 records, and had 8, by its index/);
  await box.refuses("checkpoint", /no checkpoint was signed/);
  await box.ok("checkpoint --force");
  box.forgetIndex();
  assert.match(await findingsOf("audit --against saved"), /cut off: it has 5 records, and had 7, by the checkpoint/);
  box.rewrite(() => whole.toSpliced(6, 2, whole[7], whole[6]));
  assert.match(await findingsOf("audit --against saved"), /rewritten within its first 7 records/);
  Deno.removeSync(box.logPath);
  assert.match(await findingsOf("audit --against saved"), /it has 0 records/);
  assert.match((await box.run("audit")).stderr, /there is nothing to audit/);
});

Deno.test("a checkpoint that is edited, foreign, empty or of a later version anchors nothing", async () => {
  await using box = await history();
  const saved = await box.ok("checkpoint");
  const against = (text, ...more) => box.run(["audit", "--against", box.file("saved", text), ...more]);
  assert.equal((await against(`\ufeff${JSON.stringify(JSON.parse(saved), null, 2).replaceAll("\n", "\r\n")}`)).code, 0);
  assert.match((await against(saved.replace('"records":7', '"records":6'))).stdout, /does not verify: it was edited/);
  box.file("keys", await box.ok("keys init alice"));
  assert.match((await against(saved, "--keys", "keys")).stdout, /a key that is not given for 'heddle\/operator'/);
  box.file("keys", await box.ok("keys init alice") + await box.ok("keys init heddle/operator"));
  assert.equal((await against(saved, "--keys", "keys")).code, 0);
  assert.match((await against(saved.replace('"version":1', '"version":2'))).stderr, /is a version 2 checkpoint/);
  assert.match((await against("\n")).stderr, /holds no checkpoint/);
});

fileLogTest("one checkpoint covers the gate's evidence too, and either half may be absent", async () => {
  await using box = await workflowBox();
  await box.ok("gate ensure --agent worker");
  const gateOnly = await box.ok("checkpoint");
  assert.equal(JSON.parse(gateOnly).workflows, null);
  const gateDir = `${box.dir}/.deadbolt`;
  const copy = (from, to) => new Deno.Command("cp", { args: ["-a", from, to] }).outputSync();
  copy(gateDir, `${box.dir}/before`);

  await box.ok("gate kill --agent worker");
  await box.ok("define /dev/stdin", { input: JSON.stringify(TICKET) });
  box.file("saved", gateOnly + await box.ok("checkpoint"));
  assert.match(
    await box.ok("audit --against saved"),
    /^gate: .*anchored to its end\nworkflows: .*anchored to its end\n/,
  );
  Deno.removeSync(gateDir, { recursive: true });
  assert.match((await box.run("audit --against saved")).stdout, /FINDING \(gate\): the store .* is gone/);
  copy(`${box.dir}/before`, gateDir);
  await box.ok("audit");
  assert.match((await box.run("audit --against saved")).stdout, /FINDING \(gate\): record \d+ is missing: .*cut off/);
});

/** Appends a record that the engine would not write, signed with the key of `signer`. */
async function forge(box, record, { signer, isSealed = true }) {
  const key = await signingKey(box.shuttle, signer);
  await signUpstream(record, key, "urn:shuttle:");
  if (isSealed) await sealRecord(record, key, nextPlace(await readRun(box.shuttle, record.run))).signed;
  box.append(record);
}

Deno.test("a key counts for the workflow of the run, whichever one its record names", async () => {
  const step = { ...unsealed.step("r", "claim", "open", "claimed"), definition: "other", agent: "bob" };
  for (const [record, isSealed] of [[step, false], [{ ...step, type: "cancel", reason: "no" }, true]]) {
    await using box = await workflowBox(TICKET);
    box.append(unsealed.start("r"));
    const { key } = await initKey(box.shuttle, "bob");
    await forge(box, { ...record }, { signer: "bob", isSealed });
    const registrations = [{ agent: "bob", key, attests: ["urn:shuttle:workflow:other"] }];
    const { findings } = await audit({ env: (name) => box.env[name], registrations });
    assert.match(findings[0]?.problem ?? "none", /not signed by a key that counts for 'bob'/, record.type);
  }
});

Deno.test("one agent's rotation does not excuse a second key of another", async () => {
  await using box = await workflowBox(TICKET);
  await box.play("ticket", "r");
  await initKey(box.shuttle, "bob");
  await rotateKey(box.shuttle, "bob");
  const { window } = await readRun(box.shuttle, "r");
  await forge(box, { ...unsealed.step("r", "claim", "open", "claimed"), window, agent: "alice" }, { signer: "bob" });
  const { findings } = await audit({ env: (name) => box.env[name] });
  assert.match(findings[0]?.problem ?? "none", /sealed for 'alice' with a second key/);
});

Deno.test("a pending batch hides no record from an audit", async () => {
  await using box = await history();
  const offset = box.text().length;
  box.append(box.records()[2]);
  Deno.writeTextFileSync(`${box.logPath}.pending`, `${JSON.stringify({ version: 1, offset })}\n`);
  const { findings } = await audit({ env: (name) => box.env[name] });
  assert.match(findings[0]?.problem ?? "none", /record 7: .*replayed/);
});
