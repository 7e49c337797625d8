import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { sha256Hex } from "../../seal/sha256.ts";
import { addAgent, startSidecar, TOKEN } from "../gate/sidecar.ts";
import { quipuStandIn } from "../graph/quipu_stand_in.ts";
import { joinBox, SHIP } from "../join/join_box.ts";
import { sandbox } from "../sandbox.ts";
import { CHECKED, TICKET, workflowBox } from "../shuttle/fixtures.ts";

/** A database counts by its rows, since any reader may fold the write-ahead log into the file. */
function contentOf(path) {
  const bytes = Deno.readFileSync(path);
  if (!new TextDecoder().decode(bytes).startsWith("SQLite format 3")) return bytes;
  using db = new DatabaseSync(path, { readOnly: true });
  const tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").all();
  return JSON.stringify(tables.map(({ name }) => [name, db.prepare(`SELECT * FROM "${name}"`).all()]));
}

/** Every file of the state with its mode and content, but for those that SQLite makes for any reader. */
function snapshot(dir) {
  return [...Deno.readDirSync(dir)].filter(({ name }) => !/^bin$|-(wal|shm)$/.test(name)).flatMap((entry) => {
    const path = `${dir}/${entry.name}`;
    const content = entry.isFile ? sha256Hex(contentOf(path)) : "";
    return [`${path} ${Deno.lstatSync(path).mode} ${content}`, ...entry.isDirectory ? snapshot(path) : []];
  }).sort();
}

/** Runs the doctor, asserts that it changed nothing, and gives a line for each thing that it saw in one check. */
async function doctor(box, check, { args = [], env } = {}) {
  const before = snapshot(box.dir);
  const { code, stdout, stderr } = await box.run(["doctor", "--json", ...args], { env });
  assert.deepEqual(snapshot(box.dir), before);
  const { healthy, checks } = JSON.parse(stdout);
  assert.deepEqual({ code, stderr }, { code: healthy ? 0 : 1, stderr: "" });
  assert.equal(healthy, !checks.some(({ level }) => level === "failure"));
  const line = ({ level, text, mend }) => `${level}: ${text}${mend ? ` => ${mend}` : ""}`;
  return checks.filter((sign) => sign.check === check).map(line).join("\n");
}

Deno.test("doctor passes a new machine, and creates nothing", async () => {
  await using box = sandbox();
  const lines = (await box.ok("doctor")).trimEnd().split("\n");
  const checks = [...new Set(lines.map((line) => /^ok +(\w+)/.exec(line)[1]))];
  assert.deepEqual(checks, ["paths", "modes", "store", "log", "keys", "joined", "sidecar", "hooks", "sd", "quipu"]);
  assert.deepEqual(snapshot(box.dir), []);
});

Deno.test("doctor finds paths and modes that will not do, and its advice fixes them", async () => {
  await using box = await workflowBox(TICKET);
  await box.play("ticket", "r1");
  await addAgent(box, "a");
  assert.match(
    await doctor(box, "paths", { env: { HEDDLE_HOME: box.file("plain", "") } }),
    /^failure: .*not a directory/,
  );
  assert.match(await doctor(box, "paths", { env: { HEDDLE_HOME: "here" } }), /^warning: .*the current directory/);
  Deno.chmodSync(`${box.keyDir}/alice.pk8`, 0o644);
  Deno.chmodSync(box.stateDir, 0o777);
  const { code, stdout } = await box.run("doctor");
  assert.equal(code, 1);
  assert.match(stdout, /FAIL +modes +\S+alice.pk8 has mode 644, so others can read it\n +fix: /);
  const advice = [...stdout.matchAll(/chmod (\d+) (\S+)/g)];
  assert.equal(advice.length, 2);
  for (const [, mode, path] of advice) Deno.chmodSync(path, parseInt(mode, 8));
  assert.doesNotMatch(await box.ok("doctor"), /WARN|FAIL/);
});

