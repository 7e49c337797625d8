import assert from "node:assert/strict";
import { reconcile } from "../../shuttle/reconcile/reconcile.ts";
import { advanceRun, startRun } from "../../shuttle/runs/move_run.ts";
import { eventually } from "../sandbox.ts";
import { CHECKED, TICKET, unsealed, workflowBox } from "./fixtures.ts";

const PASS = "reconcile --agent cron";

async function waitingBox(definition, ...runs) {
  const box = await workflowBox(definition);
  for (const run of runs) await box.play(definition.name, run);
  return Object.assign(box, { sd: box.standInSd() });
}

const withCheck = (more) => ({
  ...CHECKED,
  transitions: CHECKED.transitions.with(0, { ...CHECKED.transitions[0], ...more }),
});

Deno.test("a closed seed moves its run by its outcome, and a quiet pass starts sd once", async () => {
  await using box = await waitingBox(CHECKED, "a", "b", "c");
  const first = await box.ok(PASS);
  assert.match(first, /^(run '[abc]' step 'check' visit 1: seed sd-w\w{8} open\n){3}$/);
  assert.deepEqual(box.sd.seedOf("a").labels, ["qa", "ü"]);
  assert.equal(await box.ok(PASS), first);
  assert.deepEqual(box.sd.read().calls.map(([verb]) => verb), ["create", "create", "create", "show"]);

  box.sd.close("a", "done");
  box.sd.close("b", "superseded");
  box.sd.close("c", "shrugged");
  const { code, stdout, stderr } = await box.run(PASS);
  assert.deepEqual(stdout.match(/^run '.': .*/gm), [
    "run 'a': open -[check]-> passed (terminal)",
    "run 'b': open -[drop]-> dropped (terminal)",
  ]);
  assert.equal(code, 1);
  assert.match(stderr, /^FLAGGED: run 'c': seed \S+ closed with no recognised outcome \("shrugged"\)\n$/);
  const evidence = { seed: box.sd.seedOf("b").id, outcome: "superseded", closed_at: "2026-10-01T04:00:00Z" };
  assert.deepEqual(box.records().at(-1).evidence, evidence);
});

Deno.test("a damaged run, and an sd that fails or babbles, hold up no other run", async () => {
  await using box = await waitingBox(CHECKED, "b-fails", "c-babbles", "z");
  await box.ok(PASS);
  box.append(unsealed.step("a-orphan", "check", "open", "passed"));
  box.sd.close("z", "done");
  box.sd.change((state) => state.faults = { "b-fails": "fail", "c-babbles": "babble" });
  const { code, stdout, stderr } = await box.run(PASS);
  assert.equal(code, 2);
  assert.match(stdout, /run 'z': open -\[check\]-> passed/);
  assert.deepEqual(stderr.trim().split("\n"), [
    "heddle: run 'a-orphan' is damaged at record 4: a transition comes before any start",
    "heddle: run 'b-fails': sd create exited 7: the store is unreachable",
    "heddle: run 'c-babbles': sd create did not answer with JSON",
  ]);
});

Deno.test("an sd that hangs is ended, and the pass goes on", async () => {
  await using box = await waitingBox(CHECKED, "a", "z");
  // A shell answers well within the short timeout, however loaded the machine is.
  box.file(
    "sd",
    `#!/bin/sh\ncase "$*" in *run:a*) sleep 60 ;; esac\necho '{"id":"s","status":"closed","outcome":"done"}'\n`,
  );
  const { code, stdout, stderr } = await box.run(`${PASS} --sd-timeout 2s`);
  assert.deepEqual([code, stderr], [2, "heddle: run 'a': sd create gave no answer in 2 s\n"]);
  assert.match(stdout, /run 'z': open -\[check\]-> passed/);
});

