// State written by the released program that HEDDLE_RELEASED_BIN names must open, whole, in this one.
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { describeTool } from "../../gate/controls/pins.ts";
import { currentVersion } from "../../gate/store/migrations.ts";
import { gateSettings } from "../../gate/store/settings.ts";
import { edit } from "../gate/audit_box.ts";
import { readUntil, sidecarAt, startSidecar, TOKEN } from "../gate/sidecar.ts";
import { sandbox } from "../sandbox.ts";
import { evidenceText, freshStoreUrl } from "../test_store.ts";

const ON_SQLITE = { ignore: freshStoreUrl() !== undefined };
/** Runs the released program in place of the present one, whose path is the word that `shift` drops. */
const RELEASED = { under: ["sh", "-c", `shift; exec "$0" "$@"`, Deno.env.get("HEDDLE_RELEASED_BIN")] };

const POLICY = {
  version: 1,
  agents: {
    coder: { idle: "none", tools: ["read", "deploy"] },
    dead: { idle: "none", tools: ["*"] },
    payer: {
      ...{ idle: "none", tools: ["pay", "ping"], spend_cap: 10 },
      rules: [
        { id: "ask", tools: ["pay"], review: "args.usd > 1", cost: "args.usd" },
        { id: "pace", tools: ["ping"], limit: { calls: 1, per: "1d" } },
      ],
    },
  },
};
const WORKFLOW = {
  ...{ name: "release", initial: "draft", terminal: ["done"] },
  states: { draft: { tools: ["read"] }, approved: { tools: ["deploy"] } },
  transitions: [
    { step: "review", from: "draft", to: "reviewed", by: ["ann"] },
    { step: "approve", from: "reviewed", to: "approved", approval: true },
    { step: "finish", from: "approved", to: "done" },
  ],
};

async function releasedSidecar(box) {
  const child = box.spawn(["gate", "serve", "--bind", "127.0.0.1:0"], { ...RELEASED, env: { DEADBOLT_TOKEN: TOKEN } });
  const [, address] = await readUntil(child.stdout, /serve (.+)\n/);
  return { ...sidecarAt(address), stop: () => (child.kill(), child.status) };
}

async function call(sidecar, agent_id, tool, more, headers) {
  return (await sidecar.post("/calls", { agent_id, tool, ...more }, headers)).body;
}

const listing = (description) => ({
  ...{ agent_id: "coder", server: "files", first_page: true, last_page: true },
  tools: [{ name: "read", description }],
});

/** A sandbox in which the released program has written every kind of state. */
async function releasedState() {
  const box = sandbox();
  const old = (args) => box.ok(args, RELEASED);
  const pendingIds = async () => JSON.parse(await old("gate pending --json")).map(({ id }) => id);
  await old(["gate", "apply", box.file("policy.jsonc", POLICY)]);
  await old("gate credential issue --agent payer --id key --out secret");
  if (!box.env.HEDDLE_STORE) await old("gate backup backup.db");
  await old("gate kill --agent dead");

  await old(["define", box.file("release.json", WORKFLOW)]);
  let keys = "";
  for (const agent of ["ann", "lead", "heddle/operator"]) keys += await old(`keys init ${agent}`);
  keys += await old("keys rotate ann");
  box.file("keys.ttl", keys);
  for (const run of ["r1", "r2"]) await old(`start release ${run} --agent lead`);
  await old("gate bind --agent coder --run r1");
  await old("advance r1 --step review --agent ann");
  await box.run("advance r1 --step approve --agent lead", RELEASED);
  await old(`gate approve ${await pendingIds()}`);
  await old("advance r1 --step approve --agent lead");

  const sidecar = await releasedSidecar(box);
  for (const description of ["old", "new"]) await sidecar.post("/pins", listing(description));
  assert.equal((await call(sidecar, "coder", "deploy")).decision, "allow");
  assert.equal((await call(sidecar, "payer", "ping")).decision, "allow");
  assert.equal((await call(sidecar, "payer", "pay", { arguments: { usd: 1 } })).decision, "allow");
  for (const usd of [2, 3]) await call(sidecar, "payer", "pay", { arguments: { usd } });
  await sidecar.stop();
  await old(`gate approve ${(await pendingIds())[0]}`);

  await old("keys register keys.ttl");
  await old("export");
  box.file("checkpoint.json", await old("checkpoint"));
  await old("bundle bundle");
  return { ...box, old };
}

