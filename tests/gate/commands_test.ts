import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { sandbox } from "../sandbox.ts";
import { addAgent, startSidecar } from "./sidecar.ts";

const AS_DEADBOLT = { as: "deadbolt" };
const sha256 = (text) => `sha256:${createHash("sha256").update(text).digest("hex")}`;

// Each row: the command line, its stdout with times as N, and the token of its failure.
const TRANSCRIPT = [
  ["status", "deadbolt status none"],
  ["status --agent a", "deadbolt status none", "not_found"],
  [
    "--lease-ttl-secs 900 ensure --agent a",
    "deadbolt ensured a state=active expires_at=N (record present; not a readiness check)",
  ],
  ["register-child --parent a --agent a/b:1 --swarm-task-id t", "agent=a/b:1 parent=a live=true"],
  ["register-child --parent ghost --agent c", "agent=c parent=ghost live=false", "child_inactive"],
  ["issue --agent a --hard-deadline-at 4000000000", "", "bad_request"],
  ["issue --agent d --hard-deadline-at 4000000000", "agent=d hard_deadline_at=N"],
  ["supervise --agent s --lease-ttl-secs=900", "agent=s supervision_root=s hard_deadline_at=-"],
  ["policy --agent a --tools=x,,y --dest= --spend-cap 1.5", "deadbolt policy a"],
  ["policy --agent a --spend-cap -1", "", "bad_request"],
  ["clip x --agent a", "deadbolt clipped a x"],
  ["pause --agent a", "deadbolt paused a"],
  [
    "status --agent a",
    "agent=a state=paused expires_at=N parent=- clips=x swarm_task=- hard_deadline_at=- supervision_root=-",
  ],
  ["resume --agent a --approve y", "deadbolt resumed a approve y"],
  ["approve --agent a --tool y", "deadbolt approve a y"],
  ["action require --agent a --tool y", "deadbolt exact requirement agent=a tool=y required=true"],
  ["approve --agent a --tool y", "", "bad_request"],
  ["credential issue --agent a --id k --out k.secret", "credential=k agent=a expires_at=N"],
  ["credential issue --agent a --id k2 --out k.secret", "", "export_refused:credential_file"],
  ["supervisor issue --agent a --id k3 --out k3.secret", "", "bad_request"],
  ["supervisor issue --agent s --id k --out k3.secret", "", "bad_request"],
  ["supervisor issue --agent s --id k3 --out k3.secret", "supervisor=k3 agent=s expires_at=N"],
  ["supervisor revoke --id k", "", "not_found"],
  ["credential revoke --id k", "deadbolt credential revoked k"],
  ["credential list", "credential=k agent=a expires_at=N revoked_at=N"],
  ["kill --agent a", "deadbolt killed a revoked=2 swarm=1"],
  ["resume --agent a", "", "killed"],
  ["kill --agent a%", "", "not_found"],
  ["export --agent nobody", ""],
  ["incident --agent nobody", "", "not_found"],
];

Deno.test("called as deadbolt, each command prints DeadBolt's line and exits as it does", async () => {
  await using box = sandbox();
  for (const [command, line, token] of TRANSCRIPT) {
    const { code, stdout, stderr } = await box.run(command, AS_DEADBOLT);
    assert.deepEqual(
      { command, code, stdout: stdout.replace(/\d{10}/g, "N"), stderr },
      { command, code: token ? 1 : 0, stdout: line && `${line}\n`, stderr: token ? `deadbolt:${token}\n` : "" },
    );
  }
  assert.match(Deno.readTextFileSync(`${box.dir}/k.secret`), /^dbw1-[0-9a-f]{64}$/);
});

Deno.test("called as heddle, a failure says what to do, and a usage error exits 2", async () => {
  await using box = sandbox();
  assert.match((await box.run("gate pause --agent a")).stderr, /^heddle:not_found: there is no agent 'a'; create it/);
  assert.match((await box.run("kill --agent a")).stderr, /did you mean 'gate kill'/);
  for (const command of ["gate", "gate kil", "gate kill", "gate kill --agent a --agent b", "gate approve --agent a"]) {
    assert.equal((await box.run(command)).code, 2, command);
  }
});

Deno.test("HEDDLE_HOME moves the state, a specific variable wins, and all of it is private under any umask", async () => {
  await using box = sandbox({ HEDDLE_STORE: undefined });
  const env = { ...box.env, HEDDLE_HOME: `${box.dir}/home/deep`, DEADBOLT_EVENTS: "~/log/events.jsonl" };
  const args = ["-c", `umask 000; exec "$0" gate ensure --agent a`, box.bin()];
  assert.ok((await new Deno.Command("sh", { args, env, clearEnv: true }).output()).success);
  const modes = { "home": 0o700, "home/deep/gate": 0o700, "log": 0o700, "log/events.jsonl": 0o600 };
  for (const { name } of Deno.readDirSync(`${box.dir}/home/deep/gate`)) modes[`home/deep/gate/${name}`] = 0o600;
  for (const [path, mode] of Object.entries(modes)) {
    assert.equal(Deno.statSync(`${box.dir}/${path}`).mode & 0o777, mode, path);
  }
});

