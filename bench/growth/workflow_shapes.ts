import assert from "node:assert/strict";
import type { EmbeddedGate } from "../../mod.ts";
import { DIST } from "../../tools/project.ts";
import { TICKET } from "../workflow_data.ts";
import { flat, heddleAt, type Job, linear, once, type Shape, times, workflowsAt } from "./shape.ts";

const CALLS = 100;
const SIGNER = { agent: "bench" };
const DEFINITION = { ...TICKET, type: undefined, at: undefined };
const RUNS_PER_WINDOW = 20;
const RUNS_QUERY = "SELECT ?run { ?run aegis:runOf ?workflow }";

const start = (run: string, at = TICKET.at): object => ({ type: "start", run, definition: "ticket", at });

function step(run: string, name: string, at = TICKET.at): object {
  return { type: "transition", run, definition: "ticket", at, ...TICKET.transitions.find(({ step }) => step === name) };
}

const wholeRun = (
  run: string,
  at?: string,
): object[] => [start(run, at), step(run, "claim", at), step(run, "finish", at)];

/** The jobs that read a whole log, which `bench` has signed. */
function overTheLog(home: string): Record<string, Job> {
  const heddle = heddleAt(home);
  Deno.writeTextFileSync(`${home}/keys.ttl`, heddle("keys init bench"));
  heddle(`keys register ${home}/keys.ttl`);
  return {
    "status": linear(() => heddle("status --json")),
    "reconcile": linear(() => heddle("reconcile --agent bench")),
    "audit --keys": linear(() => heddle(`audit --keys ${home}/keys.ttl`)),
    "checkpoint": linear(() => heddle("checkpoint")),
    "export": once(linear(() => heddle("export"))),
    "export, with nothing new": flat(() => heddle("export")),
  };
}

const longRun: Shape = {
  of: "steps in one run",
  sizes: [10, 200],
  async make(home, size, stack) {
    const heddle = heddleAt(home);
    const { openGate } = await import(`${DIST}/library/mod.js`);
    const gate: EmbeddedGate = stack.use(await openGate({ env: { HEDDLE_HOME: home } }));
    await gate.ensure("a", { idleSecs: "none" });
    await gate.policy("a", { tools: ["work"] });
    using workflows = await workflowsAt(home);
    await workflows.define({ ...DEFINITION, states: { claimed: { tools: ["work"] } } });
    await workflows.start("ticket", "r", SIGNER);
    for (let n = 0; n < size; n++) await workflows.advance("r", { ...SIGNER, step: n === 0 ? "claim" : "note" });
    return {
      ...overTheLog(home),
      "advance": linear(() => heddle("advance r --step note --agent bench")),
      "status RUN": linear(() => heddle("status r")),
      "history": linear(() => heddle("history r")),
      "diagram --run": linear(() => heddle("diagram ticket --run r")),
      "verify": linear(() => heddle("verify r")),
      "gate bind": linear(() => heddle("gate bind --agent a --run r")),
      "gate check, bound to it": linear(() => heddle("gate check --agent a --tool work")),
      [`${CALLS} dispatches, bound to it`]: flat(async () => {
        for (let done = 0; done < CALLS; done++) assert((await gate.dispatch("a", "work", () => 1)).executed);
      }),
    };
  },
};

const manyWindows: Shape = {
  of: "windows",
  sizes: [6, 24],
  make(home, size) {
    const heddle = heddleAt(home);
    const month = (n: number): string => new Date(Date.UTC(2000, n)).toISOString().slice(0, "YYYY-MM".length);
    const runs = times(size * RUNS_PER_WINDOW, (n) => wholeRun(`r${n}`, `${month(n / RUNS_PER_WINDOW)}-01T00:00:00Z`));
    Deno.writeTextFileSync(
      `${home}/runs.jsonl`,
      [TICKET, ...runs.flat()].map((each) => JSON.stringify(each)).join("\n"),
    );
    return {
      "import-run": once(linear(() => heddle(`import-run ${home}/runs.jsonl --agent bench`))),
      ...overTheLog(home),
      "query": linear(() => heddle("query", RUNS_QUERY)),
      "query --window": flat(() => heddle(`query --window ${month(0)}`, RUNS_QUERY)),
      "verify --window": flat(() => heddle(`verify --window ${month(0)}`)),
      "freeze-window": flat((round) => heddle(`freeze-window ${month(round)}`)),
      "verify": flat(() => heddle(`verify r${size * RUNS_PER_WINDOW - 1}`)),
      "start": flat((round) => heddle(`start ticket new${round} --agent bench`)),
    };
  },
};

