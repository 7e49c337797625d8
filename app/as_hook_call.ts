// Lets `gate check` judge a call as the hook would.
import { HOST_NAMES, type HostName, HOSTS } from "../gate/adapters/hooks/hosts.ts";
import { incidentalArgs } from "../gate/adapters/hooks/incidental_args.ts";
import { findProject, inspectCall } from "../gate/adapters/hooks/inspect_call.ts";
import { patchedFiles } from "../gate/adapters/hooks/translate_event.ts";
import { toolUse } from "../gate/effects/tool_use.ts";
import type { Admitter, Call } from "../gate/model/call.ts";
import { absolute } from "../host/paths.ts";
import { matches } from "../host/pattern.ts";
import type { JsonObject } from "../seal/json.ts";
import { hookScope } from "./run_hook.ts";

/**
 * Returns the host that has a tool of this name. The arguments distinguish an MCP server's `write_file` from Gemini
 * CLI's.
 */
export function hostOf(tool: string, args: JsonObject = {}): HostName | undefined {
  const { reads = [], lists = [], writes = [] } = toolUse(tool, args) ?? {};
  const isFileCall = /^[A-Z]/.test(tool) || [...reads, ...lists, ...writes].length > 0;
  return HOST_NAMES.find((name) => {
    const { shellTools, fileTools, patchTool, mcpTools } = HOSTS[name];
    return [...shellTools, patchTool].includes(tool) || isFileCall && fileTools.includes(tool) ||
      matches(mcpTools, tool);
  });
}

/** Adds to a call the facts that the hook would add. Its directory defaults to the current one. */
export async function asHookCall(
  gate: Admitter,
  call: Call,
  { host: name, commandNames }: { host: HostName; commandNames: readonly string[] },
): Promise<Call> {
  const { tool, arguments: given = {} } = call;
  const [host, cwd] = [HOSTS[name], absolute(call.cwd ?? Deno.cwd())];
  const patch = tool === host.patchTool && typeof given.command === "string"
    ? { arguments: { ...given, file_paths: patchedFiles(given.command) }, exactArguments: undefined }
    : undefined;
  const scope = hookScope(cwd, { commandNames });
  const { project } = await gate.standing({ agentId: call.agentId });
  // Only a conversation's lease has a project. A conversation signs as the agent that its hook was installed for.
  const agentId = project === undefined ? call.agentId : call.agentId.replace(/\/.*/, "");
  const inspection = { ...scope, host, agentId, project: project ?? findProject(cwd, scope.env) };
  const found = await inspectCall({ tool, arguments: patch?.arguments ?? given, cwd }, inspection);
  return { ...call, ...patch, ...found, cwd, incidental: incidentalArgs(tool, [name]) };
}
