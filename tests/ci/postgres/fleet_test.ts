// What must hold across sidecars, with three of them under load.
import assert from "node:assert/strict";
import { load } from "../../gate/sidecar.ts";
import { policyBox, said } from "../../policy/policy_box.ts";
import { sandbox } from "../../sandbox.ts";

const three = (box) => Promise.all([1, 2, 3].map(() => box.serve()));
const countOf = (answers, word) => answers.filter((answer) => said(answer) === word).length;

/** Loads each sidecar for a child of its own, so that only the shared parent can hold them back. */
async function loadAll(box, sidecars, { tool, until }) {
  for (const at of sidecars.keys()) await box.gate("register-child", "--parent", "a", "--agent", `child${at}`);
  const bodyFor = (at) => ({ agent_id: `child${at}`, tool, arguments: {} });
  return await Promise.all(sidecars.map((sidecar, at) => load(sidecar, { callers: 8, body: bodyFor(at), until })));
}

Deno.test("no admission that begins after kill has returned is allowed, on any sidecar", async () => {
  await using box = await policyBox({ a: { tools: ["*"] } });
  const sidecars = await three(box);
  const busy = new Set();
  let returnedMs = Infinity;
  let killing;
  const until = (answers) => {
    if (answers.length > 50) busy.add(answers);
    if (busy.size === 3) killing ??= box.gate("kill", "--agent", "a").then(() => returnedMs = performance.now());
    return answers.at(-50)?.askedMs > returnedMs;
  };
  for (const answers of await loadAll(box, sidecars, { tool: "x", until })) {
    assert.equal(said(answers[0]), "allow");
    assert.deepEqual(new Set(answers.filter(({ askedMs }) => askedMs > returnedMs).map(said)), new Set(["killed"]));
  }
  await box.ok("audit");
});

const BOUNDS = {
  "a budget": [{ spend_cap: 30, rules: [{ id: "price", cost: "0.1" }] }, "spend_cap"],
  "a limit": [{ rules: [{ id: "rate", limit: { calls: 300, per: "1h" } }] }, "rate_limited"],
};

for (const [what, [policy, code]] of Object.entries(BOUNDS)) {
  Deno.test(`${what} is exact across sidecars, and their evidence is one chain`, async () => {
    await using box = await policyBox({ a: { tools: ["*"], ...policy } });
    const each = await loadAll(box, await three(box), { tool: "x", until: (answers) => answers.length >= 200 });
    const answers = each.flat();
    assert.deepEqual([countOf(answers, "allow"), countOf(answers, code)], [300, answers.length - 300]);
    const decisions = box.evidence().filter(({ kind }) => kind === "decision");
    assert.deepEqual(new Set(decisions.map(({ cid }) => cid)), new Set(answers.map(({ evidence_id }) => evidence_id)));
    await box.ok("audit");
  });
}

Deno.test("there is one inbox, and each approval is used once, whichever sidecar is asked", async () => {
  await using box = await policyBox({ a: { tools: ["*"], rules: [{ id: "ask", review: "true" }] } });
  const sidecars = await three(box);
  const race = (args) =>
    Promise.all(sidecars.flatMap(({ call }) => Array.from({ length: 8 }, () => call("pay", args))));
  for (let round = 0; round < 5; round++) {
    const ids = new Set((await race({ round })).map(({ review_id }) => review_id));
    assert.equal(ids.size, 1);
    await box.gate("approve", ...ids);
    assert.equal(countOf(await race({ round }), "allow"), 1);
  }
});

Deno.test("a sidecar that is told to stop under load answers all that it has committed", async () => {
  await using box = await policyBox({ a: { tools: ["*"] } });
  const sidecar = await box.serve();
  let stopping;
  const until = (answers) => void (answers.length > 200 && (stopping ??= sidecar.stop("SIGTERM")));
  const answers = await load(sidecar, { callers: 32, body: { agent_id: "a", tool: "x" }, until });
  assert.equal((await stopping).code, 0);
  const decisions = box.evidence().filter(({ kind }) => kind === "decision");
  assert.deepEqual(new Set(answers.map(({ evidence_id }) => evidence_id)), new Set(decisions.map(({ cid }) => cid)));
});

Deno.test("expiry goes by the database's clock, however wrong a host's is", async () => {
  await using box = sandbox();
  const skewed = async (offset, ...argv) => {
    const { stdout } = await new Deno.Command("faketime", { args: ["-f", offset, ...argv], env: box.env }).output();
    return new TextDecoder().decode(stdout);
  };
  const hostNow = Number(await skewed("+30d", Deno.execPath(), "eval", "console.log(String(Date.now()))"));
  assert.ok(hostNow > Date.now() + 29 * 86_400_000, "the host's clock was not moved");
  await skewed("-30d", box.bin(), "gate", "ensure", "--agent", "a", "--idle", "1h");
  const [lease] = JSON.parse(await skewed("+30d", box.bin(), "gate", "status", "--json")).agents;
  assert.equal(lease.state, "active");
  assert.ok(Math.abs(lease.expires_at - 3600 - Date.now() / 1000) < 600);
});
