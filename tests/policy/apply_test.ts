import assert from "node:assert/strict";
import { ROOT } from "../sandbox.ts";
import { policyBox } from "./policy_box.ts";

const SMALL = { id: "small", tools: ["pay"], require: "args.n <= 10", reason: "Split the payment" };

async function check(box, agent, tool, ...more) {
  const { code, stdout } = await box.run(["gate", "check", "--agent", agent, "--tool", tool, "--json", ...more]);
  const verdict = JSON.parse(stdout);
  assert.equal(code, verdict.decision === "allow" ? 0 : 1);
  return `${verdict.code} ${verdict.rule}`;
}

Deno.test("init writes a starter that passes its own tests, in any directory, and replaces nothing", async () => {
  await using box = await policyBox();
  const cwd = `${box.dir}/it's "a" \\ é`;
  Deno.mkdirSync(cwd);
  await box.ok("gate init", { cwd });
  assert.equal(await box.ok("gate test heddle-policy.jsonc", { cwd }), "3 passed, 0 failed\n");
  assert.throws(() => Deno.statSync(`${box.dir}/.deadbolt`), Deno.errors.NotFound);
  assert.match((await box.run("gate init", { cwd })).stderr, /exists already/);
  assert.match(await box.ok("gate apply heddle-policy.jsonc", { cwd }), /write_file +ask-first, pace, stay-inside\n/);
  const read = (path) => check(box, "coder", "read_text_file", "--args", JSON.stringify({ path }), "--cwd", cwd);
  assert.deepEqual(await Promise.all(["x", "../x", ".env"].map(read)), [
    "ok gate:tools",
    "purpose_exceeded stay-inside",
    "purpose_exceeded no-secrets",
  ]);
});

Deno.test("a second starter neither opens the first one's agent nor takes anything from it", async () => {
  const coder = { tools: ["pay"], spend_cap: 2.5, rules: [SMALL, { id: "pace", limit: { calls: 9, per: "1h" } }] };
  await using box = await policyBox({ coder, helper: { parent: "coder" } }, { notify: ["/bin/true", "it's\u200b"] });
  const before = await box.json("show");
  assert.match((await box.run("gate init --host claude-code")).stderr, /'coder' has a policy already.*--agent NAME/);
  await box.ok("gate init --host claude-code --agent dev");
  await box.gate("apply", "heddle-policy.jsonc");
  const { agents: { dev, ...agents }, ...rest } = await box.json("show");
  assert.deepEqual({ agents, ...rest }, before);
  assert.deepEqual(dev.tools, ["*"]);
  await box.ok("gate init afresh.jsonc --agent coder");
  assert.match(await box.gate("apply", "afresh.jsonc"), /^agent coder: changed$.*^agent dev: unchanged$/ms);
});

Deno.test("a starter written in the home directory keeps the agent from the gate's state and from keys", async () => {
  await using box = await policyBox();
  await box.gate("init");
  await box.gate("apply", "heddle-policy.jsonc");
  for (const name of [".deadbolt/deadbolt.db", ".config/shuttle/keys/a.key", ".ssh/id_ed25519"]) {
    const args = JSON.stringify({ path: `${box.dir}/${name}` });
    assert.equal(await check(box, "coder", "read_text_file", "--args", args), "purpose_exceeded no-keys");
  }
});

Deno.test("the example in the manual passes its tests", async () => {
  await using box = await policyBox();
  const [, example] = /```jsonc\n(.*?)```/s.exec(Deno.readTextFileSync(`${ROOT}/docs/policy.md`));
  assert.equal(await box.gate("test", box.file("p.jsonc", example)), "3 passed, 0 failed\n");
  assert.deepEqual((await box.json("schema")).required, ["agents"]);
});

