import { answerEvent, type HookOptions } from "../gate/adapters/hooks/answer_event.ts";
import { withSaltedKey } from "../gate/adapters/hooks/call_salt.ts";
import { gatePlaces } from "../gate/adapters/hooks/gate_places.ts";
import type { InspectScope } from "../gate/adapters/hooks/inspect_call.ts";
import type { HookEvent } from "../gate/adapters/hooks/parse_event.ts";
import type { Place } from "../gate/adapters/hooks/place_finder.ts";
import { Gate } from "../gate/admit/gate.ts";
import { absolute, processEnv, withSomeHome } from "../host/paths.ts";
import { matches } from "../host/pattern.ts";
import { settingsFrom } from "../shuttle/shuttle.ts";
import { type HookSidecar, openHookGate } from "./open_hook_gate.ts";

/** How a hook was set up. */
export interface HookSetup extends Omit<HookOptions, "scope"> {
  readonly sidecar: HookSidecar | undefined;
  /** The first word of each of the program's commands. */
  readonly commandNames: readonly string[];
  /** The file that the hook was installed in, where that is not a usual one. */
  readonly settingsFile: string | undefined;
}

/**
 * Answers one hook event, guarding the gate's and the workflow engine's files. Returns any denial or question.
 * @throws {Failure} when the gate cannot be reached.
 */
export async function runHook(event: HookEvent, setup: HookSetup): ReturnType<typeof answerEvent> {
  const { sidecar } = setup;
  const scope = hookScope(event.call.cwd, setup);
  const gate = await openHookGate(sidecar);
  try {
    return await answerEvent(gate, withSaltedKey(event, sidecar?.credentialFile), {
      ...setup,
      scope,
      isReviewedByProxy: async (call) =>
        gate instanceof Gate && matches(setup.host.mcpTools, call.tool) &&
        await (await import("./reviewing_proxy.ts")).isReviewedByProxy(gate, call, setup.host),
    });
  } finally {
    await gate.close();
  }
}

/** Returns the paths and commands that the guard protects from an agent working in `cwd`. */
export function hookScope(cwd: string, setup: Pick<HookSetup, "commandNames"> & Partial<HookSetup>): InspectScope {
  const { sidecar, commandNames, settingsFile } = setup;
  // A user with no home has nothing under it to guard, which is no reason to fail.
  const env = withSomeHome(processEnv);
  const { stateDir, keyDir } = settingsFrom(env);
  const place = (contains: Place["contains"], path?: string): Place[] =>
    path ? [{ contains, path: absolute(path) }] : [];
  const places: Place[] = [
    ...gatePlaces(cwd, env),
    ...place("state", stateDir),
    ...place("keys", keyDir),
    { contains: "keys", path: ".config/shuttle" },
    ...place("keys", sidecar?.credentialFile),
    ...place("settings", settingsFile),
  ];
  return { places, commandNames, env };
}
