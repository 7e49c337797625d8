import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { listTools } from "../../gate/adapters/mcp/list_tools.ts";
import { startServer } from "../../gate/adapters/mcp/start_server.ts";
import { starterForTools } from "../../gate/adapters/mcp/starter_for_tools.ts";
import { isToolName, TOOL_NAME_GRAMMAR } from "../../gate/model/tool_name.ts";
import { type Kept, writeStarter } from "../../gate/policy/starter.ts";
import { Failure } from "../../host/failure.ts";
import { print, printable, warn } from "../../host/output.ts";
import { processEnv } from "../../host/paths.ts";
import { stopSignal } from "../../host/process_group.ts";
import { selfCommand } from "../../host/self.ts";
import { stateVariables } from "./state_variables.ts";

/** `init -- CMD`: writes a starter from a server's tools, and prints the entry for a host's MCP configuration. */
export async function initMcp(
  argv: string[],
  options: { agent: string; file: string; prefix: string; kept: Kept },
): Promise<void> {
  const { agent, file, prefix, kept } = options;
  using stop = stopSignal();
  const { name, tools } = await listTools((receive) => startServer(argv, receive), stop.signal);
  const starter = starterForTools(agent, tools);
  for (const { name } of tools.filter(({ name }) => !isToolName(name))) {
    warn(printable(`left out ${JSON.stringify(name)}: a tool's name must be ${TOOL_NAME_GRAMMAR}`));
  }
  if (starter.tools.length === 0) throw new Failure("bad_request", `'${argv.join(" ")}' has no tools to grant`);
  writeStarter(file, { ...starter, kept }, prefix);

  const [command, ...self] = selfCommand();
  const paths = stateVariables();
  const args = [...self, "gate", "mcp-proxy", "--agent", agent, "--", ...argv.map(anchor)];
  const entry = { command, args, env: paths.length > 0 ? Object.fromEntries(paths) : undefined };
  const key = name.replace(/^.*\//, "").replace(/[^\w-]+/g, "-").slice(0, 32) || "server";
  const reviewed = starter.rules[0]?.value.tools?.length ?? 0;
  warn(printable(`wrote ${file}: ${starter.tools.length} tools, ${reviewed} under review`));
  warn(printable(`Read it and run \`${prefix} apply ${file}\`. Then put this in your host's MCP configuration:`));
  if (processEnv("HEDDLE_STORE")) warn("(Add HEDDLE_STORE to its env yourself: it may hold a password.)");
  print(JSON.stringify({ mcpServers: { [key]: entry } }, undefined, 2));
}

/** A host starts the server in a directory of its own choosing, so a word that is a path from here is made absolute. */
function anchor(word: string): string {
  return /[./]/.test(word) && existsSync(word) ? resolve(word) : word;
}
