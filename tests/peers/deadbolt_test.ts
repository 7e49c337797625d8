// Against DeadBolt itself (`cargo install n11-deadbolt`) and its client (`pip install n11-deadbolt-client`), on PATH.
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { exchange, parseReply, readUntil, requestText, startSidecar, TOKEN } from "../gate/sidecar.ts";
import { eventually, sandbox } from "../sandbox.ts";

const LONG_IDLE = ["--lease-ttl-secs", "86400"];
const FAR = "4000000000";

async function execute(program, args, { dir, env }) {
  const { code, stdout, stderr } = await new Deno.Command(program, { args, cwd: dir, env, clearEnv: true }).output();
  return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
}

/** One of the two programs, with its own state and its own sidecar. */
async function side(box, program) {
  const env = { ...box.env, DEADBOLT_TOKEN: TOKEN, HEDDLE_DEFAULT_TOOLS: "*" };
  const socket = `${box.dir}/gate.sock`;
  const args = ["serve", "--bind", socket, ...LONG_IDLE];
  const child = new Deno.Command(program, { args, env, clearEnv: true, stdout: "piped" }).spawn();
  await readUntil(child.stdout, /serve/);
  await eventually(() => [...Deno.readDirSync(box.dir)].some(({ name }) => name === "gate.sock"));
  return {
    dir: box.dir,
    cli: (line) => execute(program, [...LONG_IDLE, ...line.split(" ")], { dir: box.dir, env }),
    async post(path, body, secret = `X-Deadbolt-Token: ${TOKEN}`) {
      const request = requestText("POST", path, { body: JSON.stringify(body), headers: [secret] });
      const { status, text } = parseReply(await exchange(socket, request));
      return { status, text };
    },
    stop: () => child[Symbol.asyncDispose](),
    [Symbol.asyncDispose]: () => child[Symbol.asyncDispose](),
  };
}

/** Times and hashes are all that may differ. */
const settled = (result) => JSON.stringify(result).replace(/\b1\d{9}\b/g, "TIME").replace(/sha256:\w+/g, "HASH");

const agent = fc.constantFrom("a", "a", "b", "b", "c", "d");
const tool = fc.constantFrom("x", "y", "z");
const some = (items) => fc.subarray(items, { minLength: 1 }).map(String);
const cli = (make, ...parts) => fc.tuple(...parts).map((values) => (one, n) => one.cli(make(...values.map(n))));
const post = (path, body) =>
  fc.record(body).map((fields) => (one, n) =>
    one.post(path, Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, n(value)])))
  );
const dest = fc.constantFrom(undefined, "one.test", "ONE.test", "two.test");
const expiresAt = Math.floor(Date.now() / 1000) + 3000;
const action = fc.record({ agent_id: agent, tool, nonce: fc.constantFrom("n1", "n2") })
  .map((fields) => (n) => ({
    version: 1,
    ...fields,
    agent_id: n(fields.agent_id),
    dest: "one.test",
    arguments: { b: 1, a: [] },
    expires_at: expiresAt,
  }));

