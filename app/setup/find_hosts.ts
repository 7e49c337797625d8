import { installedHook } from "../../gate/adapters/hooks/edit_settings.ts";
import { HOST_NAMES, type HostName, HOSTS, userDir } from "../../gate/adapters/hooks/hosts.ts";
import { readSettings } from "../../gate/adapters/hooks/settings_file.ts";
import { unlessMissing } from "../../host/failure.ts";
import { processEnv } from "../../host/paths.ts";

/** The agent that coding agents and wrapped servers are put under, unless another is named. */
export const DEFAULT_AGENT = "coder";

/** Returns the hosts that have a settings directory for this user, or a program on PATH. */
export function findHosts(): HostName[] {
  const dirs = processEnv("PATH")?.split(":").filter((dir) => dir.startsWith("/")) ?? [];
  return HOST_NAMES.filter((name) =>
    [userDir(HOSTS[name], processEnv), ...dirs.map((dir) => `${dir}/${HOSTS[name].program}`)].some(canSee)
  );
}

/**
 * Returns how Heddle's hook is installed in the user's settings for a host, or `undefined` if there is none or the
 * settings cannot be read.
 */
export function presentHook(host: HostName): ReturnType<typeof installedHook> {
  try {
    return installedHook(readSettings(host, { project: false }));
  } catch {
    return undefined;
  }
}

/**
 * Returns the agent of the installed hooks, or the default. Switching to another would let a killed agent's hosts work
 * again.
 */
export function presentAgent(): string {
  return HOST_NAMES.map(presentHook).find((hook) => hook?.isLocal)?.agentId ?? DEFAULT_AGENT;
}

function canSee(path: string): boolean {
  try {
    return unlessMissing(() => Deno.statSync(path)) !== undefined;
  } catch {
    // PATH may name a directory that this user cannot enter.
    return false;
  }
}
