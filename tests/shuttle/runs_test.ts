import assert from "node:assert/strict";
import { defineWorkflow } from "../../shuttle/definition/define_workflow.ts";
import { signingKey } from "../../shuttle/keys/signing_key.ts";
import { advanceRun, cancelRun, startRun } from "../../shuttle/runs/move_run.ts";
import { readRun } from "../../shuttle/runs/read_run.ts";
import { TICKET, unsealed, workflowBox } from "./fixtures.ts";

const RELEASE = {
  name: "release",
  initial: "draft",
  terminal: ["shipped"],
  transitions: [
    { step: "write", from: "draft", to: "written" },
    { step: "review", from: "written", to: "reviewed", not_by: ["write"] },
    { step: "ship", from: "reviewed", to: "shipped", by: ["release-*"] },
  ],
};

Deno.test("a run goes from define to its terminal state, in private files", async () => {
  await using box = await workflowBox();
  assert.equal(await box.ok("status"), "");
  assert.throws(() => Deno.statSync(box.stateDir), Deno.errors.NotFound);
  const piped = { input: JSON.stringify(TICKET) };
  assert.equal(await box.ok("define /dev/stdin", piped), "defined workflow 'ticket' (record 0)\n");
  assert.equal(
    await box.ok("start --agent zoë ticket né-1 --at 2026-08-31T23:59:00Z"),
    "started run 'né-1' of 'ticket' in state 'open' (window 2026-08)\n",
  );
  assert.equal(await box.ok("advance né-1 --step claim --agent zoë"), "run 'né-1': open -[claim]-> claimed\n");
  await box.refuses(
    "advance né-1 --step claim --agent zoë",
    /not legal from state 'claimed'. Legal here: \['finish', 'note'\]/,
  );
  assert.equal(
    await box.ok("advance né-1 --step finish --agent bob"),
    "run 'né-1': claimed -[finish]-> done (terminal)\n",
  );
  await box.refuses("advance né-1 --step note --agent zoë", /run is terminal \('done'\)/);
  assert.equal(await box.ok("status né-1"), "né-1\tticket\tdone\tterminal\t2 events\n");
  for (const dir of [box.stateDir, box.keyDir]) {
    assert.equal(Deno.statSync(dir).mode & 0o777, 0o700);
    for (const { name, isDirectory } of Deno.readDirSync(dir)) {
      assert.equal(Deno.statSync(`${dir}/${name}`).mode & 0o777, isDirectory ? 0o700 : 0o600, name);
    }
  }
});

Deno.test("of eight processes that take the same step at once, exactly one does", async () => {
  await using box = await workflowBox(TICKET);
  await box.play("ticket", "r");
  const racers = Array.from({ length: 8 }, (_, at) => box.run(`advance r --step claim --agent racer-${at}`));
  assert.deepEqual((await Promise.all(racers)).map(({ code }) => code).sort(), [0, 2, 2, 2, 2, 2, 2, 2]);
  assert.equal(await box.ok("status r"), "r\tticket\tclaimed\topen\t1 events\n");
});

Deno.test("calls that overlap in two engines all land, each in its own place", async () => {
  await using box = await workflowBox(TICKET);
  await box.play("ticket", "r", "claim");
  const engines = [box.shuttle, box.open()];
  await Promise.all(Array.from({ length: 40 }, async (_, at) => {
    await advanceRun(engines[at % 2], { run: "r", step: "note", agent: "alice" });
    assert.equal((await readRun(engines[at % 2], "r")).damage, undefined);
  }));
  assert.equal((await readRun(box.open(), "r")).transitions, 41);
});

Deno.test("a refusal writes nothing, and makes no key", async () => {
  await using box = await workflowBox(TICKET);
  await box.play("ticket", "r");
  await box.refuses("start ticket new --agent eve --at yesterday", /'yesterday' is not a time/);
  await box.refuses("advance r --step claim --agent eve --at 2026-02-30T00:00:00Z", /is not a time/);
  await box.refuses("start nope new --agent eve", /unknown workflow 'nope'/);
  await box.refuses("start ticket r --agent eve", /run 'r' already exists/);
  await box.refuses("advance nope --step claim --agent eve", /unknown run 'nope'/);
  await box.refuses(["start", "ticket", "a b", "--agent", "eve"], /cannot contain a space/);
  await box.refuses(["start", "ticket", "new", "--agent", "e|ve"], /'\|' separates/);
  assert.deepEqual([...Deno.readDirSync(box.keyDir)].map(({ name }) => name).sort(), ["alice.pk8", "heddle"]);
});