Deno.test("an exact action is inspected, approved by its fingerprint and admitted once", async () => {
  await using box = sandbox();
  await addAgent(box, "a");
  const expires_at = Math.floor(Date.now() / 1000) + 600;
  const action = {
    version: 1,
    agent_id: "a",
    tool: "pay",
    dest: null,
    arguments: { to: "x\u202e" },
    nonce: "n",
    expires_at,
  };
  box.file("action.json", `\ufeff${JSON.stringify(action, null, 1).replaceAll("\n", "\r\n")}`);
  const shown = await box.ok("gate action inspect --file action.json");
  const [, fingerprint, json] = /^fingerprint=(.*?)\n(.*)$/s.exec(shown);
  assert.deepEqual(JSON.parse(json), action);
  assert.ok(!json.includes("\u202e"), "a direction character reached the terminal");
  assert.match(
    (await box.run("gate action approve --file action.json --fingerprint sha256:0")).stderr,
    /fingerprint_mismatch/,
  );
  await box.ok(`gate action approve --file action.json --fingerprint ${fingerprint}`);

  const sidecar = await startSidecar(box);
  assert.equal((await sidecar.post("/admit-action", { ...action, extra: 1 })).status, 400);
  assert.equal((await sidecar.post("/admit-action", action)).text, '{"decision":"allow"}');
  assert.equal((await sidecar.post("/admit-mcp-action", action)).text, '{"code":"needs_human","decision":"deny"}');
});

Deno.test("evidence has DeadBolt's kinds and hashes, and adds the time, destination, policy, actor and link", async () => {
  await using box = sandbox();
  await addAgent(box, "a", "--tools get,rm --dest api.test --spend-cap 2");
  await box.ok("gate register-child --parent a --agent b");
  await box.ok("gate clip rm --agent a");
  const sidecar = await startSidecar(box);
  await sidecar.admit("b", "get", "api.test");
  await sidecar.admit("a", "rm");

  const rows = (await box.ok("gate export --agent a --children")).trim().split("\n").map((line) => JSON.parse(line));
  const kinds = "lease policy lease clip tool_attempt decision tool_attempt purpose_exceeded decision";
  assert.equal(rows.map(({ kind }) => kind).join(" "), kinds);
  assert.equal(Object.keys(rows[5]).join(" "), "class kind cid payload_sha256 premises agent_id tool decision code ts");
  assert.deepEqual([rows[7].class, rows[7].premises], ["inferred", [rows[3].cid, rows[6].cid]]);
  assert.match(
    await box.ok("gate export --agent b --json false"),
    /^class=observed kind=lease .* premises=- agent_id=b tool=- /,
  );

  await box.ok("gate incident --agent a --json --children true --out incident.json");
  const text = Deno.readTextFileSync(`${box.dir}/incident.json`);
  const incident = JSON.parse(text);
  assert.deepEqual([incident.children, incident.decisions.map(({ code }) => code)], [["b"], [
    "ok",
    "purpose_exceeded",
  ]]);
  assert.match(text, /"spend_cap_usd":2\.0,.*\}$/);
  if (box.env.HEDDLE_STORE) return;

  const records = Deno.readTextFileSync(`${box.dir}/.deadbolt/deadbolt-events.jsonl`).trim().split("\n").map((line) =>
    JSON.parse(line)
  );
  for (const [index, { cid, payload_sha256, seq, class: type, kind, payload, premises }] of records.entries()) {
    assert.equal(cid, sha256(JSON.stringify({ class: type, kind, payload, premises, seq })));
    assert.equal(payload_sha256, sha256(JSON.stringify(payload)));
    assert.deepEqual([seq, cid, payload.ts], [index + 1, rows[index].cid, rows[index].ts]);
    if (index > 0) assert.equal(payload.prev, records[index - 1].cid);
  }
  assert.deepEqual([records[1].payload.tools, records[1].payload.spend_cap], [["get", "rm"], "2"]);
  assert.match(records[1].payload.actor, /^user:./);
  assert.deepEqual([records[5].payload.dest, records[5].payload.actor], ["api.test", "token"]);
});

Deno.test("action inspect shows what would print as nothing or as a space", async () => {
  await using box = sandbox();
  const action = { version: 1, agent_id: "a", tool: "t", nonce: "n", expires_at: 1 };
  const file = box.file("action.json", JSON.stringify({ ...action, arguments: { to: "é\u3164\u00a0\ufe0f\u202e" } }));
  assert.ok((await box.ok(["gate", "action", "inspect", "--file", file])).includes('"é\\u3164\\u00a0\\ufe0f\\u202e"'));
});

Deno.test("--out refuses each of the store's files", async () => {
  await using box = sandbox({ HEDDLE_STORE: "" });
  await box.ok("gate ensure --agent a");
  for (const name of ["deadbolt.db", "deadbolt.db-wal", "deadbolt.db-shm", "deadbolt-events.jsonl"]) {
    assert.match((await box.run(`gate export --agent a --out .deadbolt/${name}`)).stderr, /the gate's own state/, name);
  }
});