/** Asserts that `now` has all that `before` had. It may have gained fields. */
function assertKeeps(now, before, what) {
  if (typeof before !== "object" || before === null) return assert.equal(now, before, what);
  if (Array.isArray(before)) assert.equal(now.length, before.length, what);
  for (const [key, value] of Object.entries(before)) assertKeeps(now[key], value, `${what} ${key}`);
}

const REPORTS = [
  ...["gate status", "gate pending", "gate calls", "gate pins", "gate incident --agent payer"],
  ...["status", "history r1", "keys list", "verify r1"],
];
const AUDIT = "audit --keys keys.ttl --against checkpoint.json";

Deno.test("every report says what it said before the upgrade", async () => {
  await using box = await releasedState();
  const before = [];
  for (const report of REPORTS) before.push(JSON.parse(await box.old(`${report} --json`)));
  const [evidence, log] = [evidenceText(box), Deno.readTextFileSync(`${box.dir}/bundle/runs.jsonl`)];
  for (const [at, report] of REPORTS.entries()) {
    assertKeeps(JSON.parse(await box.ok(`${report} --json`)), before[at], report);
  }
  await box.ok("bundle again");
  assert.ok(Deno.readTextFileSync(`${box.dir}/again/evidence.jsonl`).startsWith(evidence));
  assert.ok(Deno.readTextFileSync(`${box.dir}/again/runs.jsonl`).startsWith(log));
});

Deno.test("the released checkpoint and bundle verify", async () => {
  await using box = await releasedState();
  assert.match(await box.ok(AUDIT), /^verified$/m);
  assert.match(await box.ok("audit bundle --keys keys.ttl"), /^verified$/m);
});

Deno.test("audit finds an edit to the state after the upgrade, and a kill undone before it", ON_SQLITE, async () => {
  await using box = await releasedState();
  await box.old("gate ensure --agent undead");
  await box.old("gate kill --agent undead");
  const run = (statement) => {
    using db = new DatabaseSync(gateSettings({}, (name) => box.env[name]).dbPath);
    db.exec(statement);
  };
  run(`${edit("lease", '"killed"', '"active"')} AND id = 'undead'`);
  assert.match((await box.run("audit")).stdout, /lease 'undead' is in force, though record \d+ ended it.*\nFAILED: 1 /);
  run(`${edit("lease", '"exactTools":[', '"spendCap":"9","exactTools":[')} AND id = 'undead'`);
  assert.match((await box.run("audit")).stdout, /lease 'undead' was changed outside the gate/);
});

Deno.test("a released backup restores over an upgraded store, and audits", ON_SQLITE, async () => {
  await using box = await releasedState();
  await box.old("gate backup early.db");
  await box.old("gate ensure --agent between");
  await box.ok("gate kill --agent payer");
  await box.ok("gate restore early.db");
  assert.match(await box.ok(AUDIT), /^verified$/m);
});

Deno.test("work goes on from where the released program left it", async () => {
  await using box = await releasedState();
  const sidecar = await startSidecar(box);
  const credential = { "X-Deadbolt-Admission": Deno.readTextFileSync(`${box.dir}/secret`).trim() };
  const said = async (...args) => (await call(sidecar, ...args)).code ?? "allow";
  assert.equal(await said("dead", "read"), "killed");
  assert.equal(await said("coder", "deploy"), "allow");
  assert.equal(await said("coder", "read"), "purpose_exceeded");
  assert.equal(await said("payer", "ping"), "rate_limited");
  assert.equal(await said("payer", "pay", { arguments: { usd: 2 } }, credential), "allow");
  assert.equal(await said("payer", "pay", { arguments: { usd: 3 } }), "needs_human");
  assert.equal(await said("payer", "pay", { arguments: { usd: 8 } }), "spend_cap");
  await sidecar.stop();

  assert.doesNotMatch(await box.ok("gate apply policy.jsonc"), /\bchanged/);
  await box.ok("advance r1 --step finish --agent lead");
  await box.ok("advance r2 --step review --agent ann");
  await box.ok("start release r3 --agent lead");
  await box.ok("export");
  for (const run of ["r1", "r2", "r3"]) await box.ok(`verify ${run}`);
  assert.match(await box.ok(["query", "--csv", "SELECT (COUNT(?r) AS ?n) { ?r aegis:runOf ?w }"]), /^3\r?$/m);
  assert.match(await box.ok(AUDIT), /^verified$/m);
});