Deno.test("apply stores nothing on a mistake, a failing test, a wrong parent or a dry run", async () => {
  await using box = await policyBox({ a: { tools: ["pay"], rules: [SMALL] }, b: {} });
  const before = [await box.json("show"), box.evidence()];
  const refused = async (file, message) => {
    const { code, stderr } = await box.run(["gate", "apply", file]);
    assert.equal(code, 1);
    assert.match(stderr, message);
  };
  await refused(box.file("p.jsonc", '{"agents": {"a": {\n  "tols": ["*"]}}}'), /p\.jsonc:2:3: .*did you mean 'tools'/);
  const tests = [{ agent: "a", tool: "pay", expect: "deny" }];
  await refused(box.write({ a: { tools: ["*"] } }, { tests }), /:1:\d+: a calling pay: expected deny, got allow/);
  assert.equal((await box.run("gate test policy.jsonc")).code, 1);
  await refused(box.write({ a: { tools: ["*"] }, b: { parent: "a" } }), /agent 'b' exists as a root/);

  const rules = [{ id: "all", deny: "false" }, { id: "files", tools: ["*_file", "pya"], deny: "false" }];
  const dry = await box.run(["gate", "apply", "--dry-run", box.write({ a: { tools: ["pay", "read_*"], rules } })]);
  assert.deepEqual(dry.stdout.split("\n").slice(0, 10), [
    "agent a: changed",
    '  tools: ["pay"] -> ["pay","read_*"]',
    "  rule all: added",
    "  rule files: added",
    "  rule small: removed",
    "  tools, and the rules that cover each:",
    "    pay     all",
    "    read_*  all",
    "    *_file  all, files",
    "agent b: removed",
  ]);
  assert.match(dry.stderr, /rule files names 'pya', which agent 'a' is not granted/);
  assert.deepEqual([await box.json("show"), box.evidence()], before);
});

Deno.test("a BOM, CRLF, comments, trailing commas, the rules' order and show's own output change nothing", async () => {
  const rules = [SMALL, { id: "rate", limit: { calls: 5, per: "1h" } }];
  await using box = await policyBox({ a: { tools: ["pay"], spend_cap: 0.1, rules } });
  const before = box.evidence();
  const text = JSON.stringify(
    { agents: { a: { rules: rules.toReversed(), spend_cap: 0.1, tools: ["pay"], idle: "none" } } },
    null,
    2,
  );
  const saved = `\ufeff// ours\n${text.replace(/\n *[\]}]/g, ",$&")}`.replaceAll("\n", "\r\n");
  for (const content of [saved, await box.gate("show", "--json")]) {
    assert.match(await box.gate("apply", box.file("again.jsonc", content)), /^agent a: unchanged/);
  }
  assert.deepEqual(box.evidence(), before);
  assert.match(await box.gate("show"), /rule small on pay: require args\.n <= 10 \(Split the payment\)/);
});

Deno.test("apply unsets what left the file, empties an agent that left it, and revives nobody", async () => {
  const limited = { tools: ["pay"], dest: ["example.com"], spend_cap: 0, irreversible: ["pay"], rules: [SMALL] };
  await using box = await policyBox({ kid: { parent: "a", tools: [] }, a: limited, gone: { tools: ["*"] }, dead: {} });
  await box.gate("kill", "--agent", "dead");
  const output = await box.apply({
    a: { tools: ["pay"] },
    kid: { parent: "a" },
    dead: { tools: ["*"] },
    late: { parent: "dead" },
  });
  assert.match(output, /agent dead: skipped; .*killed/);
  assert.deepEqual(await Promise.all(["a", "kid", "gone", "dead", "late"].map((agent) => check(box, agent, "pay"))), [
    "ok gate:tools",
    "ok gate:tools",
    "purpose_exceeded gate:tools",
    "killed gate:lease",
    "no_lease gate:lease",
  ]);
});

Deno.test("check spends nothing, opens no review and records nothing", async () => {
  const rules = [{ id: "price", cost: "1", limit: { calls: 1, per: "1h" } }, {
    id: "ask",
    tools: ["wire"],
    review: "true",
  }];
  await using box = await policyBox({ a: { tools: ["*"], spend_cap: 1, rules } });
  const before = box.evidence();
  for (const _ of [1, 2]) assert.equal(await check(box, "a", "pay"), "ok gate:tools");
  assert.equal(await check(box, "a", "wire", "--args", "{}"), "needs_human ask");
  assert.equal((await box.run("gate check --agent a --tool pay --args [1]")).code, 2);
  assert.deepEqual([await box.json("pending"), box.evidence()], [[], before]);
});

Deno.test("show spells out a setting that is an object", async () => {
  await using box = await policyBox({ a: { tools: ["pay"], journal: { keep: "1d", mask: ["iban"] } } });
  assert.match(await box.gate("show"), /journal: \{"keep":"1d","mask":\["iban"\]\}/);
});
