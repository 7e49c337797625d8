import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { connectTo } from "../../gate/adapters/mcp/connect_to.ts";
import { readHeaders } from "../../gate/adapters/mcp/headers_file.ts";
import { listTools } from "../../gate/adapters/mcp/list_tools.ts";
import { describeTools, starterForTools } from "../../gate/adapters/mcp/starter_for_tools.ts";
import { isToolName, TOOL_NAME_GRAMMAR } from "../../gate/model/tool_name.ts";
import type { Starter } from "../../gate/policy/starter.ts";
import { Failure } from "../../host/failure.ts";
import { print, printable, warn } from "../../host/output.ts";
import { expandHome, processEnv } from "../../host/paths.ts";
import { stopSignal } from "../../host/process_group.ts";
import { selfCommand } from "../../host/self.ts";
import { stateVariables } from "./state_variables.ts";

/** Writes a starter from a server's tools, and prints the entry for a host's MCP configuration. */
export async function initMcp(
  target: URL | string[],
  options: { agent: string; headers?: string; file: string; prefix: string; add(starter: Starter): string },
): Promise<void> {
  const { agent, headers, file, prefix } = options;
  using stop = stopSignal();
  const { name, tools } = await listTools(await connectTo(target, readHeaders(headers)), stop.signal);
  const starter = starterForTools(agent, tools);
  for (const { name } of tools.filter(({ name }) => !isToolName(name))) {
    warn(printable(`left out ${JSON.stringify(name)}: a tool's name must be ${TOOL_NAME_GRAMMAR}`));
  }
  if (starter.tools.length === 0) throw new Failure("bad_request", "the server has no tools to grant");
  const done = options.add(starter);

  const [command, ...self] = selfCommand();
  const paths = stateVariables();
  const server = target instanceof URL
    ? ["--url", target.href, ...headers === undefined ? [] : ["--headers", resolve(expandHome(headers))]]
    : ["--", ...target.map(anchor)];
  const args = [...self, "gate", "mcp-proxy", "--agent", agent, ...server];
  const entry = { command, args, env: paths.length > 0 ? Object.fromEntries(paths) : undefined };
  const key = name.replace(/^.*\//, "").replace(/[^\w-]+/g, "-").slice(0, 32) || "server";
  warn(printable(`${done}: ${describeTools(starter)}`));
  warn(printable(`Read it and run \`${prefix} apply ${file}\`. Then put this in your host's MCP configuration:`));
  if (processEnv("HEDDLE_STORE")) warn("(Add HEDDLE_STORE to its env yourself: it may contain a password.)");
  print(JSON.stringify({ mcpServers: { [key]: entry } }, undefined, 2));
}

/**
 * Makes a word absolute if it names an existing path, because a host starts the server in a directory of its choice.
 */
function anchor(word: string): string {
  return /[./]/.test(word) && existsSync(word) ? resolve(word) : word;
}