Deno.test("a tool that the released program pinned stays usable, in its own order or another", async () => {
  await using box = sandbox();
  await box.ok(["gate", "apply", box.file("policy.jsonc", POLICY)], RELEASED);
  const tools = [["b", "a"], ["a", "b"]].map((required) => ({ name: "read", inputSchema: { required } }));
  const released = await releasedSidecar(box);
  await released.post("/pins", { ...listing(), tools: [tools[0]] });
  await released.stop();
  const sidecar = await startSidecar(box);
  const said = async (tool) => {
    const definition = { server: "files", digest: describeTool(tool).digest };
    return (await call(sidecar, "coder", "read", { mcp: true, definition })).decision;
  };
  assert.deepEqual([await said(tools[0]), await said(tools[1])], ["allow", "deny"]);
  await sidecar.post("/pins", { ...listing(), tools: [tools[1]] });
  assert.deepEqual([await said(tools[0]), await said(tools[1])], ["allow", "allow"]);
});

Deno.test("a released sidecar that is still running stops at the upgrade", async () => {
  await using box = await releasedState();
  const sidecar = await releasedSidecar(box);
  assert.equal(await sidecar.admit("coder", "deploy"), "allow");
  await box.ok("gate status");
  assert.equal(await sidecar.admit("coder", "deploy"), "store_unavailable");
  assert.equal((await sidecar.post("/policy", { agent_id: "coder", tools: ["*"] })).body.ok, false);
  assert.match((await box.run("gate status", RELEASED)).stderr, /store format \d+.*upgrade/);
});

Deno.test("doctor reports the earlier format without migrating it", async () => {
  await using box = await releasedState();
  assert.match((await box.run("doctor")).stdout, /has the earlier format/);
  await box.old("gate status");
});

Deno.test("several processes can upgrade a store at once", async () => {
  await using box = await releasedState();
  await Promise.all(Array.from({ length: 4 }, () => box.ok("gate status")));
  assert.match(await box.ok(AUDIT), /^verified$/m);
});

Deno.test("a released backup restores over a released store", ON_SQLITE, async () => {
  await using box = await releasedState();
  assert.doesNotMatch(await box.ok("gate restore backup.db"), /halted/);
  assert.match(await box.ok("gate status --agent dead"), /killed/);
  assert.match(await box.ok(AUDIT), /^verified$/m);
});

Deno.test("the backup made before a migration restores with the released program", ON_SQLITE, async () => {
  await using box = await releasedState();
  await box.ok("gate status");
  const state = `${box.dir}/.deadbolt`;
  const [copy, ...more] = [...Deno.readDirSync(state)].map(({ name }) => name).filter((name) => name.endsWith(".bak"));
  assert.deepEqual(more, []);
  Deno.removeSync(`${state}/deadbolt-events.jsonl`);
  await box.old(`gate restore ${state}/${copy}`);
  assert.match(await box.old("gate status --agent dead"), /killed/);
});

Deno.test("a migration that is killed at any sync leaves one format or the other", ON_SQLITE, async () => {
  await using box = await releasedState();
  const path = `${box.dir}/.deadbolt/deadbolt.db`;
  const copy = (from, to) => new Deno.Command("cp", { args: ["-a", from, to], cwd: box.dir }).outputSync();
  copy(".deadbolt", "saved");
  const seen = new Set();
  for (let sync = 1, wasKilled = true; wasKilled; sync++) {
    Deno.removeSync(`${box.dir}/.deadbolt`, { recursive: true });
    copy("saved", ".deadbolt");
    const inject = `inject=fsync,fdatasync:signal=KILL:when=${sync}`;
    wasKilled = (await box.run("gate status", { under: ["strace", "-f", "-o", "/dev/null", "-e", inject] })).code !== 0;
    {
      using db = new DatabaseSync(path);
      if (wasKilled) seen.add(db.prepare("PRAGMA user_version").get().user_version);
    }
    assert.match(await box.ok(AUDIT), /^verified$/m);
  }
  assert.deepEqual(seen, new Set([100, currentVersion("sqlite")]));
});

Deno.test("a released log moves into the store with its binding", { ignore: !ON_SQLITE.ignore }, async () => {
  await using box = await releasedState();
  await box.ok("move-log");
  const otherHost = { HEDDLE_HOME: `${box.dir}/other` };
  const sidecar = await startSidecar(box, { env: otherHost });
  assert.equal((await call(sidecar, "coder", "deploy")).decision, "allow");
  await box.ok("advance r1 --step finish --agent closer", { env: otherHost });
  assert.match((await call(sidecar, "coder", "deploy")).reason, /has ended/);
  assert.match(await box.ok("audit --against checkpoint.json", { env: otherHost }), /^consistent/m);
  await box.ok("checkpoint");
});
