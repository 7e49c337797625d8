// Edits the servers in a host's MCP configuration as text, so that everything else stays as its owner wrote it.
import { applyEdits, findNodeAtLocation, modify, parseTree } from "jsonc-parser";
import * as v from "valibot";
import { Failure } from "../../../host/failure.ts";
import { isObject, type Json } from "../../../seal/json.ts";
import { type JsonPath, parseJsonc } from "../../../seal/jsonc.ts";
import { removeMember } from "../hooks/remove_member.ts";
import type { FileText } from "../hooks/settings_file.ts";
import { memberAt } from "./frame.ts";

const values = v.optional(v.record(v.string(), v.union([v.string(), v.number(), v.boolean(), v.null()])));
const ENTRY = v.looseObject({
  type: v.optional(v.string()),
  command: v.optional(v.string()),
  args: v.optional(v.array(v.string())),
  cwd: v.optional(v.string()),
  env: values,
  url: v.optional(v.string()),
  headers: values,
});
/** The keys of login methods that only the host supports. */
const HOST_LOGINS = ["oauth", "auth", "headersHelper"];
/** `WRAPPED` matches the arguments that `wrap` writes. `GATED` matches any command line that runs the proxy. */
const WRAPPED = /^(?:--\S+ )?gate mcp-proxy --agent (\S+\/mcp\.\S+) --name (?:\S+ )+?--(?:from-env(?: |$)| )/;
const GATED = /(^|[/\\])deadbolt(\.exe)? mcp-proxy | gate mcp-proxy /;
const OUR_VARIABLES = /^(HEDDLE_(HOME|DB|EVENTS|WITNESS|MCP_URL|MCP_TYPE|MCP_HEADERS)|DEADBOLT_(DB|EVENTS))$/;

/** One server's entry, as far as it matters here. */
export type ServerEntry = v.InferOutput<typeof ENTRY>;

/** One server of a configuration. */
export interface ConfiguredServer {
  readonly key: string;
  readonly path: JsonPath;
  readonly entry: ServerEntry;
  /** The project that it is listed under, in Claude Code's own file. */
  readonly project?: string;
  /** Its agent, if `wrap` has put it behind the proxy. */
  readonly wrappedAs?: string;
  /** Whether it runs the proxy, whoever set that up. */
  readonly isGated: boolean;
  /** Why it cannot be put behind the proxy, if it cannot. */
  readonly obstacle?: string;
}

/** How a host is to start the proxy. */
export interface ProxyCommand {
  /** The words that start this program. */
  readonly self: readonly [string, ...string[]];
  readonly agentId: string;
  readonly name: string;
  readonly variables: readonly [name: string, value: string][];
}

/**
 * The servers in the configuration of Claude Code, Claude Desktop, Cursor or VS Code.
 * @throws {Failure} `bad_request` when it cannot be read, or has no place for servers.
 */
export function serversIn({ path, text }: FileText): ConfiguredServer[] {
  const { value, locate } = parseJsonc(text, path);
  const at = (keys: string[]): Json | undefined => memberAt(value, ...keys);
  const projects = at(["projects"]);
  const places = [
    ...[["mcpServers"], ["servers"], ["mcp", "servers"]],
    ...Object.keys(isObject(projects) ? projects : {}).map((project) => ["projects", project, "mcpServers"]),
  ].filter((place) => at(place) !== undefined);
  if (places.length === 0) throw new Failure("bad_request", `'${path}' has no "mcpServers" or "servers"`);
  return places.flatMap((place) => {
    const servers = at(place);
    if (!isObject(servers)) throw new Failure("bad_request", `${locate(place)}: '${place.at(-1)}' must be an object`);
    return Object.entries(servers).map(([key, given]) => {
      const { success, output, issues } = v.safeParse(ENTRY, given);
      const entry = success ? output : {};
      const wrongKey = String(issues?.[0].path?.[0].key ?? key);
      const [, wrappedAs] = WRAPPED.exec(entry.args?.join(" ") ?? "") ?? [];
      const isGated = GATED.test([entry.command, ...entry.args ?? []].join(" "));
      const obstacle = success
        ? obstacleIn(entry)
        : `${locate([...place, key, wrongKey])}: '${wrongKey}' has the wrong type`;
      return { key, path: [...place, key], entry, project: place[2] && place[1], wrappedAs, isGated, obstacle };
    });
  });
}

/**
 * Returns the configuration with one server behind the proxy. Values in which the host expands variables are moved only
 * to `args` and `env`, where it still expands them.
 */
