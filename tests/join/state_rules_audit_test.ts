// What an audit finds when a gate has allowed more than a state's rules do. Each wrong allow is written as a faulty gate
// would write it, into a sound chain.
import assert from "node:assert/strict";
import { audit } from "../../app/audit/audit.ts";
import { journalCall } from "../../gate/controls/journal_call.ts";
import { settleReview } from "../../gate/controls/settle_review.ts";
import { recordsOf } from "../../gate/model/record.ts";
import { CODER, fieldsBox, release, THAT_BUILD } from "./fields_box.ts";

/** The run `r1` is ready with `aaaa`, which `coder` has deployed once. */
async function deployedBox(calls = 1, more = []) {
  const workflow = release({ by: ["ci", "coder"], rules: [{ ...THAT_BUILD, limit: { calls } }, ...more] });
  const box = await fieldsBox(workflow, { agents: { coder: { ...CODER, journal: "1d" } }, signers: ["coder"] });
  await box.ready("r1", "aaaa");
  assert.equal(await box.deploy("r1", "aaaa"), "allow");
  return Object.assign(box, {
    /** Makes a call that is denied, and then records the same decision as an allow. */
    async allowWrongly(release, digest, change = {}) {
      assert.notEqual(await box.deploy(release, digest), "allow");
      const { run_heads, runs } = (await Array.fromAsync(recordsOf(box.gate.reports.evidence()))).at(-1).payload;
      const call = { agentId: "coder", tool: "deploy", arguments: { release, digest } };
      await box.gate.control((ledger) => {
        const allow = { agent_id: "coder", tool: "deploy", outcome: "allow", code: "ok", run_heads, runs };
        ledger.record("decision", { ...allow, journal: journalCall(ledger, call), ...change });
      });
    },
    lastAllow: async () =>
      (await Array.fromAsync(recordsOf(box.gate.reports.evidence()))).findLast(({ payload }) =>
        payload.outcome === "allow"
      ).payload,
    findings: async () =>
      (await audit({ env: (name) => box.env[name] })).findings.map(({ problem }) => problem).join("\n"),
  });
}

