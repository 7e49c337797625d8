import assert from "node:assert/strict";
import { bindAgent } from "../../app/join/bind_agent.ts";
import { Gate } from "../../gate/admit/gate.ts";
import { putBinding } from "../../gate/controls/bindings.ts";
import { setPolicy } from "../../gate/controls/set_policy.ts";
import { openPostgres } from "../../gate/store/postgres/open_postgres.ts";
import { openSqlite } from "../../gate/store/sqlite/open_sqlite.ts";
import { Store } from "../../gate/store/store.ts";
import { lockFile } from "../../host/file_lock.ts";
import { importSigningKey, privateKeyPem } from "../../seal/ed25519.ts";
import { rotateKey } from "../../shuttle/keys/manage_keys.ts";
import { parseRegistrations } from "../../shuttle/keys/parse_registrations.ts";
import { signingKey } from "../../shuttle/keys/signing_key.ts";
import { sealKeyRecord } from "../../shuttle/model/key_record.ts";
import { cancelRun, startRun } from "../../shuttle/runs/move_run.ts";
import { startSidecar } from "../gate/sidecar.ts";
import { eventually } from "../sandbox.ts";
import { fileLogTest } from "../shuttle/fixtures.ts";
import { joinBox, SHIP } from "./join_box.ts";

const rebind = (box, run = "r1") => bindAgent(box.gate, box.shuttle, { agentId: "coder", run });

/** Both a gate that has been running and a new one must refuse. */
async function assertGrantsNothing(box, why) {
  for (const through of [box.gate, await box.openAgain()]) {
    for (const tool of ["read", "deploy"]) {
      assert.match(await box.ask(tool, { through }), new RegExp(`^store_unavailable: .*grants nothing: .*${why}`));
    }
    assert.deepEqual((await through.standing({ agentId: "coder", tools: ["read", "deploy"] })).tools, []);
  }
}

Deno.test("a bound agent and its descendants hold what the policy allows and the state lists", async () => {
  await using box = await joinBox();
  const held = async () => {
    const tools = ["read", "write_file", "deploy", "other"];
    const { tools: told } = await box.gate.standing({ agentId: "coder/sub", tools });
    for (const agentId of ["coder", "coder/sub"]) {
      for (const tool of tools) assert.equal(await box.ask(tool, { agentId }) === "allow", told.includes(tool));
    }
    return told;
  };
  assert.deepEqual(await held(), ["read", "write_file"]);
  assert.equal(
    await box.ask("deploy"),
    "purpose_exceeded: 'deploy' needs run 'r1' in state 'approved'; it is in 'draft'",
  );
  assert.equal(await box.ask("other"), "purpose_exceeded: no state of run 'r1' grants 'other'");
  await box.step("hold");
  assert.deepEqual(await held(), []);
  assert.equal((await box.gate.standing({ agentId: "coder", mcp: true })).denial.rule, "gate:run");
  await box.step("release");
  await box.toApproved();
  assert.deepEqual(await held(), ["deploy"]);
  await box.control(setPolicy, "coder", { tools: ["read"] });
  assert.deepEqual(await held(), []);
  await box.control(setPolicy, "coder", { tools: ["*"] });
  await box.step("finish");
  assert.equal(await box.ask("deploy"), "purpose_exceeded: run 'r1' has ended, in state 'done'");
});

Deno.test("a child's own binding only narrows its parent's, and a cancelled run grants nothing", async () => {
  await using box = await joinBox();
  await startRun(box.shuttle, { workflow: "ship", run: "r2", agent: "coder" });
  await bindAgent(box.gate, box.shuttle, { agentId: "coder/sub", run: "r2" });
  await box.toApproved();
  assert.match(await box.ask("deploy", { agentId: "coder/sub" }), /needs run 'r2'/);
  assert.match(await box.ask("read", { agentId: "coder/sub" }), /needs run 'r1'/);
  await cancelRun(box.shuttle, { run: "r1", agent: "coder", reason: "no" });
  assert.match(await box.ask("deploy"), /has ended, in state 'cancelled'/);
});

Deno.test("bind, a move to another run and unbind reach a running sidecar at once", async () => {
  await using box = await joinBox();
  const sidecar = await startSidecar(box);
  await box.toApproved();
  assert.equal(await sidecar.admit("coder", "deploy"), "allow");
  await box.ok("start ship r2 --agent coder");
  assert.match(await box.ok("gate bind --agent coder --run r2"), /^heddle bound coder run=r2 state=draft tools=read,w/);
  assert.equal(await sidecar.admit("coder", "deploy"), "purpose_exceeded");
  assert.match(await box.ok("gate status --agent coder"), / run=r2\n$/);
  await box.ok("advance r2 --step hold --agent coder");
  assert.equal(await sidecar.admit("coder", "read"), "purpose_exceeded");
  assert.equal(await box.ok("gate unbind --agent coder"), "heddle unbound coder run=r2\n");
  assert.equal(await sidecar.admit("coder", "deploy"), "allow");

  await box.play("ticket", "plain");
  const refusals = {
    "gate unbind --agent coder": /no binding of its own/,
    "gate bind --agent coder --run nope": /unknown run 'nope'/,
    "gate bind --agent coder --run plain": /lists no tools/,
    "gate bind --agent nobody --run r2": /no agent 'nobody'/,
  };
  for (const [line, why] of Object.entries(refusals)) assert.match((await box.run(line)).stderr, why);
});