/** A log in which each run follows a `define` of its own. Verifying a run reads each version that its window holds. */
function manyDefines(of: string, definition: (n: number) => object, verifying: typeof flat): Shape {
  return {
    of,
    sizes: [10, 300],
    async make(home, size) {
      const heddle = heddleAt(home);
      using workflows = await workflowsAt(home);
      for (let n = 0; n < size; n++) {
        await workflows.define(definition(n));
        await workflows.start("ticket", `r${n}`, SIGNER);
      }
      Deno.writeTextFileSync(`${home}/ticket.json`, JSON.stringify(DEFINITION));
      return {
        ...overTheLog(home),
        "verify": verifying(() => heddle("verify r0")),
        "status RUN": flat(() => heddle("status r0")),
        "start": flat((round) => heddle(`start ticket new${round} --agent bench`)),
        "define": flat(() => heddle(`define ${home}/ticket.json`)),
      };
    },
  };
}

const manyRepeats = manyDefines("repeats of one definition", () => DEFINITION, flat);
const manyVersions = manyDefines("versions of a workflow", (n) => {
  return { ...DEFINITION, transitions: [...TICKET.transitions, { step: `skip-${n}`, from: "open", to: "done" }] };
}, linear);

const largeDefinition: Shape = {
  of: "states in a workflow",
  sizes: [10, 300],
  make(home, size) {
    const heddle = heddleAt(home);
    const transitions = times(size, (n) => ({ step: `to-${n + 1}`, from: `s${n}`, to: `s${n + 1}` }));
    const definition = { name: "long", initial: "s0", terminal: [`s${size}`], transitions };
    Deno.writeTextFileSync(`${home}/long.json`, JSON.stringify(definition));
    return {
      "define": linear(() => heddle(`define ${home}/long.json`)),
      "start": linear((round) => heddle(`start long r${round} --agent bench`)),
      "advance": linear((round) => heddle(`advance r${round} --step to-1 --agent bench`)),
      "diagram": linear(() => heddle("diagram long")),
      "export": once(linear(() => heddle("export"))),
    };
  },
};

const manySigners: Shape = {
  of: "signers",
  sizes: [10, 200],
  async make(home, size) {
    const heddle = heddleAt(home);
    using workflows = await workflowsAt(home);
    await workflows.define(DEFINITION);
    for (let n = 0; n < size; n++) await workflows.start("ticket", `r${n}`, { agent: `a${n}` });
    Deno.writeTextFileSync(`${home}/keys.json`, heddle("keys list --json"));
    return {
      "keys list": linear(() => heddle("keys list")),
      "keys register": once(linear(() => heddle(`keys register ${home}/keys.json`))),
      "audit --keys": linear(() => heddle(`audit --keys ${home}/keys.json`)),
      "export": once(linear(() => heddle("export"))),
      "verify": linear(() => heddle("verify r0")),
      "advance": flat((round) => heddle(`advance r${round} --step claim --agent a0`)),
      "keys rotate": flat((round) => heddle(`keys rotate a${round + 1}`)),
      "doctor": linear(() => heddle("doctor")),
    };
  },
};

/** The ways in which the workflow engine's input grows. */
export const WORKFLOW_SHAPES: Shape[] = [longRun, manyWindows, manyRepeats, manyVersions, largeDefinition, manySigners];
