import { systemClock } from "../host/clock.ts";
import { type Env, processEnv } from "../host/paths.ts";
import { refuseFrozenWindow } from "../shuttle/graph/frozen_windows.ts";
import { settingsFrom, type Shuttle, type ShuttleSettings } from "../shuttle/shuttle.ts";
import { gateFinder, guardMoves } from "./join/guard_moves.ts";
import { readRules } from "./join/read_rules.ts";
import { openFileLog, openLog } from "./open_log.ts";

/** Settings that override the environment, and the parts that can be replaced. */
export type ShuttleOptions =
  & Partial<ShuttleSettings & Pick<Shuttle, "clock" | "guard" | "progress">>
  & {
    env?: Env;
    /** Use this host's own log, even one that has been closed. */
    isLocal?: boolean;
  };

/**
 * Opens the workflow engine, for the command line, the sidecar and the library alike. It creates no files yet. Each
 * move is checked by the environment's gate, if one exists at the time of the move.
 */
export function openShuttle(options: ShuttleOptions = {}): Shuttle {
  const { env = processEnv, clock = systemClock, progress } = options;
  const settings = settingsFrom(env, options);
  const log = options.isLocal ? openFileLog(settings, { progress }) : openLog(settings, env, { progress });
  const checkWindow = (window: string): void => refuseFrozenWindow({ log, settings }, window);
  const gate = gateFinder(env);
  const guarding = options.guard === undefined ? guardMoves(log, gate.find) : { guard: options.guard };
  const close = (): void => [log, gate].forEach((part) => part[Symbol.dispose]());
  return { settings, log, clock, readRules, ...guarding, checkWindow, progress, [Symbol.dispose]: close };
}
