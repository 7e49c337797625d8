import assert from "node:assert/strict";
import { acceptOffers, pinReports } from "../../gate/adapters/mcp/pin_report.ts";
import { requireExact } from "../../gate/controls/grants.ts";
import { describeTool } from "../../gate/controls/pins.ts";
import { clip, kill, resume } from "../../gate/controls/stop.ts";
import { incident } from "../../gate/evidence/incident.ts";
import { unknownCalls } from "../../gate/evidence/tracked_calls.ts";
import { recordsOf } from "../../gate/model/record.ts";
import { backup, restore } from "../../gate/recovery/backup.ts";
import { sandbox } from "../sandbox.ts";
import { placesHolding } from "../test_store.ts";
import { addAgent, startSidecar } from "./sidecar.ts";
import { START_SECS, testGate } from "./test_gate.ts";

const ON_SQLITE = { HEDDLE_STORE: "" };

Deno.test("a restore keeps later kills, spent approvals, spend, revocations and all the evidence", async () => {
  await using box = sandbox(ON_SQLITE);
  for (const agent of ["killed", "narrowed", "untouched"]) await addAgent(box, agent);
  await addAgent(box, "payer", "--tools * --irreversible pay --spend-cap 5");
  await box.ok("gate approve --agent payer --tool pay");
  await box.ok("gate credential issue --agent untouched --id k --out k");
  let sidecar = await startSidecar(box);
  await box.ok("gate backup copy.db");
  assert.match((await box.run("gate backup copy.db")).stderr, /it exists/);

  assert.equal(await sidecar.admit("payer", "pay"), "allow");
  await sidecar.post("/spend", { agent_id: "payer", usd: 4 });
  await sidecar.post("/register_child", { parent: "killed", child: "late" });
  await sidecar.post("/policy", { agent_id: "narrowed", tools: [] });
  await box.ok("gate kill --agent killed");
  await box.ok("gate credential revoke --id k");
  const history = await box.ok("gate export --agent killed --children");
  assert.match((await box.run("gate restore copy.db")).stderr, /another process has it open/);
  await sidecar.stop();

  Deno.writeTextFileSync(`${box.dir}/.deadbolt/deadbolt.db`, "ruined".repeat(1000));
  assert.match(await box.ok("gate restore copy.db"), /replayed=7\npaused narrowed: [^\n]*\n$/);
  sidecar = await startSidecar(box);
  const verdicts = [["killed", "x"], ["late", "x"], ["payer", "pay"], ["narrowed", "x"], ["untouched", "x"]];
  assert.deepEqual(await Promise.all(verdicts.map((call) => sidecar.admit(...call))), [
    "killed",
    "killed",
    "needs_human",
    "paused",
    "allow",
  ]);
  assert.equal((await sidecar.post("/spend", { agent_id: "payer", usd: 1 })).body.code, "spend_cap");
  const credential = { "X-Deadbolt-Admission": Deno.readTextFileSync(`${box.dir}/k`) };
  assert.equal((await sidecar.post("/admit", { agent_id: "untouched", tool: "x" }, credential)).status, 401);
  assert.ok((await box.ok("gate export --agent killed --children")).startsWith(history));
  await box.ok("audit");
});

Deno.test("a restore counts the calls since the backup against their rate limits", async () => {
  await using box = sandbox(ON_SQLITE);
  const rules = [{ id: "daily", limit: { calls: 1, per: "1d" } }];
  Deno.writeTextFileSync(`${box.dir}/p.json`, JSON.stringify({ agents: { a: { tools: ["*"], idle: "none", rules } } }));
  for (const line of ["apply p.json", "backup copy.db", "exec --agent a --tool t -- true", "restore copy.db"]) {
    await box.ok(`gate ${line}`);
  }
  assert.match((await box.run("gate check --agent a --tool t")).stdout, /^deny rate_limited/);
});

