// `sets` and `confirms`, in `define`, `advance`, the validator and the reports.
import assert from "node:assert/strict";
import { defineWorkflow } from "../../shuttle/definition/define_workflow.ts";
import { signingKey } from "../../shuttle/keys/signing_key.ts";
import { nextPlace } from "../../shuttle/model/run.ts";
import { sealRecord, signUpstream } from "../../shuttle/model/seal_record.ts";
import { advanceRun } from "../../shuttle/runs/move_run.ts";
import { readRun } from "../../shuttle/runs/read_run.ts";
import { release, THAT_BUILD } from "../join/fields_box.ts";
import { workflowBox } from "./fixtures.ts";

const BUILD = {
  name: "build",
  initial: "new",
  terminal: ["tested"],
  transitions: [
    { step: "submit", from: "new", to: "built", sets: ["digest"] },
    { step: "note", from: "built", to: "built" },
    { step: "attach", from: "built", to: "built", sets: "notes" },
    { step: "test", from: "built", to: "tested", confirms: ["digest"] },
  ],
};

/** The run `r` has been built as `aaaa`. */
async function builtBox() {
  const box = await workflowBox(BUILD);
  await box.play("build", "r");
  box.step = (step, data) => advanceRun(box.shuttle, { run: "r", step, agent: "alice", data });
  await box.step("submit", { digest: "aaaa", other: 1 });
  return box;
}

Deno.test("only a step that sets a field changes it", async () => {
  await using box = await builtBox();
  assert.deepEqual((await box.step("note", { digest: "bbbb" })).run.fields, { digest: "aaaa" });
});

Deno.test("a step is refused data that does not set or confirm its fields", async () => {
  await using box = await builtBox();
  for (const data of [undefined, {}, { notes: null }, ["notes"]]) {
    await assert.rejects(box.step("attach", data), /step 'attach' sets 'notes', so its data must have that field/);
  }
  await assert.rejects(box.step("attach", { notes: 2 ** 53 }), /too large to compare exactly/);
  await assert.rejects(box.step("test", { digest: "bbbb" }), /confirms 'digest' as "bbbb", but it is "aaaa"/);
  assert.equal((await box.step("test", { digest: "aaaa" })).terminal, true);
});

Deno.test("a run's fields are refused past 64 KiB, by name", async () => {
  await using box = await builtBox();
  const room = 65_536 - JSON.stringify({ digest: "aaaa", notes: "" }).length;
  await box.step("attach", { notes: "x".repeat(room) });
  await assert.rejects(box.step("attach", { notes: `é${"x".repeat(room - 1)}` }), /field 'notes' .* 65537 bytes/);
});

Deno.test("audit and verify refuse a well-signed step that confirms another value", async () => {
  await using box = await builtBox();
  const run = await readRun(box.shuttle, "r");
  const record = { type: "transition", run: "r", definition: "build", window: run.window, at: run.lastAt };
  Object.assign(record, { step: "test", from: "built", to: "tested", agent: "alice", data: { digest: "bbbb" } });
  const key = await signingKey(box.shuttle, "alice");
  await signUpstream(record, key, box.shuttle.settings.namespace);
  await sealRecord(record, key, nextPlace(run)).signed;
  box.append(record);
  box.env.QUIPU_SERVER = "embedded";
  await box.ok(["keys", "register", box.file("alice.ttl", await box.ok("keys init alice"))]);
  await box.ok("export");
  for (const line of ["audit", "verify r"]) {
    const { code, stdout, stderr } = await box.run(line);
    assert.notEqual(code, 0);
    assert.match(stdout + stderr, /confirms 'digest' as "bbbb"/);
  }
});

