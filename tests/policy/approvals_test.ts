import assert from "node:assert/strict";
import { canonical } from "../../seal/json.ts";
import { sha256Hex } from "../../seal/sha256.ts";
import { TOKEN } from "../gate/sidecar.ts";
import { eventually } from "../sandbox.ts";
import { policyBox, said } from "./policy_box.ts";

const ASK = { id: "ask", tools: ["pay", "wire"], review: "true" };
const AGENTS = { a: { tools: ["*"], rules: [ASK] } };
const WAIT = { wait_secs: 120 };

Deno.test("a review is bound to one very call, found again, and used once", async () => {
  await using box = await policyBox({ ...AGENTS, kid: { parent: "a" } });
  const { call, post } = await box.serve();
  const [args, where] = [{ n: 1, to: "x" }, { dest: "example.com", cwd: "/one" }];
  const { code, rule, review_id } = await call("pay", args, where);
  assert.deepEqual([code, rule], ["needs_human", "ask"]);
  assert.equal((await call("pay", { to: "x", n: 1 }, where)).review_id, review_id);
  const [listed, ...rest] = await box.json("pending");
  assert.deepEqual([listed.id, listed.agent_id, listed.tool, listed.arguments, rest], [
    review_id,
    "a",
    "pay",
    args,
    [],
  ]);

  await box.gate("approve", "--agent", "a", "--tool", "pay");
  assert.equal(said(await call("pay", args, where)), "needs_human");
  await box.gate("approve", review_id);
  const others = [
    await call("wire", args, where),
    await call("pay", { ...args, n: 2 }, where),
    await call("pay", { ...args, n: "1" }, where),
    await call("pay", args, { ...where, dest: "other.test" }),
    await call("pay", args, { ...where, cwd: "/two" }),
    await call("pay", args, { ...where, agent_id: "kid" }),
  ];
  assert.deepEqual((await box.json("pending")).map(({ id }) => id), others.map((verdict) => verdict.review_id));
  const flags = ["--args", JSON.stringify(args), "--dest", where.dest, "--cwd", where.cwd];
  assert.equal(await box.gate("check", "--agent", "a", "--tool", "pay", ...flags), "allow\n");
  const racers = await Promise.all(Array.from({ length: 8 }, () => call("pay", args, where)));
  assert.equal(racers.filter((verdict) => said(verdict) === "allow").length, 1);
  assert.match((await box.run(["gate", "approve", review_id])).stderr, /not_found/);

  const large = (digits) => post("/calls", `{"agent_id":"a","tool":"pay","arguments":{"n":${digits}}}`);
  assert.notEqual((await large("9007199254740993")).review_id, (await large("9007199254740992")).review_id);
  assert.match(await box.gate("pending", "--json"), /"n":9007199254740993/);
});

Deno.test("an answer erases the arguments from every file, and evidence keeps who gave it and under what", async () => {
  await using box = await policyBox(AGENTS);
  const { call } = await box.serve();
  const secrets = ["first-secret", "second-secret", "third-secret"];
  const ask = (secret) => call("pay", { secret, more: `${secret} `.repeat(5000) });
  const ids = [];
  for (const secret of secrets) ids.push((await ask(secret)).review_id);
  assert.notDeepEqual(box.filesHolding(secrets[0]), []);
  const [{ salt, arguments: args }] = await box.json("pending");
  await box.gate("approve", ids[0]);
  await box.gate("deny", ids[1], "--reason", "Not this one");
  await box.gate("kill", "--agent", "a");
  assert.deepEqual(await box.json("pending"), []);
  for (const secret of secrets) assert.deepEqual(box.filesHolding(secret), [], secret);

  const payloadOf = (kind) => box.evidence().find((record) => record.kind === kind).payload;
  for (const { actor, policy_digest } of [payloadOf("review_approve"), payloadOf("review_deny")]) {
    assert.match(actor, /^user:./);
    assert.equal(policy_digest, payloadOf("policy_apply").policy_digest);
  }
  const hash = sha256Hex(`["a","pay",[],null]${canonical(args)}`);
  assert.equal(payloadOf("review_approve").call_digest, `sha256:${sha256Hex(salt + hash)}`);
});

Deno.test("an agent's queue is bounded, and no other agent's with it", async () => {
  await using box = await policyBox({ ...AGENTS, b: AGENTS.a });
  const { call } = await box.serve();
  const verdicts = await Promise.all(Array.from({ length: 110 }, (_, n) => call("pay", { n })));
  assert.ok(verdicts.every(({ code }) => code === "needs_human"));
  assert.equal(verdicts.filter(({ review_id }) => review_id).length, 100);
  const { review_id } = await call("pay", {}, { agent_id: "b" });
  assert.deepEqual((await box.json("pending", "--agent", "b")).map(({ id }) => id), [review_id]);
});

Deno.test("of three held calls, approving the second runs only that one, once", async () => {
  await using box = await policyBox(AGENTS);
  const { call } = await box.serve();
  const held = [1, 2, 3].map((n) => call("pay", { n }, WAIT));
  const idOf = new Map((await box.pending(3)).map((review) => [review.arguments.n, review.id]));
  await box.gate("approve", idOf.get(2));
  const first = await Promise.race(held);
  assert.deepEqual([first.decision, first.review_id], ["allow", idOf.get(2)]);
  await box.gate("deny", idOf.get(1), "--reason", "Too much");
  assert.deepEqual([(await held[0]).review_state, (await held[0]).reason], [
    "denied",
    "a person denied this call: Too much",
  ]);
  assert.equal((await call("pay", { n: 1 }, WAIT)).review_state, "denied");
  await box.gate("kill", "--agent", "a");
  assert.equal(said(await held[2]), "killed");
  assert.equal(box.evidence().filter(({ payload }) => payload.outcome === "allow").length, 1);
});

Deno.test("a held call is judged afresh, so a tighter policy wins over its approval", async () => {
  await using box = await policyBox(AGENTS);
  const { call } = await box.serve();
  const held = call("pay", { n: 11 }, WAIT);
  const [{ id }] = await box.pending(1);
  await box.apply({ a: { tools: ["*"], rules: [ASK, { id: "small", require: "args.n <= 10" }] } });
  await box.gate("approve", id);
  assert.equal((await held).rule, "small");
});

Deno.test("a caller that has gone, or whose wait ran out, runs nothing and leaves the approval unused", async () => {
  await using box = await policyBox(AGENTS);
  const { call, address } = await box.serve();
  const caller = new AbortController();
  const body = JSON.stringify({ agent_id: "a", tool: "pay", arguments: { n: 1 }, ...WAIT });
  const headers = { "x-deadbolt-token": TOKEN };
  const held = fetch(`http://${address}/calls`, { method: "POST", headers, body, signal: caller.signal });
  const [{ id }] = await box.pending(1);
  caller.abort();
  await assert.rejects(held);
  assert.equal((await call("pay", { n: 1 }, { wait_secs: 0.2 })).review_state, "pending");
  // Held calls are judged in the order that they came, so one of those two would take the approval before this one.
  const last = call("pay", { n: 1 }, WAIT);
  await eventually(() => box.evidence().filter(({ kind }) => kind === "decision").length === 3);
  await box.gate("approve", id);
  const { decision, call_id } = await last;
  assert.equal(decision, "allow");
  assert.deepEqual((await box.json("calls")).map((tracked) => tracked.call_id), [call_id]);
});