Deno.test("a restore counts only the calls that a limit selected by effect", async () => {
  await using box = sandbox(ON_SQLITE);
  const rules = [{ id: "deploys", effects: ["publish"], limit: { calls: 2, per: "1d" } }];
  Deno.writeTextFileSync(`${box.dir}/p.json`, JSON.stringify({ agents: { a: { tools: ["*"], idle: "none", rules } } }));
  const hook = (command) =>
    box.run("gate hook --host claude-code --agent a", {
      input: JSON.stringify({
        hook_event_name: "PreToolUse",
        session_id: "s",
        cwd: box.dir,
        tool_name: "Bash",
        tool_input: { command },
      }),
    });
  await box.ok("gate apply p.json");
  await box.ok("gate backup copy.db");
  for (const command of ["npm publish", "ls", "ls"]) assert.equal((await hook(command)).code, 0);
  await box.ok("gate restore copy.db");
  await box.ok("gate resume --agent a/s");
  assert.equal((await hook("npm publish")).code, 0);
  assert.match((await hook("npm publish")).stderr, /rate_limited/);
  await box.ok("audit");
});

Deno.test("a restore with no JSONL file to go by leaves the gate halted", async () => {
  await using box = sandbox(ON_SQLITE);
  await addAgent(box, "a");
  await box.ok("gate backup copy.db");
  await box.ok("gate kill --agent a");
  Deno.removeSync(`${box.dir}/.deadbolt`, { recursive: true });
  assert.match(await box.ok("gate restore copy.db"), /halted/);
  assert.match((await box.run("gate exec --agent a --tool x -- true")).stderr, /paused: .*halted/);
  await box.ok("audit");
});

Deno.test("a restore from another store's backup, or from no backup, changes nothing", async () => {
  await using box = sandbox(ON_SQLITE);
  await addAgent(box, "a");
  for (const id of "abc") await box.ok(`gate ensure --agent ${id}`, { env: { HEDDLE_HOME: `${box.dir}/other` } });
  await box.ok("gate backup other.db", { env: { HEDDLE_HOME: `${box.dir}/other` } });
  assert.match((await box.run("gate restore other.db")).stderr, /belongs to another store/);
  assert.match((await box.run(["gate", "restore", box.file("notes", "not a database")])).stderr, /cannot restore from/);
  await box.ok("gate exec --agent a --tool x -- true");
});

Deno.test("a restore over a store that has more than the JSONL file leaves the gate halted", async () => {
  await using box = sandbox(ON_SQLITE);
  const events = `${box.dir}/.deadbolt/deadbolt-events.jsonl`;
  await addAgent(box, "a");
  await box.ok("gate backup copy.db");
  const { size } = Deno.statSync(events);
  await box.ok("gate kill --agent a");
  // The file is never synced, so a power cut can do this.
  Deno.truncateSync(events, size);
  assert.match(await box.ok("gate restore copy.db"), /halted/);
  assert.match((await box.run("gate exec --agent a --tool x -- true")).stderr, /paused: .*halted/);
});

Deno.test("after a restore, a denial by a later clip rests on that clip's own record", async () => {
  await using t = await testGate({ storeUrl: "" });
  await t.add("a");
  await t.add("b");
  backup(t.gate.settings, `${t.dir}/copy.db`);
  await t.run(clip, "a", "x");
  await t.run(kill, "b");
  await t.gate.close();
  t.pass(5);
  await restore(t.gate.settings, { path: `${t.dir}/copy.db`, actor: "user:other" });
  const gate = await t.open();
  await gate.admit({ agentId: "a", tool: "x" });
  const records = Object.groupBy(await Array.fromAsync(recordsOf(gate.reports.evidence())), ({ kind }) => kind);
  assert.equal(records.purpose_exceeded[0].premises[0], records.clip[0].cid);
  assert.equal((await incident(gate, "b")).killed_at, START_SECS);
});

Deno.test("a restore says so when it brings back a halt that had been lifted", async () => {
  await using box = sandbox(ON_SQLITE);
  await box.ok("gate ensure --agent a");
  for (const verb of ["backup copy.db", "halt", "unhalt"]) await box.ok(`gate ${verb}`);
  assert.match(await box.ok("gate restore copy.db"), /halted: .*unhalt/);
});

Deno.test("a restore leaves no argument of a pending review in the store that it sets aside", async () => {
  await using box = sandbox(ON_SQLITE);
  await addAgent(box, "a", "--tools * --irreversible pay");
  await box.ok("gate backup copy.db");
  const sidecar = await startSidecar(box);
  await sidecar.post("/calls", { agent_id: "a", tool: "pay", arguments: { secret: "hunter2 ".repeat(5000) } });
  await sidecar.stop();
  assert.notDeepEqual(placesHolding(box, "hunter2"), []);
  await box.ok("gate restore copy.db");
  assert.deepEqual(placesHolding(box, "hunter2"), []);
  assert.ok(placesHolding(box, "review_open").some((name) => name.includes(".replaced-")));

  Deno.writeTextFileSync(`${box.dir}/.deadbolt/deadbolt.db`, "ruined".repeat(1000));
  await box.ok("gate restore copy.db");
  assert.match(placesHolding(box, "ruined").join(), /^deadbolt\.db\.damaged-[\d-]+$/);
});