Deno.test("status, history and the diagram show the fields", async () => {
  await using box = await builtBox();
  assert.match(await box.ok("status r"), /\n {2}digest="aaaa"\n$/);
  assert.deepEqual(JSON.parse(await box.ok("status --json"))[0].fields, { digest: "aaaa" });
  assert.match(await box.ok("history r"), /\nfields: digest="aaaa"\n$/);
  assert.match(await box.ok("diagram build --run r"), /submit \(sets digest\).*note right of s1: digest.*aaaa/s);
});

Deno.test("a query can ask the graph for fields", async () => {
  await using box = await builtBox();
  await box.step("test", { digest: "aaaa" });
  box.env.QUIPU_SERVER = "embedded";
  await box.ok(["keys", "register", box.file("alice.ttl", await box.ok("keys init alice"))]);
  await box.ok("export");
  await box.ok("verify r");
  const rows = await box.ok(["query", "--file", `${import.meta.dirname}/../../examples/queries/run_fields.rq`]);
  assert.match(rows, /digest.*aaaa.*\bsets\b.*alice\n.*digest.*aaaa.*confirms.*alice/);
});

const withStep = (step) => release({ more: [step] });
const withRule = (rule) => release({ rules: [{ id: "r", ...rule }] });
const REFUSED = {
  "a way round the check": [
    withStep({ step: "skip", from: "built", to: "held" }),
    /reads run.digest, which nobody has vouched for on the path draft -\[submit\]-> built -\[skip\]-> held -\[resume\]-> ready/,
  ],
  "a field changed after its check": [
    withStep({ step: "amend", from: "ready", to: "ready", sets: ["digest"] }),
    /-\[test\]-> ready -\[amend\]-> ready\. After/,
  ],
  "a signer who does not confirm the field": [
    withStep({ step: "nod", from: "built", to: "ready", by: ["boss"] }),
    /nobody has vouched for on the path .* -\[nod\]-> ready/,
  ],
  "a confirmation that only has not_by": [
    withStep({ step: "nod", from: "built", to: "ready", not_by: ["submit"], confirms: ["digest"] }),
    /nobody has vouched/,
  ],
  "an approval before the field is set": [
    withStep({ step: "early", from: "draft", to: "ready", approval: true }),
    /has no value on the path draft -\[early\]-> ready/,
  ],
  "a limit that anyone can reach": [
    release({ rules: [{ id: "r", limit: { calls: 1 } }], more: [{ step: "skip", from: "draft", to: "ready" }] }),
    /anyone can start another run and take the path draft -\[skip\]-> ready/,
  ],
  "a field read inside a macro": [withRule({ require: "args.all(k, run['digst'] == k)" }), /no step sets.*digest/],
  "a field chosen by the call": [withRule({ require: "run[args.key] == 1" }), /must name each field/],
  "a rule over a tool that the state lacks": [withRule({ ...THAT_BUILD, tools: ["deplyo"] }), /state lacks.*deploy/],
  "a misspelled key of a rule": [withRule({ requires: "true" }), /'requires' is not a known key/],
  "rules that are no list": [release({ rules: THAT_BUILD }), /'rules' must be a list/],
  "a field that nothing sets": [withStep({ step: "x", from: "held", to: "done", confirms: ["dgest"] }), /no step sets/],
  "a field's bad name": [withStep({ step: "x", from: "held", to: "done", sets: ["__proto__"] }), /a field's name is/],
  "fields on a timed step": [withStep({ step: "x", from: "held", to: "done", sets: ["a"], after: "1h" }), /no data/],
};

Deno.test("define refuses", async (t) => {
  await using box = await workflowBox();
  for (const [what, [value, why]] of Object.entries(REFUSED)) {
    await t.step(what, () => assert.rejects(defineWorkflow(box.shuttle, { value }), why));
  }
  await t.step("with --check too, at the rule's place", async () => {
    const { stderr } = await box.run(["define", "--check", box.file("w.json", REFUSED["a way round the check"][0])]);
    assert.match(stderr, /w.json:1:\d+: definition 'release': rule 'that-build'/);
  });
});