const OPERATIONS = [
  [14, post("/admit", { agent_id: agent, tool, dest })],
  [4, post("/admit-mcp", { agent_id: agent, tool, dest })],
  [2, post("/spend", { agent_id: agent, usd: fc.constantFrom(0, 0.25, 1, -1) })],
  [4, action.map((make) => (one, n) => one.post("/admit-action", make(n)))],
  [
    2,
    action.map((make) => async (one, n) => {
      Deno.writeTextFileSync(`${one.dir}/action.json`, JSON.stringify(make(n)));
      const shown = await one.cli("action inspect --file action.json");
      const fingerprint = /sha256:\w+/.exec(shown.stdout)[0];
      const approved = await one.cli(`action approve --file action.json --fingerprint ${fingerprint}`);
      return [shown, fingerprint.slice(7), approved, await one.post("/admit-action", make(n))];
    }),
  ],
  [1, cli((a) => `ensure --agent ${a} --activity-renewal`, agent)],
  [1, cli((a) => `issue --agent ${a} --hard-deadline-at ${FAR} --activity-renewal`, agent)],
  [1, cli((a) => `supervise --agent ${a}`, agent)],
  [2, cli((a, list) => `policy --agent ${a} --tools ${list}`, agent, some(["x", "y", "z"]))],
  [1, cli((a, list) => `policy --agent ${a} --irreversible ${list}`, agent, some(["x", "y"]))],
  [1, cli((a, list) => `policy --agent ${a} --dest one.test --offline-tools ${list}`, agent, some(["x", "y"]))],
  [1, cli((a, cap) => `policy --agent ${a} --spend-cap ${cap}`, agent, fc.constantFrom(0, 1, 2.5, 9))],
  [2, cli((a, t) => `approve --agent ${a} --tool ${t}`, agent, tool)],
  [1, cli((a, t) => `action require --agent ${a} --tool ${t} --allow-legacy`, agent, tool)],
  [1, cli((a) => `action revoke --agent ${a} --nonce n1`, agent)],
  [1, cli((a, t) => `clip ${t} --agent ${a}`, fc.constantFrom("a", "b"), tool)],
  [1, cli((a) => `pause --agent ${a}`, agent)],
  [3, cli((a) => `resume --agent ${a}`, agent)],
  [1, cli((a) => `status --agent ${a}`, agent)],
];

/** Plays one seeded history on each side, with agent ids of its own, and gives each side's results. */
async function play(sides, round) {
  const operation = fc.oneof(...OPERATIONS.map(([weight, arbitrary]) => ({ weight, arbitrary })));
  const random = await fc.sample(operation, { seed: round, numRuns: 60 });
  const line = (text) => (one, n) => one.cli(text.replace(/\b[abcd]\b/g, n));
  // The lineage is made first: a child of a paused parent is one of the listed differences.
  const history = [
    line(round % 3 ? "ensure --agent a --activity-renewal" : "supervise --agent a"),
    line("register-child --parent a --agent b --swarm-task-id t"),
    line("register-child --parent b --agent c"),
    ...random.slice(0, 52),
    line(`kill --agent ${round % 2 ? "b" : "c"}`),
    ...random.slice(52),
    line("export --agent a --children"),
    line("export --agent b --json false"),
    line("incident --agent a"),
  ];
  const name = (value) => /^[abcd]$/.test(value) ? `${value}${round}` : value;
  const results = sides.map(() => []);
  for (const step of history) for (const [index, one] of sides.entries()) results[index].push(await step(one, name));
  return results;
}

Deno.test("seeded random operations get the same replies, output and evidence from DeadBolt and from us", async () => {
  await using theirBox = sandbox();
  await using ourBox = sandbox();
  await using theirs = await side(theirBox, "deadbolt");
  await using ours = await side(ourBox, ourBox.bin("deadbolt"));
  const seen = new Set();
  for (let round = 1; round <= 30; round++) {
    const [expected, found] = await play([theirs, ours], round);
    for (const [step, result] of expected.entries()) {
      assert.deepEqual(settled(found[step]).split("\\n"), settled(result).split("\\n"));
      if (result.text?.includes("decision")) seen.add(JSON.parse(result.text).code ?? "allow");
    }
  }
  const codes = [
    "allow",
    "killed",
    "needs_human",
    "no_lease",
    "paused",
    "policy_required",
    "purpose_exceeded",
    "spend_cap",
  ];
  assert.deepEqual([...seen].sort(), codes);
});