Deno.test("no admission that begins after advance has returned sees the old state, or fails on the way", async () => {
  await using box = await joinBox();
  const other = await box.openAgain();
  let moving = true;
  const bystanders = Array.from({ length: 8 }, async () => {
    while (moving) assert.match(await box.ask("read", { through: other }), /^allow|it is in 'held'/);
  });
  for (let round = 0; round < 15; round++) {
    await box.step("hold");
    assert.match(await box.ask("read", { through: other }), /it is in 'held'/);
    await box.step("release");
    assert.equal(await box.ask("read", { through: other }), "allow");
  }
  moving = false;
  await Promise.all(bystanders);
});

Deno.test("a call that waits for a person is let go when the run leaves its state", async () => {
  await using box = await joinBox();
  await box.control(setPolicy, "coder", { irreversible: ["write_file"] });
  const held = box.gate.admit({ agentId: "coder", tool: "write_file", tracked: true }, { waitSecs: 60 });
  await eventually(async () => (await box.evidence("review_open")).length > 0);
  await box.step("hold");
  assert.equal((await held).rule, "gate:run");
});

Deno.test("cutting off a step brings no old state back, though no admission saw that step", async () => {
  await using box = await joinBox();
  await box.toApproved();
  assert.equal(await box.ask("deploy"), "allow");
  await box.step("finish");
  box.cutLast();
  await assertGrantsNothing(box, "shortened");
  await assert.rejects(rebind(box), /shortened/);
  await box.refuses("advance r1 --step finish --agent coder", /shortened/);
});

const TAMPERINGS = {
  "a rewritten end": ["rewritten|not the record that stood", async (box) => {
    await box.step("hold");
    box.cutLast();
    await box.forge("review", "reviewer", { key: await signingKey(box.shuttle, "reviewer") });
  }],
  "a restricted step by another key": ["key that the binding does not hold", (box) => box.forge("review", "reviewer")],
  "a key that was rotated in from the log's side": ["key that the binding does not hold", async (box) => {
    const [key, rotation] = [await importSigningKey(privateKeyPem(), "a new key"), { type: "key", agent: "reviewer" }];
    await sealKeyRecord(rotation, { key }, box.shuttle.log.head());
    box.append(rotation);
    await box.forge("review", "reviewer", { key });
  }],
  "an approval that nobody gave": ["never gave", async (box) => {
    await box.step("review", "reviewer");
    await box.forge("approve", "mallory", { admission: (await box.evidence("bind"))[0].cid });
  }],
  "an unsealed step": ["unsealed", (box) => {
    const { run, definition, at } = box.records().at(-1);
    box.append({ type: "transition", run, definition, at, step: "hold", from: "draft", to: "held", agent: "x" });
  }],
  "an edited definition": ["damaged", (box) => box.rewrite((all) => all.with(0, all[0].replace('"read"', '"*"')))],
  "a removed log": [
    "no longer in its log|only 0 of",
    (box) => box.env.HEDDLE_STORE ? box.rewrite(() => []) : Deno.removeSync(box.stateDir, { recursive: true }),
  ],
  "another run of the same id": ["another run has taken its id|not the record that stood", async (box) => {
    box.cutLast();
    await startRun(box.shuttle, { workflow: "ship", run: "r1", agent: "mallory" });
  }],
  "a log on another host": ["on host 'elsewhere'", (box) =>
    box.control((ledger) => {
      const lease = ledger.get("lease", "coder");
      const { id: _, ...terms } = ledger.get("binding", lease.bindingId);
      putBinding(ledger, lease, { ...terms, log: "another", host: "elsewhere", logDir: box.stateDir });
    })],
};

for (const [name, [why, tamper]] of Object.entries(TAMPERINGS)) {
  Deno.test(`a binding grants nothing after ${name}`, async () => {
    await using box = await joinBox();
    assert.equal(await box.ask("read"), "allow");
    await tamper(box);
    await assertGrantsNothing(box, `(${why})`);
  });
}

fileLogTest("a log that stays locked is a denial, not a wait without end", async () => {
  await using box = await joinBox();
  {
    using _lock = await lockFile(`${box.stateDir}/runs.lock`);
    box.append({ type: "void" });
    assert.match(await box.ask("read"), /^store_unavailable: .*has been locked/);
  }
  assert.equal(await box.ask("read"), "allow");
});

Deno.test("a gate with no reader of runs grants a bound agent nothing", async () => {
  await using box = await joinBox();
  const { settings } = box.gate;
  const backend = await (settings.storeUrl ? openPostgres(settings.storeUrl, settings) : openSqlite(settings));
  await using through = Gate.over(new Store(backend, settings.idleSecs), settings);
  assert.match(await box.ask("read", { through }), /cannot read workflow logs/);
});

