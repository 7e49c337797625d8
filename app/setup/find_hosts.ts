import { installedHook } from "../../gate/adapters/hooks/edit_settings.ts";
import { HOST_NAMES, type HostName, HOSTS, userDir } from "../../gate/adapters/hooks/hosts.ts";
import { readSettings } from "../../gate/adapters/hooks/settings_file.ts";
import { unlessMissing } from "../../host/failure.ts";
import { processEnv } from "../../host/paths.ts";

/** The agent that coding agents and wrapped servers are put under, unless another is named. */
export const DEFAULT_AGENT = "coder";

/** The hosts that have a directory of settings for this user, or a program on PATH. */
export function findHosts(): HostName[] {
  const dirs = processEnv("PATH")?.split(":").filter((dir) => dir.startsWith("/")) ?? [];
  return HOST_NAMES.filter((name) =>
    [userDir(HOSTS[name], processEnv), ...dirs.map((dir) => `${dir}/${HOSTS[name].program}`)].some(canSee)
  );
}

/** How our hook in the user's settings for a host was installed. Nothing if there is none, or they cannot be read. */
export function presentHook(host: HostName): ReturnType<typeof installedHook> {
  try {
    return installedHook(readSettings(host, { project: false }));
  } catch {
    return undefined;
  }
}

/** The agent of the hooks that are there. Taking any other would put a killed agent's hosts back to work. */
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
