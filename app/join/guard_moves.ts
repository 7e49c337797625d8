// The gate, as the workflow engine sees it. Where there is no gate, nothing of it is loaded or made.
import { DatabaseSync } from "node:sqlite";
import type { AgentGate } from "../../gate/admit/agent_gate.ts";
import type { Gate } from "../../gate/admit/gate.ts";
import { type GateSettings, gateSettings } from "../../gate/store/settings.ts";
import { Failure, unlessMissing } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import type { RunLog } from "../../shuttle/log/run_log.ts";
import type { Shuttle } from "../../shuttle/shuttle.ts";

/** The formats of DeadBolt's own store. */
const DEADBOLT_VERSIONS = [0, 1];

/** Learning the OS user's name would add a tenth to every step, and each record names its agent already. */
const ACTOR = "workflow";

/** The parts of the engine that ask the gate. */
export type MoveGuard = Required<Pick<Shuttle, "guard" | "checkAgent" | "onMoved">>;

/** Guards a log with whichever gate `findGate` gives at the time of each move. */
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
    // The move stands whatever becomes of this, and the gate learns of it at the next admission.
    onMoved: (run, agent) =>
      ask((gate, { reportMove }) => reportMove(gate, agent, { run, log })).then(() => true, () => false),
  };
}

/** Opens the gate that an environment names once there is one, and keeps it until it is disposed of. */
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

/** The settings of the gate that an environment names, unless it is plain that there is none. */
function existingGate(env: Env): GateSettings | undefined {
  // With no home there is no default store, and shuttle's own variables are enough to run workflows.
  const settings = gateSettings({}, (name) => env(name) ?? (name === "HOME" ? env("USERPROFILE") ?? "/-" : undefined));
  const { storeUrl, dbPath } = settings;
  if (storeUrl !== undefined) return settings;
  return unlessMissing(() => Deno.statSync(dbPath)) === undefined || isDeadbolts(dbPath) ? undefined : settings;
}

/**
 * Whether a store is still DeadBolt's. Opening DeadBolt's store would migrate it from under DeadBolt, which no workflow
 * verb should do.
 */
function isDeadbolts(dbPath: string): boolean {
  try {
    using db = new DatabaseSync(dbPath, { readOnly: true });
    const isEmpty = db.prepare("SELECT 1 FROM sqlite_schema").get() === undefined;
    return !isEmpty && DEADBOLT_VERSIONS.includes(Number(db.prepare("PRAGMA user_version").get()?.user_version));
  } catch {
    // Opening it as a gate says what is wrong.
    return false;
  }
}