Deno.test("a store that DeadBolt wrote opens whole, but not under its sidecar, and DeadBolt then refuses it", async () => {
  await using box = sandbox();
  await using theirs = await side(box, "deadbolt");
  for (const round of [1, 2, 3]) await play([theirs], round);
  await theirs.cli("ensure --agent open --activity-renewal");
  await theirs.cli("credential issue --agent open --id k --out k");
  const reports = [
    "status",
    "credential list",
    ...[1, 2, 3].flatMap((n) => [`export --agent a${n} --children`, `incident --agent a${n}`]),
  ];
  const before = await Promise.all(reports.map(theirs.cli));
  assert.match((await box.run("gate status")).stderr, /another process has it open/);
  await theirs.stop();

  for (const [index, report] of reports.entries()) {
    assert.deepEqual(await box.run(report, { as: "deadbolt" }), before[index]);
  }
  await box.ok("audit");
  const sidecar = await startSidecar(box);
  const credential = { "X-Deadbolt-Admission": Deno.readTextFileSync(`${box.dir}/k`) };
  assert.equal((await sidecar.post("/admit", { agent_id: "open", tool: "x" }, credential)).body.decision, "allow");
  assert.equal((await sidecar.post("/admit-mcp", { agent_id: "open", tool: "x" })).body.code, "policy_required");
  assert.equal((await theirs.cli("status")).stderr, "deadbolt:store_unavailable\n");
});

const CLIENT_SCRIPT = `
import json, os, subprocess, sys
import deadbolt_client as gate
from deadbolt_supervisor import SupervisorHeartbeat, run_owned
def operator(*args): return subprocess.run([sys.argv[1], *args], check=True, capture_output=True, text=True).stdout
assert gate.ensure("a/1") == {"ok": True}
assert gate.policy("a/1", tools=["x", "pay"], spend_cap=2) == {"ok": True}
assert gate.dispatch("a/1", "x", lambda: 7) == {"executed": True, "decision": {"decision": "allow"}, "result": 7}
assert gate.dispatch("a/1", "y", lambda: 1 / 0)["decision"]["code"] == "purpose_exceeded"
assert gate.register_child("a/1", "b") == {"live": True}
assert gate.spend("b", 0.5)["spend_usd"] == 0.5
assert gate.status("a/1")["agents"][0]["state"] == "active"
action = gate.prepare_action("a/1", "pay", {"cents": 5, "to": "zoë"})
json.dump(action, open("action.json", "w"))
operator("action", "approve", "--file", "action.json", "--fingerprint", operator("action", "inspect", "--file", "action.json").split()[0][12:])
assert [gate.dispatch_action(action, lambda args: args["cents"]).get("result") for _ in range(2)] == [5, None]
operator("supervise", "--agent", "s")
operator("supervisor", "issue", "--agent", "s", "--id", "sup", "--out", "sup")
with SupervisorHeartbeat("s", open("sup").read(), should_continue=lambda: True) as heartbeat: heartbeat.check()
assert run_owned("b", "x", [sys.executable, "-c", "pass"], admit=gate.admit, status=gate.status)["reason"] == "completed"
operator("kill", "--agent", "a/1")
assert gate.admit("b", "x") == {"decision": "deny", "code": "killed"}
os.environ["DEADBOLT_TOKEN"] = "wrong"
assert gate.admit("b", "x")["code"] == "unauthorized"
`;

Deno.test("DeadBolt's Python client works against our sidecar, on a socket and on TCP", async () => {
  for (const tcp of [false, true]) {
    await using box = sandbox();
    const { address } = await startSidecar(box, tcp ? {} : { bind: `${box.dir}/gate.sock` });
    const env = { ...box.env, DEADBOLT_SOCK: address, DEADBOLT_TOKEN: TOKEN };
    const result = await execute("python3", ["-c", CLIENT_SCRIPT, box.bin("deadbolt")], { dir: box.dir, env });
    assert.deepEqual(result, { code: 0, stdout: "", stderr: "" });
  }
});

Deno.test("our proxy says so when its sidecar is DeadBolt's", async () => {
  await using box = sandbox();
  await using _theirs = await side(box, "deadbolt");
  const input = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "x" } })}\n`;
  const line = `gate mcp-proxy --agent a --serve-sock ${box.dir}/gate.sock -- cat`;
  const { stdout, stderr } = await box.run(line, { input, env: { HEDDLE_TOKEN: TOKEN } });
  assert.match(stdout + stderr, /is DeadBolt's.*heddle gate serve/);
});
