import assert from "node:assert/strict";
import { readUntil } from "../gate/sidecar.ts";
import { hookBox } from "../hooks/hook_box.ts";
import { joinBox } from "../join/join_box.ts";
import { policyBox } from "../policy/policy_box.ts";
import { eventually, sandbox } from "../sandbox.ts";
import { queryStore } from "../test_store.ts";

const jsonLines = (text) => text.trim().split("\n").map((line) => JSON.parse(line));

Deno.test("log --run shows a run's steps, approvals, calls and outcomes in order, and nothing else", async () => {
  await using box = await joinBox();
  await box.ask("read", { agentId: "bystander" });
  await box.toApproved();
  const { callId } = await box.gate.admit({ agentId: "coder/sub", tool: "deploy", tracked: true, key: "k" });
  await box.gate.reportOutcome(callId, "error");
  await box.ok("bundle b");
  for (const from of ["", " --bundle b"]) {
    const actions = jsonLines(await box.ok(`log --run r1 --json${from}`)).map(({ action }) => action);
    assert.deepEqual(actions, [
      "started",
      "bound",
      "step",
      "asked",
      "approved",
      "cleared",
      "step",
      "allowed",
      "failed",
    ]);
  }
  assert.match(await box.ok("log --agent reviewer"), /^[^\n]* reviewer step +review: draft → reviewed \(run r1\)\n$/);
  assert.match(await box.ok("log --last 3"), /^.* step +approve: .*\n.* allowed +deploy .*\n.* failed +deploy\n$/);
});

Deno.test("log prints local time, and one line for an event whatever its text", async () => {
  await using box = await policyBox({ a: { tools: ["*"], journal: "1d" } });
  await (await box.serve()).call("Bash", { command: "one\ntwo\x1b[2J\u202e\r" });
  const [{ ts }] = jsonLines(await box.ok("log --tool Bash --json"));
  const inTokyo = new Date((ts + 9 * 3600) * 1000).toISOString().slice(0, 19).replace("T", " ");
  const line = await box.ok("log --tool Bash", { env: { TZ: "Asia/Tokyo" } });
  assert.equal(line.replace(/#\d+ +/, ""), `${inTokyo} a allowed  Bash: one↵two\\u001b[2J\\u202e\\u000d\n`);
});

Deno.test("log --follow prints the last events, then new ones", async () => {
  await using box = await policyBox({ a: { tools: ["read"] } });
  const { call } = await box.serve();
  await call("old");
  const [start, whole] = box.spawn(["log", "--follow", "--denied"]).stdout.tee();
  await readUntil(start, /old/);
  for (const tool of ["read", "new"]) await call(tool);
  assert.match((await readUntil(whole, /new.*\n/)).input, /^.*denied +old.*\n.*denied +new.*\n$/);
});

Deno.test("no reading command creates a store", async () => {
  await using box = sandbox();
  const policy = box.file("p.json", { agents: { a: {} } });
  const answering = ["status", "pending", "show", "pins", "credential list", `apply ${policy} --dry-run`];
  for (const verb of answering) await box.ok(`gate ${verb}`);
  await box.run("gate check --agent a --tool read");
  for (const verb of ["log", "gate calls", "gate watch", "gate export --agent a", "gate incident --agent a"]) {
    const { code, stderr } = await box.run(verb);
    assert.deepEqual([code, /there is no store/.test(stderr)], [1, true], verb);
  }
  assert.deepEqual([...Deno.readDirSync(box.dir)].map(({ name }) => name).sort(), ["bin", "p.json"]);
  if (box.env.HEDDLE_STORE) assert.equal(queryStore(box.env.HEDDLE_STORE, "SELECT to_regclass('format')"), "");
});

Deno.test("--agent includes descendants, and a mistyped one is refused", async () => {
  await using box = await policyBox({ a: { tools: ["*"], irreversible: ["pay"] }, kid: { parent: "a" } });
  const { call } = await box.serve();
  for (const tool of ["read", "pay"]) await call(tool, {}, { agent_id: "kid" });
  for (const verb of ["calls", "pending"]) assert.equal((await box.json(verb, "--agent", "a"))[0].agent_id, "kid");
  assert.ok(await readUntil(box.spawn(["gate", "watch", "--agent", "a", "--after", "0"]).stdout, /kid allowed +read/));
  for (const verb of ["log", "gate calls", "gate export"]) {
    assert.match((await box.run(`${verb} --agent kit`)).stderr, /there is no agent 'kit'/);
  }
});

Deno.test("export and incident name a denial's rule, except under DeadBolt's name", async () => {
  await using box = await policyBox({ a: { tools: ["*"], rules: [{ id: "never", deny: "true" }] } });
  await box.run("gate exec --agent a --tool x -- true");
  for (const verb of ["export", "incident"]) {
    assert.match(await box.gate(verb, "--agent", "a"), /"rule":"never"/);
    assert.doesNotMatch(await box.ok(`${verb} --agent a`, { as: "deadbolt" }), /"rule"/);
  }
});

Deno.test("status lists live conversations with their projects, newest first", async () => {
  await using box = await hookBox();
  for (const session_id of ["b", "ended", "a", "b"]) await box.allowed("ls", { session_id });
  await box.gate("kill", "--agent", "a/ended");
  const listed = (text) =>
    [...text.matchAll(/^\d{4}-\S+ \S+ +(\w+) +(\S+) +\/\S+$/gm)].map(([, state, id]) => `${id} ${state}`);
  const shown = await box.gate("status");
  assert.deepEqual(listed(shown), ["a/b active", "a/a active"]);
  assert.match(shown, /^1 ended or silent conversation is hidden/m);
  assert.deepEqual(listed(await box.gate("status", "--all")), ["a/b active", "a/a active", "a/ended killed"]);
  assert.match(await box.ok("status", { as: "deadbolt" }), /agent=a\/ended state=killed/);
});

Deno.test("--agent finds a conversation that has been archived and removed", async () => {
  await using box = await hookBox({ tools: ["*"], journal: "30d" });
  await box.allowed("echo archived", { session_id: "old" });
  await box.gate("pause", "--agent", "a");
  await box.gate("resume", "--agent", "a");
  await eventually(async () => {
    await box.gate("archive", "--before", "1s");
    return !(await box.gate("status", "--all")).includes("a/old");
  });
  assert.match(await box.ok("log --agent a --grep archived"), /a\/old allowed +Bash: echo archived/);
  assert.equal((await box.json("calls", "--agent", "a"))[0].agent_id, "a/old");
  await box.ok("audit");
});