Deno.test("runs in flight keep their version when a workflow is defined again, sealed or not", async () => {
  await using box = await workflowBox(TICKET);
  await box.play("ticket", "sealed", "claim");
  box.append(unsealed.start("old"), unsealed.step("old", "claim", "open", "claimed"), unsealed.start("fresh"));
  await box.ok("status");
  const value = { ...TICKET, initial: "new", transitions: [{ step: "zap", from: "new", to: "done" }] };
  await defineWorkflow(box.shuttle, { value });
  await box.play("ticket", "later", "zap");
  for (const [run, step] of [["sealed", "finish"], ["old", "finish"], ["fresh", "claim"]]) {
    await advanceRun(box.shuttle, { run, step, agent: "alice" });
  }
  const states = JSON.parse(await box.ok("status --json")).map(({ run, state }) => `${run} ${state}`);
  assert.deepEqual(states, ["fresh claimed", "later done", "old done", "sealed done"]);
});

Deno.test("by and not_by decide who takes a step, and no key is made for one", async () => {
  await using box = await workflowBox(RELEASE);
  await box.play("release", "r", "write");
  await box.refuses("advance r --step review --agent alice", /may not be taken by 'alice', who signed 'write'/);
  await box.refuses("advance r --step review --agent bob", /'bob' has no key; make one with `keys init bob`/);
  Deno.copyFileSync(`${box.keyDir}/alice.pk8`, `${box.keyDir}/alias.pk8`);
  await box.refuses("advance r --step review --agent alias", /whose key signed 'write'/);
  await box.ok("keys init bob");
  await box.ok("advance r --step review --agent bob");
  await box.refuses(
    "advance r --step ship --agent bob",
    /run 'r': step 'ship' may be taken by release-\*, not by 'bob'/,
  );
  await box.ok("keys init release-1");
  await box.ok("advance r --step ship --agent release-1");
});

Deno.test("--from, --once and --data", async () => {
  await using box = await workflowBox(TICKET);
  await box.play("ticket", "r", "claim");
  const finish = 'advance r --step finish --agent ci --from claimed --once job-1 --data {"sha":"4f2a"}';
  await box.refuses("advance r --step note --agent ci --from open", /is in state 'claimed', not in 'open'/);
  await box.refuses('advance r --step note --agent ci --data {"id":12345678901234567891}', /would lose digits/);
  await box.refuses('advance r --step note --agent ci --data {"a":1,"a":2}', /repeats a key/);
  await box.refuses('advance r --step note --agent ci --data "\\ud800"', /cannot be recorded/);
  const first = await box.ok(finish);
  const written = box.text();
  assert.equal(await box.ok(finish), first);
  assert.equal(box.text(), written);
  await box.refuses(finish.replace("4f2a", "0000"), /the key 'job-1' was used for another move or other data/);
  assert.match(
    await box.ok("history r"),
    /^3\t\S+\tci\tclaimed -\[finish\]-> done\tdata={"sha":"4f2a"} once="job-1"$/m,
  );
  assert.deepEqual(JSON.parse(await box.ok("history r --json")).map(({ record }) => record), box.records().slice(1));
});

Deno.test("status lists in code point order, filters, and names the next steps", async () => {
  await using box = await workflowBox(TICKET, RELEASE);
  await box.play("ticket", "🧵", "claim", "finish");
  await box.play("release", "ｚ", "write");
  await startRun(box.shuttle, { workflow: "ticket", run: "Old", agent: "alice", at: "2020-01-01T00:00:00Z" });
  const ids = async (flags) => (await box.ok(`status ${flags}`.trim())).match(/^[^\t]+/gm);
  assert.deepEqual(await ids(""), ["Old", "ｚ", "🧵"]);
  assert.deepEqual(await ids("--open"), ["Old", "ｚ"]);
  assert.deepEqual(await ids("--workflow ticket"), ["Old", "🧵"]);
  assert.deepEqual(await ids("--older-than 24h"), ["Old"]);
  assert.equal(await box.ok("status --workflow none --json"), "[]\n");
  const one = JSON.parse(await box.ok("status ｚ --json"));
  assert.deepEqual(one.next, [{ step: "review", to: "reviewed", not_by: ["write"] }]);
  assert.deepEqual(JSON.parse(await box.ok("status --workflow release --json")), [one]);
});

