// The work on workflows that faults are thrown at.
import assert from "node:assert/strict";
import { IDENTITY_GRAPH } from "../../quipu/windows.ts";
import { defineWorkflow } from "../../shuttle/definition/define_workflow.ts";
import { openTarget } from "../../shuttle/graph/destination.ts";
import { exportLog } from "../../shuttle/graph/export_log.ts";
import { readKeysFile, registerKeys } from "../../shuttle/graph/register_keys.ts";
import { initKey } from "../../shuttle/keys/manage_keys.ts";
import { advanceRun, startRun } from "../../shuttle/runs/move_run.ts";
import { CHECKED, TICKET } from "../shuttle/fixtures.ts";
import { verb } from "./round.ts";

/** Starts runs of a workflow, which is defined first, and takes steps in each. */
function play(box, { value, runs, steps = [], at }) {
  return box.withShuttle(async (shuttle) => {
    await defineWorkflow(shuttle, { value });
    for (const run of runs) {
      await startRun(shuttle, { workflow: value.name, run, agent: "alice", at });
      for (const step of steps) await advanceRun(shuttle, { run, step, agent: "alice", at });
    }
  });
}

const stepsOf = (box, run) => box.records().filter((record) => record.run === run).flatMap(({ step }) => step ?? []);
const runsOf = (id, length) => Array.from({ length }, (_, at) => `${id}-${at}`);

async function advance(box, { id }) {
  await play(box, { value: TICKET, runs: [id], steps: ["claim"] });
  const check = () => assert.deepEqual(stepsOf(box, id), ["claim", "note"]);
  // The agent is new, so its key is made on the way. The record spans pages, so a full disk can take half of it.
  const line = `advance ${id} --step note --agent by-${id} --once k --data {"text":"${"x".repeat(9000)}"}`;
  return verb(line, { check });
}

async function reconcile(box, { id }) {
  const runs = runsOf(id, 4);
  await play(box, { value: CHECKED, runs });
  // Every seed is closed as done, and a shell starts ten times faster than the stand-in that keeps state.
  const seed = `{"id":"%s","status":"closed","outcome":"done"}`;
  const create = `printf '${seed}' "s-\${4##*:}"`;
  const show = `shift; open=[; for id; do [ $id = --json ] || printf '%s${seed}' $open $id; open=,; done; echo ]`;
  box.env.SHUTTLE_SD = box.file("sd", `#!/bin/sh\nif [ $1 = create ]; then ${create}; else ${show}; fi\n`);
  Deno.chmodSync(box.env.SHUTTLE_SD, 0o755);
  const assertTaken = (runs) => runs.forEach((run) => assert.deepEqual(stepsOf(box, run), ["check"]));
  const reported = (printed) => runs.filter((run) => RegExp(`${run}\\b.*passed`).test(printed));
  return verb("reconcile --agent cron", {
    check: () => assertTaken(runs),
    kept: (text) => assertTaken(reported(text)),
  });
}

function importRun(box, { id }) {
  const runs = runsOf(id, 30);
  const at = "2026-08-02T00:00:00Z";
  const records = [
    { ...TICKET, type: "define", at },
    ...runs.map((run) => ({ type: "start", run, definition: "ticket", at })),
  ];
  const file = box.file("in.jsonl", records.map((record) => JSON.stringify(record)).join("\n"));
  const landed = () =>
    box.withShuttle(async ({ log }) => {
      await log.refresh();
      return runs.filter((run) => [...log.entriesOf(run)].length === 1).length;
    });
  const check = async () => assert.equal(await landed(), runs.length);
  const { attempt, checkPromises } = verb(`import-run ${file} --agent alice`, { check });
  let hasLanded = false;
  return {
    // An import that has landed is refused the second time.
    attempt: (start) => hasLanded || attempt(start),
    async checkPromises() {
      hasLanded = await landed() > 0;
      await (hasLanded ? check() : checkPromises());
    },
    check,
  };
}

/** Finishes some runs in a month of their own, and gives the month and the check that the graph has them all. */
async function fillWindow(box, { id, round }, { exported }) {
  const month = `${2001 + round}-08`;
  await play(box, { value: TICKET, runs: runsOf(id, 3), steps: ["claim", "finish"], at: `${month}-03T10:00:00Z` });
  await box.withShuttle(async (shuttle) => {
    using target = await openTarget({ stateDir: box.stateDir, env: box.getEnv, create: true });
    const text = JSON.stringify({ version: 1, keys: [await initKey(shuttle, "alice")] });
    registerKeys(target.graph, readKeysFile({ text, name: "keys" }, "urn:shuttle:"), { identityIri: IDENTITY_GRAPH });
    if (exported) await exportLog(shuttle, target);
  });
  return { month, verify: async () => assert.match(await box.ok(`verify --window ${month}`), /^all 3 runs/) };
}

async function exportJob(box, scene) {
  const { verify } = await fillWindow(box, scene, { exported: false });
  return verb("export", { check: verify });
}

async function freeze(box, scene) {
  const { month, verify } = await fillWindow(box, scene, { exported: true });
  const assertFrozen = () => assert.rejects(play(box, { value: TICKET, runs: ["late"], at: `${month}-30` }), /frozen/);
  return verb(`freeze-window ${month}`, { check: () => verify().then(assertFrozen) });
}

export const WORKFLOW_JOBS = { advance, reconcile, import: importRun, export: exportJob, freeze };
