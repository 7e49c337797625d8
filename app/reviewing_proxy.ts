import type { Host } from "../gate/adapters/hooks/hosts.ts";
import { readArguments } from "../gate/adapters/mcp/read_arguments.ts";
import { runningProxies } from "../gate/adapters/mcp/running_proxies.ts";
import type { Gate } from "../gate/admit/gate.ts";
import type { Call } from "../gate/model/call.ts";

/**
 * Returns whether a hook's call needs a person and will next reach an MCP proxy that also asks for one, so that the
 * hook need not. On any doubt it returns false, and the hook asks.
 */
export async function isReviewedByProxy(gate: Gate, call: Call, { mcpTools }: Host): Promise<boolean> {
  const prefixOf = (server: string): string => `${mcpTools.replace("*", server)}${mcpTools.slice(3, -1)}`;
  try {
    const named = runningProxies().filter(({ server }) => call.tool.startsWith(prefixOf(server)));
    if (named.length === 0 || !await gate.isReviewed(call)) return false;
    const hostPids = [Deno.ppid, await parentOf(Deno.ppid)];
    const [proxy, ...others] = named.filter(({ hostPid }) => hostPids.includes(hostPid));
    if (proxy === undefined || others.length > 0) return false;
    const { agentId, server, relativeTo: cwd } = proxy;
    const { arguments: args = {}, exactArguments } = call;
    const tool = call.tool.slice(prefixOf(server).length);
    // With a definition, a tool that this server has not listed is denied, and so does not count as reviewed.
    const asked = { agentId, tool, arguments: args, exactArguments, cwd, mcp: true, definition: { server } };
    return await gate.isReviewed({ ...asked, ...readArguments(args) });
  } catch {
    return false;
  }
}

/** Returns a process's parent id. A host starts its hook through a shell, so the host may be the hook's grandparent. */
async function parentOf(pid: number): Promise<number> {
  if (Deno.build.os === "linux") {
    return Number(/^PPid:\s*(\d+)/m.exec(Deno.readTextFileSync(`/proc/${pid}/status`))?.[1]);
  }
  const { stdout } = await new Deno.Command("/bin/ps", { args: ["-o", "ppid=", "-p", String(pid)] }).output();
  return Number(new TextDecoder().decode(stdout));
}