Deno.test("doctor finds a halted gate, changed evidence, and a store that is gone or is DeadBolt's", async () => {
  await using box = sandbox({ HEDDLE_STORE: undefined });
  const [db, events] = [`${box.dir}/.deadbolt/deadbolt.db`, `${box.dir}/.deadbolt/deadbolt-events.jsonl`];
  await addAgent(box, "worker");
  await box.ok("gate halt");
  assert.match(
    await doctor(box, "store"),
    /^ok: the evidence in \S+ is intact.*\nwarning: the gate is halted.*gate unhalt$/,
  );
  Deno.writeTextFileSync(events, Deno.readTextFileSync(events).replace("worker", "forger"));
  assert.match(await doctor(box, "store"), /^failure: record \d+ differs.*gate restore/);
  Deno.removeSync(db);
  assert.match(await doctor(box, "store"), /^failure: the store \S+ is gone/);
  Deno.writeTextFileSync(db, "", { mode: 0o600 });
  {
    using old = new DatabaseSync(db);
    old.exec("PRAGMA user_version = 1; CREATE TABLE leases (agent_id)");
  }
  assert.match(await doctor(box, "store"), /^warning: \S+ is still in DeadBolt's format/);
  Deno.writeTextFileSync(db, "no database, but long enough to be taken for one");
  assert.match(await doctor(box, "store"), /^failure: .*not a database/);
});

Deno.test("doctor finds a damaged run, and keys that are swapped, lost or broken", async () => {
  await using box = await workflowBox(TICKET);
  await box.play("ticket", "r1", "claim");
  await box.ok("keys init bob");
  assert.equal(await doctor(box, "keys"), "ok: agents who can sign: 2");
  const key = `${box.keyDir}/alice.pk8`;
  Deno.renameSync(`${box.keyDir}/bob.pk8`, key);
  assert.match(await doctor(box, "keys"), /^failure: \S+ is not the key that 'alice' signs with.*keys rotate alice$/);
  Deno.writeTextFileSync(key, "no key");
  assert.match(await doctor(box, "keys"), /^failure: .*alice\.pk8/);
  Deno.removeSync(key);
  assert.match(await doctor(box, "keys"), /^warning: 'alice' has signed, but cannot here/);
  box.rewrite((lines) => lines.with(2, lines[2].replace('"at": "2', '"at": "1')));
  assert.match(await doctor(box, "log"), /^failure: run 'r1'/);
});

Deno.test("doctor asks the sidecar whether it knows the token", async () => {
  await using box = sandbox();
  const sidecar = await startSidecar(box, { bind: `${box.dir}/.deadbolt/deadbolt.sock` });
  assert.match(await doctor(box, "sidecar"), /^ok: .* answers$/);
  assert.match(await doctor(box, "sidecar", { env: { DEADBOLT_TOKEN: TOKEN } }), /^ok: .* accepts HEDDLE_TOKEN$/);
  assert.match(
    await doctor(box, "sidecar", { env: { DEADBOLT_TOKEN: "other" } }),
    /^failure: .* refuses HEDDLE_TOKEN/,
  );
  await sidecar.stop("SIGKILL");
  await box.ok("gate status");
  assert.match(await doctor(box, "sidecar"), /^failure: no answer .* => start it: heddle gate serve/);
  const flags = ["--legacy-unauthenticated-unix"];
  const open = await startSidecar(box, {
    bind: `${box.dir}/open.sock`,
    args: flags,
    env: { DEADBOLT_TOKEN: undefined },
  });
  assert.match(
    await doctor(box, "sidecar", { args: ["--serve-sock", open.address] }),
    /^warning: .* treats every caller/,
  );
});

Deno.test("doctor tells seeds' sd from another program, and from none", async () => {
  await using box = await workflowBox(CHECKED);
  const sd = (help) => {
    Deno.chmodSync(box.file("sd", `#!/bin/sh\necho '${help}'\n`), 0o755);
    return { env: { SHUTTLE_SD: `${box.dir}/sd` } };
  };
  assert.match(await doctor(box, "sd", { env: { SHUTTLE_SD: `${box.dir}/sd` } }), /^failure: .*'checked'.* not found/);
  assert.match(await doctor(box, "sd", sd("Find and replace")), /^failure: .* is another program/);
  assert.match(await doctor(box, "sd", sd("--workflow-run IRI")), /^ok: /);
});

Deno.test("doctor asks quipu, and writes nothing to it", async () => {
  await using box = sandbox();
  await using quipu = await quipuStandIn();
  const env = { QUIPU_SERVER: quipu.url };
  assert.match(await doctor(box, "quipu", { env }), /^ok: http\S+ answers/);
  quipu.tooOld = true;
  assert.match(await doctor(box, "quipu", { env }), /^failure: .*too old/);
  assert.deepEqual(new Set(quipu.requests.map(({ path }) => path)), new Set(["/graphs"]));
  assert.match(
    await doctor(box, "quipu", { env: { QUIPU_SERVER: "no url" } }),
    /^failure: 'no url' is not a destination/,
  );
});

Deno.test("doctor finds the missing key of an agent that has signed only with shuttle", async () => {
  await using box = await workflowBox(TICKET);
  await box.ok("start ticket t1 --agent alice");
  const path = `${box.dir}/.local/state/shuttle/runs.jsonl`;
  Deno.writeTextFileSync(path, Deno.readTextFileSync(path).replace(/"seal": \{.*?\}, /, ""));
  Deno.removeSync(path.replace("jsonl", "index"));
  Deno.removeSync(`${box.dir}/.config/shuttle/keys/alice.pk8`);
  assert.match(await doctor(box, "keys"), /^warning: 'alice' has signed, but cannot here/);
});

Deno.test("doctor finds a hook that its host would pass over, or whose program is gone", async () => {
  await using box = sandbox();
  await box.ok("gate ensure --agent a --idle none");
  await box.ok("gate hook install --host claude-code --agent a", { as: "heddle-2", env: { SHUTTLE_KEY_DIR: "k k" } });
  assert.match(await doctor(box, "hooks"), /^ok: the hook for claude-code is in \S+settings.json$/);
  const settings = JSON.parse(Deno.readTextFileSync(`${box.dir}/.claude/settings.json`));
  const spoilt = {
    "switches every hook off": { ...settings, disableAllHooks: true },
    "has comments": `// Mine\n${JSON.stringify(settings)}`,
    "has lost its PreToolUse hook": { hooks: { ...settings.hooks, PreToolUse: [] } },
  };
  for (const [cause, content] of Object.entries(spoilt)) {
    box.file(".claude/settings.json", content);
    assert.match(await doctor(box, "hooks"), RegExp(`^failure: claude-code runs tools ungated: .*${cause}`));
  }
  box.file(".claude/settings.json", settings);
  Deno.removeSync(box.bin("heddle-2"));
  assert.match(await doctor(box, "hooks"), /^failure: .*heddle-2, which is gone/);
});

Deno.test("doctor fails when only the joined audit does", async () => {
  await using box = await joinBox();
  await box.step("review", "reviewer");
  assert.match(await doctor(box, "joined"), /^ok: the histories agree \(bindings and pins: 1\)$/);
  box.cutLast();
  assert.match(
    await doctor(box, "joined"),
    /^failure: run 'r1' was cut off.*\nfailure: agent 'coder' .* was shortened/,
  );
});

Deno.test("doctor finds a binding whose log is not where it was, nor in the state directory", async () => {
  await using box = await joinBox(SHIP, { HEDDLE_STORE: undefined });
  const moved = `${box.dir}/moved`;
  Deno.renameSync(box.stateDir, moved);
  assert.match(await doctor(box, "joined", { env: { SHUTTLE_STATE_DIR: moved } }), /^ok: the histories agree/);
  assert.match(
    await doctor(box, "joined"),
    /^failure: agent 'coder' .* where there is no log => heddle gate bind/m,
  );
  const [binding] = await Array.fromAsync(box.gate.reports.rows("binding"));
  await box.control((ledger) => ledger.put("binding", { ...binding, host: "old-name" }));
  assert.match(await doctor(box, "joined"), /^failure: agent 'coder' is bound to run 'r1', .* on host 'old-name'/m);
});

Deno.test("doctor finds that the operator's key is gone", async () => {
  await using box = await workflowBox(TICKET);
  Deno.removeSync(box.keyDir, { recursive: true });
  assert.match(await doctor(box, "keys"), /^failure: the operator's key is \w{64}, but .* is missing => .* --lost/);
});

Deno.test("doctor finds a hook whose agent is killed", async () => {
  await using box = sandbox();
  await addAgent(box, "coder");
  await box.ok("gate hook install --host claude-code --agent coder");
  assert.match(await doctor(box, "hooks"), /^ok: /);
  await box.ok("gate kill --agent coder");
  assert.match(await doctor(box, "hooks"), /^failure: .* blocks every call: agent 'coder' is killed/);
});

Deno.test("doctor finds a killed agent behind a hook's sidecar", async () => {
  await using box = sandbox();
  await addAgent(box, "coder");
  await box.ok("gate credential issue --agent coder --id c --scope lineage --out secret");
  const { address } = await startSidecar(box);
  await box.ok(`gate hook install --host claude-code --agent coder --serve-sock ${address} --credential-file secret`);
  assert.match((await box.run("doctor")).stdout, /^ok +hooks/m);
  await box.ok("gate kill --agent coder");
  assert.match((await box.run("doctor")).stdout, /^FAIL +hooks .* blocks every call/m);
});

Deno.test("doctor fails when a hook names another store, which is gone", async () => {
  await using box = sandbox({ HEDDLE_STORE: "" });
  const env = { HEDDLE_HOME: `${box.dir}/old` };
  await addAgent({ ...box, ok: (line) => box.ok(line, { env }) }, "coder");
  await box.ok("gate hook install --host claude-code --agent coder", { env });
  await addAgent(box, "coder");
  assert.match(await doctor(box, "hooks"), /^ok/);
  Deno.removeSync(env.HEDDLE_HOME, { recursive: true });
  assert.match(await doctor(box, "hooks"), /^failure: .*its store \S+ is gone/);
});

const geminiHook = (box) => JSON.parse(Deno.readTextFileSync(`${box.dir}/.gemini/settings.json`)).hooks.BeforeTool[0];
const SWITCHES = [
  ["claude-code", "project/.claude/settings.json", () => ({ disableAllHooks: true })],
  ["claude-code", "project/.claude/settings.local.json", () => ({ disableSkillShellExecution: false })],
  ["copilot", "project/.github/copilot/settings.json", () => ({ disableAllHooks: true })],
  ["codex", ".codex/config.toml", () => "features = { hooks = false }\n"],
  [
    "gemini",
    "project/.gemini/settings.json",
    (box) => ({ hooksConfig: { disabled: [geminiHook(box).hooks[0].command] } }),
  ],
  ["gemini", ".gemini/extensions/extension-enablement.json", (box) => ({ heddle: { overrides: [`!${box.dir}/*`] } })],
];

for (const [host, file, content] of SWITCHES) {
  Deno.test(`doctor finds the hook of ${host} switched off in ${file}`, async () => {
    await using box = sandbox();
    await addAgent(box, "coder");
    await box.ok(`gate hook install --host ${host} --agent coder`);
    for (const dir of ["project", file.replace(/\/[^/]+$/, "")]) {
      Deno.mkdirSync(`${box.dir}/${dir}`, { recursive: true });
    }
    const inProject = { cwd: `${box.dir}/project` };
    await box.ok("doctor", inProject);
    const path = box.file(file, content(box));
    const { code, stdout } = await box.run("doctor", inProject);
    assert.equal(code, 1);
    assert.ok(new RegExp(`FAIL +hooks +${host} runs tools ungated: .*${path}`).test(stdout), stdout);
  });
}
