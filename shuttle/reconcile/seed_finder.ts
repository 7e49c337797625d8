import type { SeedPlace } from "../log/run_log.ts";
import { runIri } from "../model/iris.ts";
import { nextEdges, type Run } from "../model/run.ts";
import type { Edge } from "../model/workflow.ts";
import type { Shuttle } from "../shuttle.ts";
import type { Sd, Seed } from "./sd.ts";

/** Finds the seed of each step that a run waits at, starting `sd` as seldom as it can. */
export interface SeedFinder {
  /** Fetches, in one call of `sd`, all the seeds that earlier passes created for these runs. */
  prefetch(runs: readonly Run[]): Promise<void>;
  /**
   * Returns the seed of a step on this visit, creating it if needed. A dry run creates none, and returns `undefined`
   * instead.
   */
  find(run: Run, edge: Edge): Promise<Seed | undefined>;
}

/** How many times the run has come into its present state. Each visit has seeds of its own. */
export function visitOf(run: Run): number {
  return run.visits.get(run.state) ?? 0;
}

/**
 * Returns the step name to give `sd`, which identifies a seed by run, step and visit, not by state. If steps with the
 * same name had seeds in two states, closing the first seed would complete both. So all but the first declared also
 * name their state.
 */
function seedStep({ workflow }: Run, edge: Edge): string {
  const first = workflow?.edges.find(({ step, seed }) => step === edge.step && seed !== undefined);
  return first?.from === edge.from ? edge.step : `${edge.step}/${edge.from}`;
}

/**
 * Creates the finder of runs' seeds. The ids of seeds are kept in the index. Without them, `sd create` finds each seed
 * again.
 */
export function seedFinder({ log, settings }: Shuttle, sd: Sd, { dryRun }: { dryRun: boolean }): SeedFinder {
  let fetched = new Map<string, Seed>();
  const placeOf = (run: Run, edge: Edge): SeedPlace => ({
    run: run.id,
    step: seedStep(run, edge),
    visit: visitOf(run),
  });
  return {
    async prefetch(runs): Promise<void> {
      const places = runs.flatMap((run) => nextEdges(run).filter(({ seed }) => seed).map((edge) => placeOf(run, edge)));
      const ids = (await log.runs.seedIds(places)).filter((id) => id !== undefined);
      // One deleted seed fails the whole call. Each is then requested separately, and reported if that fails too.
      const seeds = ids.length === 0 ? [] : await sd.show(ids).catch(() => []);
      fetched = new Map(seeds.map((seed) => [seed.id, seed]));
    },
    async find(run, edge): Promise<Seed | undefined> {
      const iri = runIri(settings.namespace, run.id);
      const place = placeOf(run, edge);
      const [id] = await log.runs.seedIds([place]);
      const known = id === undefined ? undefined : fetched.get(id);
      if (known !== undefined && (known.workflow_run ?? iri) === iri) return known;
      if (dryRun) return id === undefined ? undefined : (await sd.show([id]))[0];
      const { title = "", labels = [] } = edge.seed ?? {};
      const seed = await sd.create({ runIri: iri, step: place.step, visit: place.visit, title, labels });
      await log.runs.rememberSeed(place, seed.id);
      return seed;
    },
  };
}
