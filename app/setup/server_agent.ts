// Builds the policy file's agent for a server in a host's MCP configuration.
import { connectTo } from "../../gate/adapters/mcp/connect_to.ts";
import type { ConfiguredServer } from "../../gate/adapters/mcp/host_config.ts";
import { listTools } from "../../gate/adapters/mcp/list_tools.ts";
import { starterForTools } from "../../gate/adapters/mcp/starter_for_tools.ts";
import type { PolicyFile } from "../../gate/policy/policy_schema.ts";
import type { Starter } from "../../gate/policy/starter.ts";
import { Failure } from "../../host/failure.ts";
import { expandHome, parentOf, processEnv } from "../../host/paths.ts";
import { matches } from "../../host/pattern.ts";
import type { JsonObject } from "../../seal/json.ts";

const MAX_NAME_CHARS = 64;

/** Thrown for a variable that has a value only inside the host, such as VS Code's `${input:token}`. */
export class UnknownVariable extends Failure {
  constructor(variable: string) {
    super("bad_request", `${variable} has no value here`);
  }
}

/** Returns a server's name as hosts spell it in the names of its tools. */
export function nameOf({ key }: ConfiguredServer): string {
  return key.replace(/[^\w-]/g, "_").replace(/^-|^$/, "_").slice(0, MAX_NAME_CHARS);
}

/**
 * Starts a server as its host would, and lists its tools. `file` is the configuration.
 * @throws {Failure} when it does not list them.
 */
export async function toolsOf(server: ConfiguredServer, file: string, signal: AbortSignal): Promise<JsonObject[]> {
  const { command, args = [], url = "", cwd, env, headers } = server.entry;
  const project = server.project ?? parentOf(file).replace(/\/\.(cursor|vscode)$/, "");
  const known = new Map([["workspaceFolder", project], ["userHome", expandHome("~/.").slice(0, -2)]]);
  const expand = (text: string): string =>
    text.replace(/\$\{(?:env:)?(.*?)(?::-(.*?))?\}/g, (variable, name, fallback) => {
      const value = known.get(name) ?? (/^\w+$/.test(name) ? processEnv(name) : undefined) ?? fallback;
      if (value === undefined) throw new UnknownVariable(variable);
      return value;
    });
  const expandAll = (values: object = {}): [string, string][] =>
    Object.entries(values).flatMap(([name, value]) => value === null ? [] : [[name, expand(String(value))]]);
  const target = command === undefined ? URL.parse(expand(url)) : [command, ...args].map(expand);
  if (target === null) throw new Failure("bad_request", "its 'url' is not a URL");
  const place = { cwd: cwd === undefined ? project : expand(cwd), env: Object.fromEntries(expandAll(env)) };
  return (await listTools(await connectTo(target, new Headers(expandAll(headers)), place), signal)).tools;
}

/**
 * Returns the starter policy for a server, under `parent`. Without a list of its tools, every call needs a person. It
 * reuses an id from `agents` only if that agent is for the same server, which is judged by whether they share a tool.
 */
export function serverStarter(
  server: ConfiguredServer,
  tools: readonly JsonObject[] | undefined,
  { parent, agents }: { parent: string; agents: PolicyFile["agents"] },
): Starter {
  const base = `${parent}/mcp.${nameOf(server)}`;
  const isOther = (id: string): boolean => {
    if (!Object.hasOwn(agents, id)) return false;
    const { parent: itsParent, tools: held = [] } = agents[id] ?? {};
    const sharesTool = tools?.some(({ name }) => held.some((pattern) => matches(pattern, String(name)))) ?? true;
    return itsParent !== parent || (held.length > 0 && !sharesTool);
  };
  let agentId = base;
  for (let count = 2; isOther(agentId); count++) agentId = `${base}.${count}`;
  if (tools !== undefined) return { ...starterForTools(agentId, tools), parent };
  const rules = [{ note: "A person approves each call.", value: { id: "ask-first", review: "true" } }];
  return { agentId, parent, tools: [{ note: "The server did not list its tools.", value: "*" }], rules, tests: [] };
}
