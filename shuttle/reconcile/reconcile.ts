import { Failure, messageOf } from "../../host/failure.ts";
import type { JsonObject } from "../../seal/json.ts";
import { checkName } from "../model/names.ts";
import { describeDamage, isFinished, nextEdges, type Run, signerBreach } from "../model/run.ts";
import { waitOf } from "../model/waits.ts";
import type { Edge } from "../model/workflow.ts";
import { noteJob } from "../runs/job_times.ts";
import { listRuns, unreadableLines } from "../runs/list_runs.ts";
import { type Advanced, advanceRun } from "../runs/move_run.ts";
import { loadRun, logContext, readRun } from "../runs/read_run.ts";
import type { Shuttle } from "../shuttle.ts";
import { openSd, type Seed } from "./sd.ts";
import { type SeedFinder, seedFinder, visitOf } from "./seed_finder.ts";

/** What a pass is to do. */
export interface ReconcileOptions {
  agent: string;
  /** Only this run. */
  run?: string;
  /** Make no seed and take no step. */
  dryRun?: boolean;
  /** The `sd` program, by name or path. */
  sd?: string;
  sdTimeoutSecs?: number;
}

/** Something that a pass saw or did. A `flag` needs a person's decision; a `fault` is something broken. */
export type ReconcileEvent =
  | { kind: "busy" }
  | { kind: "seed"; run: string; step: string; visit: number; seed: Seed | undefined }
  | { kind: "step"; advanced: Advanced }
  | { kind: "would-step"; run: string; edge: Edge }
  | { kind: "flag"; run: string; reason: string }
  | { kind: "fault"; message: string };

const SD_TIMEOUT_SECS = 120;
/** One `sd show` covers this many runs, which keeps its command line short on every system. */
const RUNS_PER_SHOW = 250;
const ABANDONED = ["abandoned", "superseded", "failed"];
const NEEDS_A_PERSON = ["not_permitted", "gate_required", "needs_human"];

interface Pass {
  shuttle: Shuttle;
  options: ReconcileOptions;
  seeds: SeedFinder;
}

/** A step that is due, and why. */
interface Due {
  edge: Edge;
  evidence: JsonObject;
}

/**
 * Takes every step whose seed has closed or whose wait is over. A problem with one run is yielded as an event, and the
 * pass continues. If another pass is running, it yields `busy` and ends. The log is never locked while `sd` runs.
 * @throws {Failure} when the agent's name is bad, the gate has stopped it, or the one run that was asked for is unknown.
 */
export async function* reconcile(shuttle: Shuttle, options: ReconcileOptions): AsyncGenerator<ReconcileEvent> {
  const { log } = shuttle;
  const { dryRun = false, sd = "sd", sdTimeoutSecs = SD_TIMEOUT_SECS } = options;
  checkName("agent", options.agent);
  if (!dryRun) await shuttle.checkAgent?.(options.agent, "reconcile");
  using turn = dryRun ? undefined : await log.tryTurn("reconcile");
  if (!dryRun && turn === undefined) return yield { kind: "busy" };

  const pass = { shuttle, options, seeds: seedFinder(shuttle, openSd(sd, sdTimeoutSecs), { dryRun }) };
  const batches = options.run === undefined ? waitingRuns(shuttle) : [[await readRun(shuttle, options.run)]];
  const flagged = new Set<string>();
  for await (const runs of batches) {
    await pass.seeds.prefetch(runs);
    for (const run of runs) {
      for await (const event of reconcileRun(pass, run)) {
        if (event.kind === "flag") flagged.add(event.run);
        yield event;
      }
    }
  }
  if (options.run !== undefined) return;
  yield* (await unreadableLines(log)).map((message) => ({ kind: "fault" as const, message }));
  if (!dryRun && log.id !== undefined) await noteJob(shuttle, "reconcile", { flagged: flagged.size });
}

