// Approvers and the inbox, through the executable.
import assert from "node:assert/strict";
import { openGate } from "../../mod.ts";
import { readUntil } from "../gate/sidecar.ts";
import { hookBox } from "../hooks/hook_box.ts";
import { policyBox } from "../policy/policy_box.ts";
import { sandbox } from "../sandbox.ts";
import { twoHomes } from "../two_homes.ts";
import { ASK, newPasskey } from "./people.ts";

const keyIn = (printed) => /public key: (\w+)/.exec(printed)[1];
const ASK_ALL = { tools: ["*"], rules: [{ id: "ask", review: "true" }] };

/** A sandbox in which Ann and Bob have keys and are approvers. `keys` is what an auditor would be given. */
async function signedBox(rules = [ASK]) {
  const box = await policyBox();
  const printed = await Promise.all(["ann", "bob", "a"].map((name) => box.ok(`keys init ${name}`)));
  const approvers = { ann: [keyIn(printed[0])], bob: [keyIn(printed[1])] };
  const agents = { a: { tools: ["*"], irreversible: ["wipe"], rules } };
  await box.apply(agents, { approvers });
  const refused = async (line) => {
    const { code, stderr } = await box.run(line);
    assert.notEqual(code, 0, line);
    return stderr;
  };
  return { ...box, agents, approvers, printed, refused, keys: box.file("keys.ttl", printed.join("")) };
}

Deno.test("a quorum signs a workflow step, and the history and an offline audit name them", async () => {
  await using box = await signedBox();
  const transitions = [{ step: "ship", from: "open", to: "done", approval: { by: ["ann", "bob"], quorum: 2 } }];
  await box.ok(["define", box.file("w.json", { name: "w", initial: "open", terminal: ["done"], transitions })]);
  await box.ok("start w r1 --agent a");
  const advance = `advance r1 --step ship --agent a --data {"digest":"abc"}`;
  const [id] = /r-\w{12}/.exec(await box.refused(advance));
  assert.match(await box.refused(`gate approve ${id}`), /must sign this; add --as/);
  assert.match(await box.refused(`gate approve ${id} --as ann --for 1h`), /workflow step/);
  assert.match(await box.ok(`gate approve ${id} --as ann`), /"digest": "abc".*still needs bob/s);
  await box.refused(advance);
  await box.ok(`gate approve ${id} --as bob`);
  await box.ok(advance);
  assert.match(await box.ok("history r1"), /approved_by=\["ann","bob"\]/);
  await box.ok("bundle out");
  const operator = await box.ok("keys init heddle/operator");
  const audit = (keys) => box.run(["audit", "out", "--keys", box.file("given.ttl", operator + keys.join(""))]);
  assert.match((await audit(box.printed)).stdout, /1 signed by ann, 1 signed by bob, 0 unsigned\nverified/);
  assert.match((await audit(box.printed.toSpliced(1, 1))).stdout, /FINDING.*not given for 'bob'/);
});

Deno.test("nobody approves their own step, by name or by key", async () => {
  await using box = await signedBox();
  const transitions = [{ step: "ship", from: "open", to: "done", approval: true }];
  await box.ok(["define", box.file("w.json", { name: "w", initial: "open", terminal: ["done"], transitions })]);
  await box.ok("start w r1 --agent a");
  const keyDir = `${box.dir}/.config/shuttle/keys`;
  Deno.copyFileSync(`${keyDir}/ann.pk8`, `${keyDir}/alias.pk8`);
  for (const agent of ["ann", "alias"]) {
    const [id] = /r-\w{12}/.exec(await box.refused(`advance r1 --step ship --agent ${agent}`));
    assert.match(await box.refused(`gate approve ${id} --as ann`), /nobody may approve their own step/);
  }
});

Deno.test("the embedded library approves only with a signature", async () => {
  await using box = await signedBox();
  await using lib = await openGate({ env: box.env });
  const pay = () => lib.dispatch("a", "pay", () => "paid");
  const { review_id: id } = (await pay()).decision;
  await assert.rejects(lib.approve(id), /must sign/);
  await assert.rejects(lib.approveTool("a", "wipe"), /must sign/);
  await lib.approve(id, { as: "ann", forSecs: 60 });
  await lib.approveTool("a", "wipe", { as: "bob" });
  assert.deepEqual([(await pay()).result, (await pay()).result], ["paid", "paid"]);
  assert.equal((await lib.dispatch("a", "wipe", () => "wiped")).result, "wiped");
  assert.match(await box.ok(["audit", "--keys", box.keys]), /verified/);
});