Deno.test("while sd is slow, another tick ends at once, advance goes ahead, and the stale seed moves nothing", async () => {
  await using box = await waitingBox(CHECKED, "a");
  const answer = `echo '{"id":"s","status":"closed","outcome":"done"}'`;
  box.file("sd", `#!/bin/sh\n: > asked\nwhile [ -e hold ]; do sleep 0.05; done\n${answer}\n`);
  const hold = box.file("hold", "");
  const slow = box.run(PASS);
  await eventually(() => [...Deno.readDirSync(box.dir)].some(({ name }) => name === "asked"));
  assert.deepEqual(await box.run(PASS), {
    code: 0,
    stdout: "",
    stderr: "heddle: another reconcile is under way, so this one did nothing\n",
  });
  await box.ok("advance a --step drop --agent alice");
  Deno.removeSync(hold);
  assert.equal((await slow).code, 0);
  assert.equal(await box.ok("status a"), "a\tchecked\tdropped\tterminal\t1 events\n");
});

Deno.test("a dry run makes no seed and takes no step", async () => {
  await using box = await waitingBox(CHECKED, "a");
  assert.equal(await box.ok(`${PASS} --dry-run`), "run 'a' step 'check' visit 1: would make or find its seed\n");
  assert.deepEqual(box.sd.read().calls, []);
  await box.ok(PASS);
  box.sd.close("a", "done");
  const before = box.text();
  assert.match(await box.ok(`${PASS} --dry-run`), /closed\nrun 'a': would take open -\[check\]-> passed\n$/);
  assert.equal(box.text(), before);
});

Deno.test("a title, step or label that starts with a dash stays one", async () => {
  await using box = await waitingBox(withCheck({ step: "-x", seed: { title: "--help me", labels: ["-l"] } }), "a");
  await box.ok(PASS);
  assert.deepEqual([box.sd.seedOf("a").title, box.sd.seedOf("a").labels], ["--help me", ["-l"]]);
});

Deno.test("closing one seed does not pass a later step of the same name", async () => {
  const check = (from, to) => ({ step: "check", from, to, seed: { title: from } });
  await using box = await waitingBox(
    { ...CHECKED, transitions: [check("open", "half"), check("half", "passed")] },
    "a",
  );
  await box.ok(PASS);
  box.sd.close("a", "done");
  await box.ok(PASS);
  assert.equal(await box.ok("status"), "a\tchecked\thalf\topen\n");
  assert.equal(box.sd.seedOf("a").title, "half");
});

Deno.test("a seed that is gone is made again, and a missing sd is named", async () => {
  await using box = await waitingBox(CHECKED, "a");
  const first = await box.ok(PASS);
  box.sd.change((state) => state.seeds = {});
  assert.equal(await box.ok(PASS), first);
  await box.refuses(PASS, /'no-such-sd' not found/, { env: { SHUTTLE_SD: "no-such-sd" } });
  await box.refuses("reconcile nope --agent cron", /unknown run 'nope'/);
});

Deno.test("reconcile cannot go round by", async () => {
  await using box = await waitingBox(withCheck({ by: ["qa-*"] }), "a");
  await box.ok(PASS);
  box.sd.close("a", "done");
  const { code, stderr } = await box.run(PASS);
  assert.deepEqual([code, stderr], [1, "FLAGGED: run 'a': step 'check' may be taken by qa-*, not by 'cron'\n"]);
});

Deno.test("after takes a step once its wait is over, and a reminder does not put off a deadline", async () => {
  const transitions = [
    { step: "remind", from: "open", to: "open", after: "10h" },
    { step: "note", from: "open", to: "open" },
    { step: "expire", from: "open", to: "done", after: "24h" },
  ];
  await using box = await workflowBox({ ...TICKET, transitions });
  let hour = 0;
  const shuttle = box.open({ clock: () => Date.parse("2026-08-01T00:00:00Z") + hour * 3_600_000 });
  const stepsAt = async (at) => {
    hour = at;
    return (await Array.fromAsync(reconcile(shuttle, { agent: "cron" }))).map(({ advanced }) => advanced.record.step);
  };
  await startRun(shuttle, { workflow: "ticket", run: "r", agent: "alice" });
  assert.deepEqual([await stepsAt(9.99), await stepsAt(10), await stepsAt(19), await stepsAt(20)], [
    [],
    ["remind"],
    [],
    ["remind"],
  ]);
  await advanceRun(shuttle, { run: "r", step: "note", agent: "alice" });
  assert.deepEqual([await stepsAt(23.99), await stepsAt(24), await stepsAt(99)], [[], ["expire"], []]);
  assert.deepEqual(box.records().at(-1).evidence, { after: "24h", since: "2026-08-01T00:00:00Z" });
});