async function* waitingRuns(shuttle: Shuttle): AsyncGenerator<Run[]> {
  for await (const page of listRuns(shuttle, { waiting: true })) {
    while (page.length > 0) {
      await shuttle.log.refresh();
      const context = logContext(shuttle.log);
      const runs = await Promise.all(page.splice(0, RUNS_PER_SHOW).map(({ id }) => loadRun(shuttle.log, id, context)));
      yield runs.filter((run) => run !== undefined);
    }
  }
}

async function* reconcileRun({ shuttle, options, seeds }: Pass, run: Run): AsyncGenerator<ReconcileEvent> {
  if (isFinished(run)) return;
  if (run.damage !== undefined) return yield { kind: "fault", message: describeDamage(run.id, run.damage) };
  const { agent, dryRun } = options;
  try {
    // Limit the rounds, because a cycle of steps that are all due would never end.
    for (let roundsLeft = (run.workflow?.edges.length ?? 0) + 1; roundsLeft > 0; roundsLeft--) {
      const due: Due | undefined = (yield* dueBySeed(run, seeds)) ?? (yield* dueByTime(run, shuttle.clock()));
      if (due === undefined) return;
      const { edge, evidence } = due;
      const breach = signerBreach(run, edge, { agent });
      if (breach !== undefined) return yield { kind: "flag", run: run.id, reason: breach };
      if (dryRun) return yield { kind: "would-step", run: run.id, edge };
      const reconciled = { evidence, head: run.head };
      const advanced = await advanceRun(shuttle, { run: run.id, step: edge.step, agent, reconciled });
      yield { kind: "step", advanced };
      run = advanced.run;
    }
  } catch (error) {
    const code = error instanceof Failure ? error.code : "";
    const reason = messageOf(error).replace(`run '${run.id}': `, "");
    // Someone else moved the run meanwhile. The next pass will see its new state.
    if (code === "conflict") return;
    yield NEEDS_A_PERSON.includes(code)
      ? { kind: "flag", run: run.id, reason }
      : { kind: "fault", message: `run '${run.id}': ${reason}` };
  }
}

async function* dueBySeed(run: Run, seeds: SeedFinder): AsyncGenerator<ReconcileEvent, Due | undefined> {
  const edges = nextEdges(run);
  for (const edge of edges.filter(({ seed }) => seed !== undefined)) {
    const seed = await seeds.find(run, edge);
    yield { kind: "seed", run: run.id, step: edge.step, visit: visitOf(run), seed };
    if (seed?.status !== "closed") continue;
    const { id, outcome = null, closed_at = null } = seed;
    const evidence = { seed: id, outcome, closed_at };
    if (outcome === "done") return { edge, evidence };
    const isAbandoned = ABANDONED.some((known) => known === outcome);
    const fallback = edges.find(({ step }) => step === edge.onAbandon);
    if (isAbandoned && fallback !== undefined) return { edge: fallback, evidence };
    const reason = isAbandoned
      ? `seed ${id} closed as ${outcome}, and step '${edge.step}' declares no on_abandon`
      : `seed ${id} closed with no recognised outcome (${JSON.stringify(outcome)})`;
    yield { kind: "flag", run: run.id, reason };
  }
  return undefined;
}

/** Returns the timed step whose wait ended first, if any has ended. */
function* dueByTime(run: Run, nowMs: number): Generator<ReconcileEvent, Due | undefined> {
  let first: Due | undefined;
  let firstMs = nowMs + 1;
  for (const edge of nextEdges(run)) {
    if (edge.after === undefined) continue;
    const { since, endsMs } = waitOf(run, edge);
    if (endsMs === undefined) {
      yield {
        kind: "flag",
        run: run.id,
        reason: `step '${edge.step}' cannot start its wait: '${since}' is not a time`,
      };
    } else if (endsMs < firstMs) [first, firstMs] = [{ edge, evidence: { after: edge.after.text, since } }, endsMs];
  }
  return first;
}
