// The gate, as the workflow engine sees it. If there is no gate, none of its code is loaded and no store is created.
import { DatabaseSync } from "node:sqlite";
import type { AgentGate } from "../../gate/admit/agent_gate.ts";
import type { Gate } from "../../gate/admit/gate.ts";
import { type GateSettings, gateSettings } from "../../gate/store/settings.ts";
import { Failure, unlessMissing } from "../../host/failure.ts";
import { type Env, withSomeHome } from "../../host/paths.ts";
import type { RunLog } from "../../shuttle/log/run_log.ts";
import type { Shuttle } from "../../shuttle/shuttle.ts";

/** The formats of DeadBolt's own store. */
const DEADBOLT_VERSIONS = [0, 1];

/**
 * A fixed actor: looking up the OS user would make each step a tenth slower, and each record names its agent anyway.
 */
const ACTOR = "workflow";

/** The parts of the engine that ask the gate. */
export type MoveGuard = Required<Pick<Shuttle, "guard" | "checkAgent" | "onMoved">>;

/** Returns the guard for a log's moves, which asks whichever gate `findGate` returns at the time of each move. */
export function guardMoves(log: RunLog, findGate: () => Promise<AgentGate | undefined>): MoveGuard {
  async function ask<T>(
    question: (gate: AgentGate, judge: typeof import("./judge_move.ts")) => Promise<T>,
  ): Promise<T | undefined> {
    const gate = await findGate();
    return gate && await question(gate, await import("./judge_move.ts"));
  }
  return {
    guard: (move, run) =>
      ask((gate, { judgeMove }) => judgeMove(gate, move, { run, log })).catch((error) => {
        // A run whose gate is broken must still be able to end.
        if (move.verb === "cancel" && error instanceof Failure && error.code === "store_unavailable") return undefined;
        throw error;
      }),
    checkAgent: async (agent, verb) => void await ask((gate, { checkMover }) => checkMover(gate, { agent, verb })),
    // The move is recorded even if this report fails. The gate then learns of it at the next admission.
    onMoved: (run, agent) =>
      ask((gate, { reportMove }) => reportMove(gate, agent, { run, log })).then(() => true, () => false),
  };
}

/** Opens the environment's gate on the first `find` at which it exists, and keeps it open until disposed of. */
export function gateFinder(env: Env): { find(): Promise<Gate | undefined> } & Disposable {
  let opening: Promise<Gate> | undefined;
  return {
    async find(): Promise<Gate | undefined> {
      const settings = opening === undefined ? existingGate(env) : undefined;
      if (settings !== undefined) {
        opening = import("../open_gate.ts").then(({ openGate }) =>
          openGate(settings, { env, existing: true, actor: ACTOR })
        );
      }
      return await opening?.catch((error) => {
        opening = undefined;
        if (error instanceof Failure && error.code === "not_found") return undefined;
        throw error;
      });
    },
    [Symbol.dispose]: () => void opening?.then((gate) => gate.close()).catch(() => {}),
  };
}

/** Returns the settings of the environment's gate, or `undefined` if its store is missing or is still DeadBolt's. */
function existingGate(env: Env): GateSettings | undefined {
  // With no home there is no default store, and shuttle's own variables are enough to run workflows.
  const settings = gateSettings({}, withSomeHome(env));
  const { storeUrl, dbPath } = settings;
  if (storeUrl !== undefined) return settings;
  return unlessMissing(() => Deno.statSync(dbPath)) === undefined || isDeadbolts(dbPath) ? undefined : settings;
}

/**
 * Returns whether a store is still in DeadBolt's format. Opening it as a gate would migrate it while DeadBolt may be
 * using it, which no workflow command should do.
 */
function isDeadbolts(dbPath: string): boolean {
  try {
    using db = new DatabaseSync(dbPath, { readOnly: true });
    const isEmpty = db.prepare("SELECT 1 FROM sqlite_schema").get() === undefined;
    return !isEmpty && DEADBOLT_VERSIONS.includes(Number(db.prepare("PRAGMA user_version").get()?.user_version));
  } catch {
    // Let the attempt to open it as a gate report the error.
    return false;
  }
}