Deno.test("cancel is sealed and final", async () => {
  await using box = await workflowBox(TICKET);
  await box.play("ticket", "r", "claim");
  assert.equal(
    await box.ok("cancel r --agent bob --reason stuck"),
    "run 'r': cancelled in state 'claimed' (terminal)\n",
  );
  assert.equal(await box.ok("status"), "r\tticket\tcancelled\tterminal\n");
  await box.refuses("advance r --step note --agent bob", /run is terminal \('cancelled'\)/);
  await box.refuses("cancel r --agent bob --reason again", /run is terminal/);
  box.append(unsealed.step("r", "finish", "claimed", "done"));
  assert.equal(await box.ok("status"), "r\tticket\tcancelled\tterminal\n");
});

Deno.test("diagram marks a run's path, and keeps names as text", async () => {
  const odd = 'say "hi" --> <b>; %%';
  const transitions = [{ step: "go", from: "open", to: odd, after: "1h" }, { step: "end", from: odd, to: "done" }];
  await using box = await workflowBox({ ...TICKET, transitions });
  await box.play("ticket", "r");
  await advanceRun(box.open({ clock: () => Date.now() + 3_600_000 }), { run: "r", step: "go", agent: "alice" });
  const lines = (await box.ok("diagram ticket --run r")).split(/\n */);
  assert.deepEqual(lines.filter((line) => !line.startsWith("classDef")), [
    "stateDiagram-v2",
    'state "open" as s0',
    'state "say #34;hi#34; --#62; #60;b#62;#59; #37;#37;" as s1',
    'state "done" as s2',
    "[*] --> s0",
    "s0 --> s1: go (after 1h)",
    "s1 --> s2: end",
    "s2 --> [*]",
    "class s0 visited",
    "class s1 current",
    "",
  ]);
});

Deno.test("a run that uses states or approval moves only through the gate that it started under", async () => {
  const transitions = [{ step: "ship", from: "open", to: "done", approval: true }];
  await using box = await workflowBox({ ...TICKET, transitions, states: { open: { tools: ["read"] } } });
  const [start, ship] = [{ workflow: "ticket", run: "r", agent: "a" }, { run: "r", step: "ship", agent: "a", data: 7 }];
  const guarded = (guard) => box.open({ guard });
  await assert.rejects(startRun(guarded(() => undefined), start), /moves only through a gate/);
  await startRun(guarded(() => ({ gate: "g1" })), start);
  await startRun(guarded(() => ({ gate: "g1" })), { ...start, run: "stuck" });
  await assert.rejects(advanceRun(guarded(() => undefined), ship), /moves only through a gate/);
  await assert.rejects(advanceRun(guarded(() => ({ gate: "g2", admission: "e1" })), ship), /started under gate g1/);
  await assert.rejects(advanceRun(guarded(() => ({ gate: "g1" })), ship), /needs a person's approval/);
  await assert.rejects(advanceRun(guarded(() => Promise.reject(new Error("killed"))), ship), /killed/);

  let asked;
  const { record, run } = await advanceRun(guarded((move) => (asked = move, { gate: "g1", admission: "e1" })), ship);
  const place = { workflow: "ticket", position: 1, previous: run.startHash };
  const { publicKey: key } = await signingKey(box.shuttle, ship.agent);
  assert.deepEqual(asked, { verb: "advance", ...ship, ...place, gated: true, approval: true, key });
  assert.equal(record.admission, "e1");
  assert.equal((await readRun(box.open(), "r")).start.gate, "g1");
  const cancel = cancelRun(guarded(() => undefined), { run: "stuck", agent: "a", reason: "the gate is gone" });
  await assert.rejects(cancel, /is cancelled in the log, but its gate, g1, could not be told/);
  assert.equal((await readRun(box.open(), "stuck")).cancelled.reason, "the gate is gone");
});
