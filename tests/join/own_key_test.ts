// Steps that a client signs, and that a sidecar only checks and appends.
import assert from "node:assert/strict";
import { importSigningKey, privateKeyPem } from "../../seal/ed25519.ts";
import { sealRecord, signUpstream } from "../../shuttle/model/seal_record.ts";
import { advanceRun } from "../../shuttle/runs/move_run.ts";
import { addAgent, startSidecar } from "../gate/sidecar.ts";
import { sandbox } from "../sandbox.ts";
import { TICKET, workflowBox } from "../shuttle/fixtures.ts";

const newKey = () => importSigningKey(privateKeyPem(), "a client's key");

Deno.test("a client with a credential and a key of its own", async (t) => {
  await using box = await workflowBox(TICKET);
  for (const agent of ["ci", "job"]) {
    await addAgent(box, agent);
    await box.ok(`gate credential issue --agent ${agent} --id ${agent} --out ${agent}.secret`);
  }
  const secret = (agent) => Deno.readTextFileSync(`${box.dir}/${agent}.secret`);
  const sidecar = await startSidecar(box);

  await t.step("starts and advances a run with no store, and the sidecar makes no key", async () => {
    await using job = sandbox({ HEDDLE_STORE: undefined });
    const [key] = /[0-9a-f]{64}/.exec(await job.ok("keys init job"));
    Object.assign(job.env, { HEDDLE_ADMISSION_TOKEN: secret("job"), HEDDLE_SOCK: sidecar.address });
    await job.ok("start ticket j1 --agent job --own-key");
    const line = `advance j1 --step claim --agent job --own-key --once k --data {"ü":1}`;
    for (let times = 0; times < 2; times++) assert.match(await job.ok(line), /open -\[claim\]-> claimed/);
    assert.deepEqual(box.records().slice(1).map(({ seal }) => seal.key), [key, key]);
    assert.throws(() => Deno.statSync(`${box.keyDir}/job.pk8`), Deno.errors.NotFound);
  });

  await box.play("ticket", "r1", "claim");
  const key = await newKey();
  const post = (path, body, agent = "ci") => sidecar.post(path, body, { Authorization: `Bearer ${secret(agent)}` });
  async function signed(change = () => {}, by = key) {
    const { draft, namespace } = (await post("/runs/advance", { run: "r1", step: "note", key: key.publicKey })).body;
    change(draft);
    await signUpstream(draft, by, namespace);
    await sealRecord(draft, by, draft.seal).signed;
    return draft;
  }
  async function assertRefused(record, code, agent) {
    const before = box.text();
    const { status, body } = await post("/runs/submit", { record }, agent);
    assert.deepEqual([status >= 400, body.code, box.text()], [true, code, before]);
  }

  await t.step("cannot submit a record twice", async () => {
    const record = await signed();
    assert.equal((await post("/runs/submit", { record })).status, 200);
    await assertRefused(record, "conflict");
  });
  await t.step("cannot submit a draft once the run has moved on", async () => {
    const record = await signed();
    await advanceRun(box.shuttle, { run: "r1", step: "note", agent: "alice" });
    await assertRefused(record, "conflict");
  });
  await t.step("cannot change a draft's time, outcome or approval", async () => {
    for (const edit of [{ at: "2020-01-01T00:00:00Z" }, { to: "done" }, { approved_by: ["ann"] }, { evidence: {} }]) {
      await assertRefused(await signed((draft) => Object.assign(draft, edit)), "conflict");
    }
  });
  await t.step("cannot sign with another key than the agent's", async () => {
    const other = await newKey();
    await assertRefused(await signed(undefined, other), "bad_key");
    await assertRefused(await signed((draft) => draft.seal.key = other.publicKey, other), "bad_key");
  });
  await t.step("cannot submit another agent's record", async () => assertRefused(await signed(), "forbidden", "job"));
  await t.step(
    "is told what is wrong with a record that is none",
    () => assertRefused({ type: "start" }, "bad_request"),
  );
  await box.ok("audit");
});
