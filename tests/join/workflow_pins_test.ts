// `workflows` in a policy file: what `apply` pins, trying it out, and the ways in.
import assert from "node:assert/strict";
import { openGate } from "../../app/open_gate.ts";
import { defineWorkflow } from "../../shuttle/definition/define_workflow.ts";
import { initKey } from "../../shuttle/keys/manage_keys.ts";
import { advanceRun, startRun } from "../../shuttle/runs/move_run.ts";
import { startSidecar } from "../gate/sidecar.ts";
import { fileLogTest } from "../shuttle/fixtures.ts";
import { CODER, fieldsBox, release } from "./fields_box.ts";

Deno.test("a new version counts only once it is applied, and apply says so first", async () => {
  await using box = await fieldsBox();
  await box.ready("old", "aaaa");
  await defineWorkflow(box.shuttle, { value: release({ rules: [] }) });
  await box.ready("new", "aaaa");
  assert.match(await box.ok("gate apply policy.json --dry-run"), /workflow release: definition sha256:\w+ -> sha256:/);
  assert.match(await box.deploy("new", "evil"), /follows another version/);
  await box.ok("gate apply policy.json");
  assert.equal(await box.deploy("new", "evil"), "allow");
  assert.match(await box.deploy("old", "aaaa"), /follows another version/);
  assert.match(await box.ok("gate apply policy.json"), /agent coder: unchanged/);
});

Deno.test("a key counts only once it is pinned", async () => {
  await using box = await fieldsBox(release({ by: ["ci*"] }));
  const { key } = await initKey(box.shuttle, "ci2");
  await box.ready("r1", "aaaa", "ci2");
  assert.match(await box.deploy("r1", "aaaa"), /^gate:binding: .*step 'test' is signed for 'ci2' with a key/);
  assert.match(await box.ok("gate apply policy.json"), new RegExp(`workflow release: trusts ci2 ${key}`));
  assert.equal(await box.deploy("r1", "aaaa"), "allow");
});

Deno.test("runs on both sides of a key's rotation count, before and after the next apply", async () => {
  await using box = await fieldsBox();
  for (const run of ["a", "b"]) await box.ready(run, "aaaa");
  await box.ok("keys rotate ci");
  for (const run of ["c", "d"]) {
    await box.start(run);
    await box.step(run, "submit", "coder", { digest: "aaaa" });
    await box.ok(`advance ${run} --step test --agent ci --data {"digest":"aaaa"}`);
  }
  for (const run of ["a", "c"]) assert.equal(await box.deploy(run, "aaaa"), "allow");
  await box.ok("gate apply policy.json");
  for (const run of ["b", "d"]) assert.equal(await box.deploy(run, "aaaa"), "allow");
});

fileLogTest("a run that was started under another gate grants nothing", async () => {
  await using box = await fieldsBox();
  const env = (name) => ({ ...box.env, HEDDLE_STORE: undefined, DEADBOLT_DB: `${box.dir}/other/gate.db` })[name];
  await (await openGate({ eventsPath: `${box.dir}/other/events.jsonl` }, { env })).close();
  const elsewhere = box.open({
    env: (name) => name === "DEADBOLT_EVENTS" ? `${box.dir}/other/events.jsonl` : env(name),
  });
  await startRun(elsewhere, { workflow: "release", run: "r1", agent: "coder" });
  await advanceRun(elsewhere, { run: "r1", step: "submit", agent: "coder", data: { digest: "aaaa" } });
  await advanceRun(elsewhere, { run: "r1", step: "test", agent: "ci", data: { digest: "aaaa" } });
  assert.match(await box.deploy("r1", "aaaa"), /started under another gate/);
});

