import { processEnv } from "../../host/paths.ts";
import { IDENTITY_GRAPH } from "../../quipu/windows.ts";
import { openTarget, type Surroundings, type Target } from "../../shuttle/graph/destination.ts";
import { settingsFrom } from "../../shuttle/shuttle.ts";
import type { Invocation } from "../command.ts";
import { optional, text, withDefault } from "../flags.ts";
import { shuttleFlags } from "./common.ts";

/** The flags of every command that uses a graph. */
export const graphFlags = {
  ...shuttleFlags,
  to: optional(text("URL|embedded", "The graph; by default QUIPU_SERVER, else that of the last export, else embedded")),
};

/** The `--identity-graph` of the commands that read or write keys. */
export const identityFlag = withDefault(text("IRI", "The graph in which keys are registered"), IDENTITY_GRAPH);

/** What `freeze-window` and `thaw-window` take. */
export const windowParameters = {
  args: { month: text("YYYY-MM", "The window: the month in which its runs started") },
  flags: { ...graphFlags, agent: withDefault(text("AGENT", "Who does it, for the server's history"), "shuttle") },
};

/** Returns the settings from the command line and the environment that choose a graph. */
export function surroundingsOf({ to }: { to?: string }, { name }: Invocation): Surroundings {
  return { stateDir: settingsFrom(processEnv).stateDir, env: processEnv, to, asShuttle: name === "shuttle" };
}

/** Opens the graph that a command should use. Only `export` creates an embedded one. */
export function targetFor(values: { to?: string; create?: boolean }, call: Invocation): Promise<Target> {
  return openTarget({ ...surroundingsOf(values, call), create: values.create });
}