Deno.test("audit passes a call in each of two visits, and says that it evaluated them", async () => {
  await using box = await deployedBox();
  await box.step("r1", "retry", "ci");
  assert.equal(await box.deploy("r1", "aaaa"), "allow");
  assert.match(await box.ok("audit"), /2 calls under a state's rules, 2 evaluated again/);
});

Deno.test("audit finds a second call in one visit", async () => {
  await using box = await deployedBox();
  for (const step of ["pause", "resume"]) await box.step("r1", step);
  await box.allowWrongly("r1", "aaaa");
  assert.match(
    await box.findings(),
    /^run 'r1' allowed more calls than the 1 of rule 'that-build' in one visit[^\n]*$/,
  );
});

Deno.test("audit does not let the caller's own step begin a new count", async () => {
  await using box = await deployedBox();
  await box.step("r1", "retry", "coder");
  await box.allowWrongly("r1", "aaaa");
  assert.match(await box.findings(), /allowed more calls than the 1/);
});

Deno.test("audit finds a call that rests on the caller's own word", async () => {
  await using box = await deployedBox();
  await box.ready("r2", "evil", "coder");
  await box.allowWrongly("r2", "evil");
  assert.match(await box.findings(), /allows 'deploy', but nobody else has vouched for the field 'digest' of run 'r2'/);
});

Deno.test("audit finds a call that was not judged by its state's rules", async () => {
  await using box = await deployedBox(2);
  await box.allowWrongly("r1", "evil", { runs: undefined });
  assert.match(await box.findings(), /but not by the rules of state 'ready' of run 'r1'/);
});

Deno.test("a bundle shows the wrong arguments only if it has the journal", async () => {
  await using box = await deployedBox(2);
  await box.allowWrongly("r1", "evil");
  const wrong = /allows 'deploy' with arguments that break rule 'that-build'/;
  assert.match(await box.findings(), wrong);
  await box.ok("bundle with --journal --force");
  await box.ok("bundle without --force");
  assert.match((await box.run("audit with")).stdout, wrong);
  assert.match(await box.ok("audit without"), /2 calls under a state's rules, 0 evaluated again/);
});

Deno.test("a visit's count survives the archiving of its calls", async () => {
  await using box = await deployedBox();
  await new Promise((resolve) => setTimeout(resolve, 2100));
  assert.match(await box.ok("gate archive --before 1s"), /archived records=[1-9]/);
  assert.match(await box.deploy("r1", "aaaa"), /has used the one call/);
  await box.allowWrongly("r1", "aaaa");
  assert.match(await box.findings(), /allowed more calls than the 1/);
});

Deno.test("audit finds a call of a pinned tool that names no run", async () => {
  await using box = await deployedBox();
  await box.allowWrongly("none", "aaaa");
  assert.match(await box.findings(), /allows 'deploy' without a run of the pinned version of workflow 'release'/);
});

Deno.test("audit finds a call that was allowed by another run than it names", async () => {
  await using box = await deployedBox(2);
  const { run_heads, runs } = await box.lastAllow();
  await box.allowWrongly("none", "aaaa", { run_heads, runs });
  assert.match(await box.findings(), /^record \d+ allows 'deploy' by another run than its args.release names$/);
});

Deno.test("audit finds a call by a state that its run had left", async () => {
  await using box = await deployedBox(2);
  const { run_heads, runs } = await box.lastAllow();
  await box.step("r1", "finish");
  await box.allowWrongly("r1", "aaaa", { run_heads, runs });
  assert.match(await box.findings(), /by a state that run 'r1' had left/);
});

Deno.test("audit finds a call in a cancelled run", async () => {
  await using box = await deployedBox(2);
  const { runs } = await box.lastAllow();
  await box.ok("cancel r1 --agent coder --reason stop");
  await box.allowWrongly("r1", "aaaa", { runs });
  assert.match(await box.findings(), /allowed a call after it was cancelled/);
});

Deno.test("audit finds a call of a bound agent that went round its run", async () => {
  await using box = await deployedBox();
  await box.ok("gate bind --agent coder --run r1");
  await box.allowWrongly("r1", "aaaa", { tool: "other", run_heads: undefined, runs: undefined });
  assert.match(await box.findings(), /allows 'other' without run 'r1', to which its agent was bound/);
});

const ASK_FOR_R2 = { id: "ask", review: "args.release == 'r2'" };

Deno.test("audit finds a call whose state's review was not answered", async () => {
  await using box = await deployedBox(2, [ASK_FOR_R2]);
  await box.ready("r2", "aaaa");
  await box.allowWrongly("r2", "aaaa");
  assert.match(await box.findings(), /rule 'ask' of state 'ready' of run 'r2' needs a person's approval/);
});

Deno.test("audit needs no journal to find that a state's review of every call was skipped", async () => {
  await using box = await fieldsBox(release({ rules: [{ id: "ask", review: true }] }));
  await box.ready("r1", "aaaa");
  await box.deploy("r1", "aaaa");
  const { run_heads, runs } = (await Array.fromAsync(recordsOf(box.gate.reports.evidence()))).at(-1).payload;
  const allow = { agent_id: "coder", tool: "deploy", outcome: "allow", code: "ok", run_heads, runs };
  await box.gate.control((ledger) => ledger.record("decision", allow));
  assert.match((await box.run("audit")).stdout, /rule 'ask' of state 'ready' of run 'r1' needs a person's approval/);
});

Deno.test("an approval of repeats counts against the visit, and ends when the run moves", async () => {
  await using box = await deployedBox(2, [ASK_FOR_R2]);
  await box.ready("r2", "aaaa");
  await box.deploy("r2", "aaaa");
  const [{ id }] = await Array.fromAsync(box.gate.reports.rows("review"));
  await box.gate.control((ledger) => settleReview(ledger, id, { approved: true, for_secs: 3600 }));
  assert.deepEqual([await box.deploy("r2", "aaaa"), await box.deploy("r2", "aaaa")], ["allow", "allow"]);
  assert.match(await box.deploy("r2", "aaaa"), /has used the 2 calls/);
  await box.step("r2", "retry", "ci");
  assert.match(await box.deploy("r2", "aaaa"), /a person must approve/);
  assert.equal(await box.findings(), "");
});

Deno.test("a pin whose tool differs in case from the agent's is refused", async () => {
  await using box = await fieldsBox();
  box.file("case.json", { agents: { other: { ...CODER, tools: ["Deploy"] } } });
  assert.match(
    (await box.run("gate apply case.json")).stderr,
    /workflow 'release' names 'deploy', but agent 'other' holds 'Deploy'/,
  );
});

Deno.test("audit finds a call that another child of the pin's agent vouched for", async () => {
  const child = { parent: "coder", idle: "none" };
  await using box = await fieldsBox(release(), { agents: { coder: CODER, ci: child, deployer: child } });
  await box.ready("r1", "aaaa");
  assert.match(await box.deploy("r1", "aaaa", { agentId: "deployer" }), /^gate:vouch/);
  const { run_heads, runs } = (await Array.fromAsync(recordsOf(box.gate.reports.evidence()))).at(-1).payload;
  const allow = { agent_id: "deployer", tool: "deploy", outcome: "allow", code: "ok", run_heads, runs };
  await box.gate.control((ledger) => ledger.record("decision", allow));
  assert.match((await box.run("audit")).stdout, /nobody else has vouched for the field 'digest'/);
});

Deno.test("an approval of repeats ends when the same policy file pins another key", async () => {
  await using box = await fieldsBox(release({ by: ["ci", "qa"], rules: [{ id: "ask", review: true }] }));
  await box.ready("r1", "aaaa");
  await box.deploy("r1", "aaaa");
  const [{ id }] = await Array.fromAsync(box.gate.reports.rows("review"));
  await box.ok(`gate approve ${id} --for 1h`);
  assert.equal(await box.deploy("r1", "aaaa"), "allow");
  await box.ok("keys init qa");
  assert.match(await box.ok("gate apply policy.json"), /trusts qa/);
  assert.match(await box.deploy("r1", "aaaa"), /a person must approve/);
});

Deno.test("audit --json says what was checked, as the text does", async () => {
  await using box = await deployedBox();
  assert.match(JSON.parse(await box.ok("audit --json")).summaries.join(), /1 call under a state's rules/);
});