export function withProxy(text: string, { path, entry }: ConfiguredServer, proxy: ProxyCommand): string {
  const { self: [program, ...flags], agentId, name } = proxy;
  const words = [...flags, "gate", "mcp-proxy", "--agent", agentId, "--name", name];
  const variables = [...proxy.variables];
  if (entry.command === undefined) {
    const headers = Object.entries(entry.headers ?? {}).map(([header, value]) => `${header}: ${value}`).join("\n");
    variables.push(["HEDDLE_MCP_URL", entry.url ?? ""]);
    if (headers !== "") variables.push(["HEDDLE_MCP_HEADERS", headers]);
    // Hosts have several names for Streamable HTTP, and `unwrap` puts back the one that was there.
    if (entry.type !== undefined && entry.type !== "http") variables.push(["HEDDLE_MCP_TYPE", entry.type]);
    if (entry.type !== undefined) text = set(text, [...path, "type"], "stdio");
  }
  words.push(...entry.command === undefined ? ["--from-env"] : ["--", entry.command]);
  text = set(text, [...path, "command"], program);
  const first = nodeAt(text, [...path, "args", 0]);
  text = first === undefined || entry.command === undefined
    ? set(text, [...path, "args"], words)
    : text.slice(0, first.offset) + words.map((word) => `${JSON.stringify(word)}, `).join("") +
      text.slice(first.offset);
  for (const [variable, value] of variables) text = set(text, [...path, "env", variable], value);
  const moved = entry.command === undefined ? ["url", "headers"].filter((key) => key in entry) : [];
  return moved.reduce((rest, key) => removeMember(rest, [...path, key]), text);
}

/**
 * Returns the configuration with the proxy removed from each server that `wrap` changed and `isMeant` selects.
 * @throws {Failure} `bad_request` when it cannot be read.
 */
export function withoutProxies(file: FileText, isMeant = (_: ConfiguredServer): boolean => true): string {
  return serversIn(file).filter((server) => server.wrappedAs && isMeant(server)).reduce(withoutProxy, file.text);
}

/** Returns the configuration with a wrapped server's proxy started by `self`. The proxy's flags are unchanged. */
export function withProgram(text: string, { path, entry }: ConfiguredServer, self: ProxyCommand["self"]): string {
  const [[program, ...flags], { command, args = [] }] = [self, entry];
  if (command === program) return text;
  return set(set(text, [...path, "command"], program), [...path, "args"], [
    ...flags,
    ...args.slice(args.indexOf("gate")),
  ]);
}

function withoutProxy(text: string, { path, entry: { type, args = [], env = {} } }: ConfiguredServer): string {
  const commandAt = args.indexOf("--") + 1;
  if (commandAt === 0) {
    const lines = String(env.HEDDLE_MCP_HEADERS ?? "").matchAll(/^([^:\n]+): ?(.*)$/gm);
    const headers = Array.from(lines, ([, header, value]) => [header, value]);
    if (type !== undefined) text = set(text, [...path, "type"], env.HEDDLE_MCP_TYPE ?? "http");
    text = set(text, [...path, "url"], env.HEDDLE_MCP_URL ?? "");
    if (headers.length > 0) text = set(text, [...path, "headers"], Object.fromEntries(headers));
    text = removeMember(text, [...path, "command"]);
  } else text = set(text, [...path, "command"], args[commandAt] ?? "");
  const [first, own] = [0, commandAt + 1].map((index) => nodeAt(text, [...path, "args", index]));
  text = commandAt > 0 && first && own
    ? text.slice(0, first.offset) + text.slice(own.offset)
    : removeMember(text, [...path, "args"]);
  const ours = Object.keys(env).filter((variable) => OUR_VARIABLES.test(variable));
  return ours.reduce((rest, variable) => removeMember(rest, [...path, "env", variable]), text);
}

function obstacleIn(entry: ServerEntry): string | undefined {
  const { type, command, url } = entry;
  if (command !== undefined && url !== undefined) return "it has both a 'command' and a 'url'";
  if (command === undefined && url === undefined) return "it has no 'command' or 'url'";
  if (command !== undefined) {
    const isLine = /^[^/\\\s]+\s|\s-/.test(command);
    return isLine ? "its 'command' is a whole line; move all but the program to 'args'" : undefined;
  }
  if (type !== undefined && !/http/i.test(type)) return `the proxy speaks Streamable HTTP, and its type is '${type}'`;
  const login = HOST_LOGINS.find((key) => key in entry);
  return login && `only the host can use its '${login}'; take that out, and use \`heddle gate login\` or 'headers'`;
}

function nodeAt(text: string, path: JsonPath) {
  const root = parseTree(text);
  return root && findNodeAtLocation(root, [...path]);
}

/** Sets the value at `path`. An existing value is replaced in place, and only a new member is formatted. */
function set(text: string, path: JsonPath, value: Json): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length };
  return applyEdits(text, modify(text, [...path], value, nodeAt(text, path) ? {} : { formattingOptions }));
}
