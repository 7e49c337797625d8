// Going over from a host's own log to the shared one.
import assert from "node:assert/strict";
import { openGate } from "../../../app/open_gate.ts";
import { putBinding } from "../../../gate/controls/bindings.ts";
import { advanceRun } from "../../../shuttle/runs/move_run.ts";
import { quipuStandIn } from "../../graph/quipu_stand_in.ts";
import { SHIP } from "../../join/join_box.ts";
import { fileLogBox, TICKET } from "../../shuttle/fixtures.ts";
import { freshStoreUrl } from "../../test_store.ts";
import { addBound, askOn, hostOn } from "./hosts.ts";
import { startRelay } from "./relay.ts";

/** A host with a log of its own and an open run in it, which has since been given a store. */
async function oldHost(storeUrl, ...definitions) {
  const box = await fileLogBox(TICKET, ...definitions);
  await box.play("ticket", "old", "claim");
  box.env.HEDDLE_STORE = storeUrl;
  return box;
}

Deno.test("a host keeps its own log until it is moved, and then the same lines are shared", async () => {
  const url = freshStoreUrl();
  await using box = await oldHost(url);
  await using other = await hostOn(url);
  await box.ok("advance old --step note --agent alice");
  await other.refuses("status old", /unknown run/);
  const lines = box.text();
  for (let times = 0; times < 2; times++) assert.match(await box.ok("move-log"), /^moved 4 records/);
  assert.equal(other.text(), lines);
  await other.ok("advance old --step finish --agent bob");
  assert.match(await box.ok("status"), /old\tticket\tdone/);
  await assert.rejects(advanceRun(box.shuttle, { run: "old", step: "note", agent: "alice" }), /was moved to postgres/);
  await box.ok("checkpoint");
});

Deno.test("a binding from before logs had ids follows its log into the store", async () => {
  const url = freshStoreUrl();
  await using box = await oldHost(url, SHIP);
  await using other = await hostOn(url);
  await addBound(box, "coder");
  await box.ok("start ship r1 --agent coder");
  await addBound(box, "coder", "r1");
  await using gate = await openGate({}, { env: (name) => box.env[name] });
  await gate.control((ledger) => {
    const lease = ledger.get("lease", "coder");
    const { id: _, log: _log, ...terms } = ledger.get("binding", lease.bindingId);
    putBinding(ledger, lease, { ...terms, host: "old-name" });
  });
  assert.equal((await gate.admit({ agentId: "coder", tool: "read" })).decision, "allow");
  await box.ok("move-log");
  assert.equal(await askOn(other, "coder", "read"), "allow");
  await other.ok("advance r1 --step hold --agent bob");
  assert.match((await gate.admit({ agentId: "coder", tool: "read" })).reason, /it is in 'held'/);
});

Deno.test("a log that fails its audit is not moved", async () => {
  await using box = await oldHost(freshStoreUrl());
  box.rewrite((lines) => lines.map((line) => line.replace('"to": "claimed", "type"', '"to": "done", "type"')));
  await box.refuses("move-log", /nothing was moved, because the audit fails/);
});

Deno.test("a move that is cut off leaves one log in service, and can be run again", async () => {
  using relay = startRelay();
  await using box = await oldHost(relay.url);
  relay.onSend = (text) => text.includes("INSERT INTO run_lines") ? "cut after" : undefined;
  await box.refuses("move-log", /connection was lost/);
  await box.refuses("advance old --step note --agent alice", /run `heddle move-log` again/);
  relay.onSend = () => {};
  await box.ok("move-log");
  await box.ok("advance old --step note --agent alice");
});

Deno.test("a second host's log is not merged, but closed once its runs have ended", async () => {
  const url = freshStoreUrl();
  await using _first = await hostOn(url, SHIP);
  await using box = await oldHost(url);
  await box.refuses("move-log", /logs are not merged/);
  await box.refuses("close-log", /has open runs, such as 'old'/);
  await box.ok("advance old --step finish --agent alice");
  await box.ok("close-log");
  await box.ok("start ship r1 --agent alice");
  assert.match(await box.ok("audit --local"), /workflows: 4 records, 1 run/);
  assert.match(await box.ok("audit"), /workflows: 2 records, 1 run/);
});

Deno.test("a move carries over the export position and the frozen windows", async () => {
  const url = freshStoreUrl();
  await using server = await quipuStandIn();
  await using box = await oldHost(url);
  await using other = await hostOn(url);
  for (const { env } of [box, other]) Object.assign(env, { QUIPU_SERVER: server.url, QUIPU_AUTH_TOKEN: server.token });
  const [month] = /\d{4}-\d\d/.exec(await box.ok("export"));
  await box.ok(`freeze-window ${month} --force`);
  await box.ok("move-log");
  await other.refuses(`start ticket r2 --agent bob --at ${month}-01T00:00:00Z`, /is frozen/);
  assert.match(await other.ok("export"), /^exported 0 of 3/);
});

Deno.test("doctor says when a host of a fleet still has a log of its own", async () => {
  await using box = await oldHost(freshStoreUrl());
  assert.match((await box.run("doctor")).stdout, /other hosts do not see[^]*move-log/);
  await box.ok("move-log");
  const { stdout } = await box.run("doctor");
  assert.doesNotMatch(stdout, /move-log|runs\.jsonl/);
});
