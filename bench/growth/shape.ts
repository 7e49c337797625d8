import type { EmbeddedGate, Workflows } from "../../mod.ts";
import { DIST } from "../../tools/project.ts";
import { HEDDLE, runOk } from "../measure.ts";

/** One thing that a user does, and how its time may grow with the size of its shape. */
export interface Job {
  /** `flat` work does not depend on the size; `linear` work reads or writes all of it. */
  grows: "flat" | "linear";
  /** Whether it uses up what it works on, and so is timed once. */
  once?: boolean;
  run(round: number): unknown;
}

/** A kind of input that can be made at any size. */
export interface Shape {
  /** What the size counts. */
  of: string;
  /** A small size and a usual one. The third is ten times the usual one. */
  sizes: readonly [number, number];
  /** Makes the input under `home`, and gives the jobs to time on it, in order. */
  make(home: string, size: number, stack: AsyncDisposableStack): Promise<Record<string, Job>> | Record<string, Job>;
}

/** A function that runs a line of words as `heddle`, on the state under `home`. */
export function heddleAt(home: string): (line: string, ...words: string[]) => string {
  return (line, ...words) =>
    runOk([HEDDLE, ...line.split(" "), ...words], { HEDDLE_HOME: home, QUIPU_SERVER: "embedded" });
}

/** Applies a policy, and opens the library on the state under `home`. */
export async function gateWith(home: string, policy: object, stack: AsyncDisposableStack): Promise<EmbeddedGate> {
  Deno.writeTextFileSync(`${home}/policy.json`, JSON.stringify(policy));
  heddleAt(home)(`gate apply ${home}/policy.json`);
  const { openGate } = await import(`${DIST}/library/mod.js`);
  return stack.use(await openGate({ env: { HEDDLE_HOME: home } }));
}

/** Opens the library's workflows on the log under `home`. */
export async function workflowsAt(home: string): Promise<Workflows> {
  const { openWorkflows } = await import(`${DIST}/library/mod.js`);
  return await openWorkflows({ env: { HEDDLE_HOME: home } });
}

/** A job whose time should not depend on the size. */
export const flat = (run: Job["run"]): Job => ({ grows: "flat", run });

/** A job whose time may grow as the size does. */
export const linear = (run: Job["run"]): Job => ({ grows: "linear", run });

/** A job that can be done only once. */
export const once = (job: Job): Job => ({ ...job, once: true });

/** The values of `make` for each number below `count`. */
export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}
