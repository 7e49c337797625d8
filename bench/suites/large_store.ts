// The gate with 1,000,000 records and 100,000 leases, beside itself on an empty store.
import assert from "node:assert/strict";
import { ensure } from "../../gate/controls/leases.ts";
import { fillGate, openGateAt } from "../gate_data.ts";
import { findWrk, repliesPerSec, send, startSidecar } from "../http_load.ts";
import { HEDDLE, medianMs, peakMb, reportFigure, reportRatio, runMetered, runOk, scratch } from "../measure.ts";

const SIZE = { leases: 100_000, records: 1_000_000 };
const TARGET = { atLeast: 0.8 };
const VERBS: Record<string, (round: number) => string> = {
  ensure: (round) => `ensure --agent new-${round}`,
  kill: (round) => `kill --agent new-${round}`,
  "status --agent": () => "status --agent subject",
  incident: () => "incident --agent subject",
};

export default async function largeStore(): Promise<void> {
  using temporary = scratch();
  const [empty, full] = [`${temporary.dir}/empty`, `${temporary.dir}/full`];
  for (const home of [empty, full]) {
    await using gate = await openGateAt(home);
    await gate.control((ledger) => ensure(ledger, "subject", { idleSecs: "none", defaultTools: ["*"] }));
    for (let call = 0; call < 50; call++) await gate.admit({ agentId: "subject", tool: "work" });
    if (home === full) await fillGate(gate, SIZE);
  }

  for (const [name, line] of Object.entries(VERBS)) {
    const on = (home: string) => (round: number) =>
      runOk([HEDDLE, "gate", ...line(round).split(" ")], { HEDDLE_HOME: home });
    const ms = await medianMs({ empty: on(empty), full: on(full) }, 21);
    reportRatio(
      `${name}, full beside empty`,
      { ours: 1000 / ms.full, theirs: 1000 / ms.empty, unit: "runs/s" },
      TARGET,
    );
  }
  const streams = {
    audit: "audit",
    "export of 450,000 records": "gate export --agent filler-0",
    "status of all": "gate status",
  };
  for (const [name, line] of Object.entries(streams)) {
    const { secs, peakMb } = await runMetered([HEDDLE, ...line.split(" ")], { HEDDLE_HOME: full });
    reportFigure(`${name}, in ${secs.toFixed(1)} s`, { value: peakMb, unit: "MB" }, { atMost: 200 });
  }
  await measureAdmits({ empty, full, dir: temporary.dir });
}

async function measureAdmits({ empty, full, dir }: { empty: string; full: string; dir: string }): Promise<void> {
  const wrk = findWrk();
  if (wrk === undefined) return;
  await using onEmpty = await startSidecar(empty);
  await using onFull = await startSidecar(full);
  const loads = [onFull, onEmpty].map(({ url }) => ({
    url: `${url}/admit`,
    body: { agent_id: "subject", tool: "work" },
  }));
  const [ours = NaN, theirs = NaN] = repliesPerSec(loads, { wrk, dir, connections: 64, secs: 1, rounds: 3 });
  for (const load of loads) assert.equal((await send(load)).decision, "allow");
  reportRatio("admit, full beside empty", { ours, theirs, unit: "admits/s" }, TARGET);
  reportFigure("the sidecar's peak memory", { value: peakMb(onFull.pid), unit: "MB" }, { atMost: 150 });
}
