// What the journal costs an admission, and how the timeline keeps up with a long history. HEDDLE_BENCH_RECORDS sets its length.
import assert from "node:assert/strict";
import { openGate } from "../../app/open_gate.ts";
import type { TimelineQuery } from "../../app/timeline/event.ts";
import { Timeline } from "../../app/timeline/timeline.ts";
import { ensure, registerChild } from "../../gate/controls/leases.ts";
import { setPolicy } from "../../gate/controls/set_policy.ts";
import { gateSettings } from "../../gate/store/settings.ts";
import { openGateAt } from "../gate_data.ts";
import { findWrk, repliesPerSec, send, startSidecar } from "../http_load.ts";
import { HEDDLE, medianMs, reportFigure, reportRatio, runMetered, runOk, scratch } from "../measure.ts";

const RECORDS = Number(Deno.env.get("HEDDLE_BENCH_RECORDS") ?? 1_000_000);
const FEW_RECORDS = 10_000;
/** Both stores have this many calls in their last hour. */
const RECENT_CALLS = 1000;
const BATCH = 500;
const AGENTS = 40;
const JOURNAL = { keepSecs: 30 * 86_400 };
const COMMANDS = ["npm test -- --watch=false", "git diff --stat origin/main", "rg -n 'TODO' src/", "ls -la build/"];
const SCREENS: Record<string, TimelineQuery> = {
  "everything": {},
  "one agent": { agent: "agent-7" },
  "denials": { kinds: ["deny"] },
  "a tool that was never called": { tool: "absent" },
  "a text that occurs nowhere": { grep: "absent" },
};

const argumentsOf = (index: number) => ({
  command: COMMANDS[index % COMMANDS.length] ?? "",
  description: `Step ${index}`,
});

export default async function journal(): Promise<void> {
  using temporary = scratch();
  await measureAdmits(temporary.dir);
  const [few, many] = [`${temporary.dir}/few`, `${temporary.dir}/many`];
  await fill(few, FEW_RECORDS);
  await fill(many, RECORDS);
  const lastHour = (home: string) => () =>
    assert.equal(
      runOk([HEDDLE, "log", "--since", "1h"], { HEDDLE_HOME: home }).split(" Bash: ").length - 1,
      2 * RECENT_CALLS,
    );
  const ms = await medianMs({ few: lastHour(few), many: lastHour(many) }, 11);
  const speeds = { ours: 1000 / ms.many, theirs: 1000 / ms.few, unit: "runs/s" };
  reportRatio(`log --since 1h on ${RECORDS} records, beside ${FEW_RECORDS}`, speeds, { atLeast: 0.9 });
  const { secs, peakMb } = await runMetered([HEDDLE, "log", "--grep", "absent"], { HEDDLE_HOME: many });
  reportFigure(`log --grep over all of them, in ${secs.toFixed(1)} s`, { value: peakMb, unit: "MB" }, { atMost: 200 });

  await using gate = await openGateAt(many);
  for (const [name, query] of Object.entries(SCREENS)) {
    const { page } = await medianMs({ page: () => new Timeline(gate).page(query, { order: "newest", limit: 100 }) }, 3);
    reportFigure(`the newest page of ${name}`, { value: page, unit: "ms" }, { atMost: 500 });
  }
}

async function measureAdmits(dir: string): Promise<void> {
  const wrk = findWrk();
  if (wrk === undefined) return;
  for (const [home, journal] of [["on", JOURNAL], ["off", undefined]] as const) {
    await using gate = await openGateAt(`${dir}/${home}`);
    await gate.control((ledger) =>
      setPolicy(ledger, ensure(ledger, "a", { idleSecs: "none" }).id, { tools: ["*"], journal })
    );
  }
  await using on = await startSidecar(`${dir}/on`);
  await using off = await startSidecar(`${dir}/off`);
  const body = COMMANDS.map((_, index) => ({
    agent_id: "a",
    tool: "Bash",
    cwd: "/srv/app",
    arguments: argumentsOf(index),
  }));
  const loads = [on, off].map(({ url }) => ({ url: `${url}/calls`, body }));
  const [ours = NaN, theirs = NaN] = repliesPerSec(loads, { wrk, dir, connections: 64, secs: 1, rounds: 7 });
  for (const { url } of loads) assert.equal((await send({ url, body: body[0] ?? {} })).decision, "allow");
  assert.match(runOk([HEDDLE, "log", "--last", "1"], { HEDDLE_HOME: `${dir}/on` }), /npm test/);
  reportRatio("calls with the journal on, beside off", { ours, theirs, unit: "admits/s" }, { atLeast: 0.8 });
}

/** Makes journaled calls with their outcomes, over a week that ends a day ago, and then some now. One in 5,000 is denied. */
async function fill(home: string, records: number): Promise<void> {
  const calls = Math.ceil(records / 2 / BATCH) * BATCH;
  const startMs = Date.now() - 8 * 86_400_000;
  let nowMs = startMs;
  await using gate = await openGate(
    gateSettings({ clock: () => nowMs }, (name) => name === "HEDDLE_HOME" ? home : undefined),
  );
  await gate.control((ledger) => {
    for (let index = 0; index < AGENTS; index++) {
      const { id } = ensure(ledger, `agent-${index}`, { idleSecs: "none" });
      setPolicy(ledger, id, { tools: ["Bash"], journal: JOURNAL });
      registerChild(ledger, { parentId: id, childId: `${id}/conversation` });
    }
  });
  for (let done = 0; done < calls; done += BATCH) {
    nowMs = done < calls - RECENT_CALLS ? startMs + 7 * 86_400_000 * done / calls : Date.now();
    const verdicts = await Promise.all(Array.from({ length: BATCH }, (_, offset) => {
      const index = done + offset;
      const tool = index % 5000 === 0 && index < calls - RECENT_CALLS ? "Write" : "Bash";
      return gate.admit({
        agentId: `agent-${index % AGENTS}/conversation`,
        tool,
        arguments: argumentsOf(index),
        tracked: true,
      });
    }));
    const reported = verdicts.map((verdict) =>
      verdict.decision === "allow" && gate.reportOutcome(verdict.callId ?? "", "ok")
    );
    // An outcome waits for the next commit.
    await Promise.all([...reported, gate.control(() => {})]);
  }
}