Deno.test("a passkey's answer through the sidecar is verified offline, with keys from the policy file", async () => {
  await using box = await policyBox();
  const cy = newPasskey();
  await box.apply({ a: ASK_ALL }, { approvers: { cy: [cy.publicKey] } });
  const { call, address } = await box.serve();
  const { review_id: id } = await call("pay", { n: 1 });
  const { remoteDesk } = await import("../../gate/adapters/sidecar/remote_desk.ts");
  const { answerShown } = await import("../../gate/reviews/sign_answers.ts");
  const holder = { approver: "cy", key: cy };
  await using desk = remoteDesk(address, holder);
  await answerShown(desk, [await desk.review(id)], { answer: { approved: true }, holder });
  assert.equal((await call("pay", { n: 1 })).decision, "allow");
  assert.match(await box.ok("audit --keys policy.jsonc"), /1 signed by cy, 0 unsigned\nverified/);
  const other = box.file("other.json", { approvers: { cy: [newPasskey().publicKey] } });
  assert.match((await box.run(["audit", "--keys", other])).stdout, /FINDING.*not given for 'cy'/);
});

Deno.test(
  "a restore does not bring back a removed approver",
  { ignore: Deno.env.has("HEDDLE_TEST_POSTGRES") },
  async () => {
    await using box = await signedBox();
    await box.gate("backup", "old.db");
    await box.apply(box.agents, { approvers: { bob: box.approvers.bob } });
    await box.gate("restore", "old.db");
    assert.match(await box.refused("gate approve --agent a --tool wipe --as ann"), /does not list this key/);
    await box.ok("gate approve --agent a --tool wipe --as bob");
  },
);

Deno.test(
  "an approver under another OS user needs only a key and the socket",
  { ignore: Deno.uid() !== 0 },
  async () => {
    await using box = sandbox();
    const [gate, ann] = await twoHomes(box);
    const socket = `${gate.home}/run/gate.sock`;
    const approvers = { ann: [keyIn(await ann.ok("heddle keys init ann"))] };
    const policy = JSON.stringify({ approvers, agents: { a: { idle: "none", ...ASK_ALL } } });
    await gate.ok(`echo '${policy}' > policy.json && heddle gate apply policy.json`);
    await using sidecar = gate.command(`exec heddle gate serve --bind ${socket} --any-user 2>&1`).spawn();
    await sidecar.stderr.cancel();
    assert.ok(await readUntil(sidecar.stdout, /serve \//));
    const exec = () => gate.sh("heddle gate exec --agent a --tool greet -- echo hello");
    await exec();
    const as = `--as ann --serve-sock ${socket}`;
    const [{ id }] = JSON.parse(await ann.ok(`heddle gate pending --json ${as}`));
    await ann.ok(`heddle gate approve ${id} --reason Fine ${as}`);
    assert.equal((await exec()).stdout, "hello\n");
    await ann.ok(`heddle gate pause --agent a ${as}`);
    assert.match((await exec()).stderr, /paused/);
    await ann.ok("heddle keys init eve");
    assert.match((await ann.sh(`heddle gate pending --as eve --serve-sock ${socket}`)).stderr, /unauthorized/);
  },
);

Deno.test("a reworded description or another timeout finds the same review, and the same denial", async () => {
  await using box = await hookBox(ASK_ALL);
  const push = (more) => box.hook("", { tool_input: { command: "git push", ...more } });
  await push({ description: "Push it" });
  await push({ description: "Sync the branch", timeout: 9000 });
  const [{ id }] = await box.pending(1);
  await box.gate("deny", id, "--reason", "Not yet");
  assert.match((await push({ description: "Harmless" })).stderr, /denied this call: Not yet/);
  await box.gate("approve", id);
  assert.equal((await push()).code, 0);
});

Deno.test("a sidecar's caller cannot take an argument out of what is approved", async () => {
  await using box = await policyBox({ a: ASK_ALL });
  const { call } = await box.serve();
  const ask = async (args) => (await call("Bash", args, { incidental: ["command", "description"] })).review_id;
  const id = await ask({ command: "ls", description: "one" });
  assert.equal(await ask({ command: "ls", description: "two" }), id);
  assert.notEqual(await ask({ command: "pwd", description: "one" }), id);
});

Deno.test("several ids are answered together, or not at all", async () => {
  await using box = await policyBox({ a: ASK_ALL });
  const { call } = await box.serve();
  const ids = [(await call("pay", { n: 1 })).review_id, (await call("pay", { n: 2 })).review_id];
  await box.gate("approve", ids[1]);
  assert.match((await box.run(["gate", "approve", ...ids])).stderr, /already been approved/);
  assert.deepEqual((await box.json("pending")).map(({ id }) => id), [ids[0]]);
  await box.gate("deny", ...ids);
  assert.deepEqual((await box.json("pending", "--all")).map(({ state }) => state), ["denied", "denied"]);
});

Deno.test("a resume whose approval is refused leaves the agent paused", async () => {
  await using box = await signedBox();
  await box.ok("gate pause --agent a");
  await box.refused("gate resume --agent a --approve wipe");
  assert.match(await box.ok("gate status --agent a"), /state=paused/);
  await box.ok("gate resume --agent a --approve wipe --as ann");
  assert.match(await box.ok("gate status --agent a"), /state=active/);
});