Deno.test("apply refuses an entry that could not work, at its place", async () => {
  await using box = await fieldsBox();
  const [entry] = CODER.workflows;
  const refusals = [
    [{ workflows: [{ ...entry, name: "relase" }] }, /bad.json:1:\d+: unknown workflow 'relase'/],
    [{ workflows: [{ ...entry, tools: ["deplyo"] }] }, /no state of workflow 'release' grants 'deplyo'.*deploy/],
    [{ workflows: [{ ...entry, run: "release" }] }, /'run' is not valid CEL.*args.release/],
    [{ workflows: [entry, { ...entry, tools: ["dep*"] }] }, /overlaps the tools of workflow 'release'/],
    [{ rules: [{ id: "r", require: "args.digest == run.digest" }] }, /only the rules of a workflow's state/],
  ];
  await Promise.all(refusals.map(async ([coder, why], at) => {
    const { stderr } = await box.run(["gate", "apply", box.file(`${at}bad.json`, { agents: { coder } })]);
    assert.match(stderr, why);
  }));
});

Deno.test("gate check takes a supposed state and fields", async () => {
  await using box = await fieldsBox();
  const check = (flags) =>
    box.run(`gate check --agent coder --tool deploy --args {"release":"x","digest":"aa"} ${flags}`);
  assert.equal((await check(`--state ready --fields {"digest":"aa"}`)).stdout, "allow\n");
  assert.match((await check(`--state ready --fields {"digest":"bb"}`)).stdout, /by that-build/);
  assert.match((await check("--state built")).stdout, /it is in 'built'/);
  assert.match((await check("--state redy")).stdout, /has no state 'redy'.*ready/);
});

Deno.test("a policy's tests take a run, and a definition that is not yet defined", async () => {
  await using box = await fieldsBox();
  const run = { state: "ready", fields: { digest: "aa" } };
  const test = { agent: "coder", tool: "deploy", args: { release: "x", digest: "bb" }, run, expect: "allow" };
  box.file("tested.json", { agents: { coder: CODER }, tests: [test] });
  assert.match((await box.run("gate test tested.json")).stdout, /got deny purpose_exceeded by that-build/);
  await box.ok(["gate", "test", "tested.json", "--workflows", box.file("draft.json", release({ rules: [] }))]);
});

Deno.test("a hook's call is held to its run", async () => {
  await using box = await fieldsBox();
  await box.ready("r1", "aaaa");
  const hook = async (digest) => {
    const event = { hook_event_name: "PreToolUse", session_id: "s", cwd: box.dir, tool_name: "deploy" };
    const input = JSON.stringify({ ...event, tool_input: { release: "r1", digest } });
    const { stdout, stderr } = await box.run("gate hook --host claude-code --agent coder", { input });
    return stdout + stderr;
  };
  assert.match(await hook("bbbb"), /requires args.digest == run.digest/);
  assert.doesNotMatch(await hook("aaaa"), /den(y|ied)/i);
  assert.match(await hook("aaaa"), /has used the one call/);
});

Deno.test("an agent with only a credential starts, lists and reads its runs", async () => {
  await using box = await fieldsBox();
  await box.ok("gate credential issue --agent coder --id c1 --ttl-secs 600 --out secret");
  await startRun(box.shuttle, { workflow: "release", run: "theirs", agent: "other" });
  const { address } = await startSidecar(box);
  const secret = Deno.readTextFileSync(`${box.dir}/secret`);
  const env = { HOME: `${box.dir}/away`, HEDDLE_ADMISSION_TOKEN: secret, HEDDLE_SOCK: address };
  assert.match(
    await box.ok("start release r1 --agent coder", { env }),
    /^started run 'r1' of 'release' in state 'draft'/,
  );
  await box.step("r1", "submit", "coder", { digest: "aaaa" });
  assert.equal(await box.ok("status", { env }), "r1\trelease\tbuilt\topen\n");
  assert.equal(await box.ok("history r1", { env }), await box.ok("history r1"));
});

Deno.test("the sidecar's pages of runs and of records leave nothing out", async () => {
  await using box = await fieldsBox();
  const ids = ["a", "b", "c", "d", "e", "f"];
  for (const id of ids) await box.start(id);
  for (const id of ids) await box.step(id, "submit", "coder", { digest: "x".repeat(60_000), log: "y".repeat(300_000) });
  await box.step("a", "test", "ci", { digest: "x".repeat(60_000) });
  const sidecar = await startSidecar(box);
  const page = async (path, query) => (await sidecar.post(path, query)).body;
  const first = await page("/runs/list", {});
  const second = await page("/runs/list", { after: first.next });
  assert.deepEqual([...first.items, ...second.items].map(({ run }) => run), ids);
  assert.deepEqual([first.next, second.next], ["e", undefined]);
  const early = await page("/runs/history", { run: "a" });
  const late = await page("/runs/history", { run: "a", after: early.next });
  assert.deepEqual([early, late].map(({ items }) => items.map(({ record }) => record.step)), [[undefined, "submit"], [
    "test",
  ]]);
});
