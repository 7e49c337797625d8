import { HOST_NAMES, type HostName, HOSTS } from "./hosts.ts";

/** The arguments of a host's tool that do not change what a call does, so that an approval ignores them. */
export function incidentalArgs(tool: string, hosts: readonly HostName[] = HOST_NAMES): string[] {
  return hosts.flatMap((host) =>
    Object.hasOwn(HOSTS[host].incidentalArgs, tool) ? HOSTS[host].incidentalArgs[tool] ?? [] : []
  );
}