Deno.test("binding again takes in a rotated key, and never one that only the log names", async () => {
  await using box = await joinBox();
  await box.step("review", "reviewer");
  await rotateKey(box.shuttle, "reviewer");
  const { key } = await rotateKey(box.shuttle, "reviewer");
  assert.deepEqual((await rebind(box)).signers, [{ agent: "reviewer", key }]);
  assert.equal(await box.ask("read"), "allow");

  await using forged = await joinBox();
  await forged.forge("review", "reviewer");
  await assert.rejects(rebind(forged), /name it with --keys/);
  forged.file("keys.json", { version: 1, keys: [{ agent: "reviewer", key: forged.records().at(-1).seal.key }] });
  await forged.ok("gate bind --agent coder --run r1 --keys keys.json");
  assert.equal(await forged.ask("read"), "allow");
});

fileLogTest("a restore keeps a later binding, and all that the gate had seen of the run", async () => {
  await using box = await joinBox(SHIP, { HEDDLE_STORE: undefined });
  await box.ok("gate unbind --agent coder");
  await box.ok("gate backup before.db");
  await rebind(box);
  await box.toApproved();
  await box.gate.close();
  box.shuttle[Symbol.dispose]();
  await box.ok("gate restore before.db");
  const through = await box.openAgain();
  assert.equal(await box.ask("deploy", { through }), "allow");
  assert.match(await box.ask("read", { through }), /needs run 'r1'/);
  await through.close();
  await box.ok("gate restore before.db");
  box.cutLast();
  assert.match(await box.ask("read", { through: await box.openAgain() }), /shortened/);
});

Deno.test("a rotation does not make a forged key the agent's own, though it retires it", async () => {
  await using box = await joinBox();
  await box.forge("review", "reviewer");
  await rotateKey(box.shuttle, "reviewer");
  await assert.rejects(rebind(box), /name it with --keys/);
  await assertGrantsNothing(box, "key that the binding does not hold");
});

Deno.test("taking a rotation out of the log does not bring the retired key back to a binding", async () => {
  await using box = await joinBox();
  const stolen = await signingKey(box.shuttle, "reviewer");
  await box.play("ticket", "filler", "claim");
  await rotateKey(box.shuttle, "reviewer");
  const registrations = parseRegistrations(await box.ok("keys list --json"), "keys");
  const bind = () => bindAgent(box.gate, box.shuttle, { agentId: "coder", run: "r1", registrations });
  box.cutLast();
  await box.forge("review", "reviewer", { key: stolen });
  await assert.rejects(bind(), /key that the binding does not hold/);

  box.rewrite((lines) => lines.slice(0, 3));
  box.forgetIndex();
  await bind();
  await box.forge("review", "reviewer", { key: stolen });
  await assertGrantsNothing(box, "key that the binding does not hold");
});

const SPOILINGS = {
  "a line that is not JSON": (lines) => [...lines, '{"run": "r1", '],
  "an edited definition": (lines) => lines.with(0, lines[0].replace('"read"', '"*"')),
  "its last step cut off": (lines) => lines.slice(0, -1),
};

for (const [name, spoil] of Object.entries(SPOILINGS)) {
  Deno.test(`the cancel of a run with ${name} is final, though the log is then put back`, async () => {
    await using box = await joinBox();
    await box.toApproved();
    const sound = box.lines();
    box.rewrite(spoil);
    box.forgetIndex();
    await cancelRun(box.shuttle, { run: "r1", agent: "lead", reason: "tampered with" });
    box.rewrite(() => sound);
    box.forgetIndex();
    await assertGrantsNothing(box, "was cancelled");
    await box.refuses("advance r1 --step finish --agent coder", /was cancelled/);
    assert.match((await box.run("audit")).stdout, /FINDING \(joined\): run 'r1' was cancelled/);
  });

  fileLogTest(`the cancel of a run with ${name} is final once a gate that missed it has read it`, async () => {
    await using box = await joinBox();
    await box.toApproved();
    const sound = box.lines();
    box.rewrite(spoil);
    box.forgetIndex();
    const away = { HEDDLE_STORE: "", DEADBOLT_DB: `${box.dir}/none.db` };
    assert.equal((await box.run("cancel r1 --agent lead --reason tampered", { env: away })).code, 1);
    for (const tool of ["read", "deploy"]) await box.ask(tool);
    box.rewrite(() => sound);
    box.forgetIndex();
    assert.match(await box.ask("deploy", { through: await box.openAgain() }), /grants nothing: it was cancelled/);
    assert.equal((await box.evidence("run_cancel")).length, 1);
  });
}

fileLogTest("a restore keeps the cancel of a damaged run", async () => {
  await using box = await joinBox(SHIP, { HEDDLE_STORE: undefined });
  await box.ok("gate backup before.db");
  const sound = box.lines();
  box.rewrite(SPOILINGS["a line that is not JSON"]);
  await cancelRun(box.shuttle, { run: "r1", agent: "lead", reason: "tampered with" });
  await box.gate.close();
  box.shuttle[Symbol.dispose]();
  await box.ok("gate restore before.db");
  box.rewrite(() => sound);
  box.forgetIndex();
  assert.match(await box.ask("read", { through: await box.openAgain() }), /was cancelled/);
});