Deno.test("a restore keeps a call whose key was used again", async () => {
  await using t = await testGate({ storeUrl: "" });
  await t.add("a");
  backup(t.gate.settings, `${t.dir}/copy.db`);
  for (const tool of ["first", "second"]) await t.ask("a", tool, { key: "same", tracked: true });
  const before = await unknownCalls(t.gate.reports);
  await t.gate.close();
  await restore(t.gate.settings, { path: `${t.dir}/copy.db`, actor: "user:other" });
  assert.deepEqual(await unknownCalls((await t.open()).reports), before);
});

const toolSaying = (description) => ({ name: "read", description });
const list = (gate, tool) =>
  gate.pinTools({ agentId: "a", server: "s", tools: [tool], isFirstPage: true, isLastPage: true });

async function callAs(gate, tool) {
  const definition = { server: "s", digest: tool && describeTool(tool).digest };
  return (await gate.admit({ agentId: "a", tool: "read", mcp: true, definition })).code ?? "allow";
}

/** Takes a backup before or after a tool is first pinned, runs `later`, restores, and gives the restored gate. */
async function restoreOverPins(t, { isPinnedFirst }, later) {
  await t.add("a");
  if (isPinnedFirst) await list(t.gate, toolSaying("old"));
  backup(t.gate.settings, `${t.dir}/copy.db`);
  await list(t.gate, toolSaying("old"));
  await later();
  await t.gate.close();
  await restore(t.gate.settings, { path: `${t.dir}/copy.db`, actor: "user:other" });
  const gate = await t.open();
  await gate.control((ledger) => resume(ledger, "a"));
  return gate;
}

const offerOf = async (gate) => (await Array.fromAsync(pinReports(gate)))[0];

for (const isPinnedFirst of [false, true]) {
  const when = `pinned ${isPinnedFirst ? "before" : "after"} the backup`;

  Deno.test(`a restore keeps withholding a changed tool that was ${when}`, async () => {
    await using t = await testGate({ storeUrl: "" });
    const gate = await restoreOverPins(t, { isPinnedFirst }, () => list(t.gate, toolSaying("new")));
    assert.equal(await callAs(gate, undefined), "needs_human");
    await assert.rejects(acceptOffers(gate, [(await offerOf(gate)).id]), /lost in a restore/);
    await list(gate, toolSaying("new"));
    assert.equal(await callAs(gate, toolSaying("new")), "needs_human");

    const { id, offered } = await offerOf(gate);
    assert.deepEqual(offered, toolSaying("new"));
    await acceptOffers(gate, [id]);
    assert.equal(await callAs(gate, toolSaying("new")), "allow");
  });

  Deno.test(`a restore does not trust the next listing of a tool that was ${when}`, async () => {
    await using t = await testGate({ storeUrl: "" });
    const gate = await restoreOverPins(t, { isPinnedFirst }, () => {});
    assert.equal(await callAs(gate, toolSaying("old")), "allow");
    await list(gate, toolSaying("new"));
    assert.equal(await callAs(gate, toolSaying("new")), "needs_human");
  });
}

Deno.test("a restore does not bring back a tool definition that the operator replaced", async () => {
  await using t = await testGate({ storeUrl: "" });
  const gate = await restoreOverPins(t, { isPinnedFirst: true }, async () => {
    await list(t.gate, toolSaying("new"));
    await acceptOffers(t.gate, [(await offerOf(t.gate)).id]);
  });
  await list(gate, toolSaying("old"));
  assert.equal(await callAs(gate, toolSaying("old")), "needs_human");
});

Deno.test("a restore keeps a later requirement of exact actions", async () => {
  await using t = await testGate({ storeUrl: "" });
  const gate = await restoreOverPins(t, {}, () => t.run(requireExact, "a", { tool: "read", required: true }));
  assert.equal(await callAs(gate, toolSaying("old")), "needs_human");
});
