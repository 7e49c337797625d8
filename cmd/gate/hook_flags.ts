import type { HookSidecar } from "../../app/open_hook_gate.ts";
import { HOST_NAMES } from "../../gate/adapters/hooks/hosts.ts";
import { UsageError } from "../command.ts";
import { choice, optional, text, toggle, withDefault } from "../flags.ts";
import { holdTime } from "./common.ts";

/**
 * How long a hook may take beyond its wait. With the default wait, the total is under a minute, the shortest timeout of
 * any host.
 */
export const GRACE_SECS = 10;

/** How long a hook holds a call for a person by default. */
export const DEFAULT_WAIT_SECS = 45;

/** The `--host` flag. */
export const hostFlag = choice(HOST_NAMES, "The program that runs the agent");

/** The flags of the hook, which `install` passes on to it. */
export const hookFlags = {
  host: hostFlag,
  agent: text("ID", "The agent. Each conversation becomes a child of it"),
  wait: withDefault(holdTime("How long to hold a call that needs a person, or 0"), `${DEFAULT_WAIT_SECS}s`),
  serveSock: optional(text("ADDRESS", "Ask the sidecar there, and not the store")),
  credentialFile: optional(text("FILE", "The lineage credential for the sidecar")),
};

/** The flags that choose a settings file. The user's own is the default. */
export const settingsFlags = {
  project: toggle("Use the settings of the current directory, not the user's"),
  settings: optional(text("FILE", "Use this settings file, such as one that only root can change")),
};

/** Returns the sidecar that the flags name, if any. */
export function sidecarOf(values: { serveSock?: string; credentialFile?: string }): HookSidecar | undefined {
  const { serveSock: address, credentialFile } = values;
  if (address !== undefined && credentialFile !== undefined) return { address, credentialFile };
  if (address === undefined && credentialFile === undefined) return undefined;
  throw new UsageError("--serve-sock and --credential-file go together");
}
