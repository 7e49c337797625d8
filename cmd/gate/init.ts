import { policyInForce } from "../../app/policy_in_force.ts";
import { DEFAULT_AGENT } from "../../app/setup/find_hosts.ts";
import { hostStarter } from "../../gate/adapters/hooks/host_starter.ts";
import { HOST_NAMES, HOSTS } from "../../gate/adapters/hooks/hosts.ts";
import { readText, writeSettings } from "../../gate/adapters/hooks/settings_file.ts";
import { requireToken } from "../../gate/model/token.ts";
import { parsePolicy } from "../../gate/policy/parse_policy.ts";
import { defaultStarter, emptyPolicy, type Starter, withKept, withStarter } from "../../gate/policy/starter.ts";
import { Failure, unlessMissing } from "../../host/failure.ts";
import { hint, print, printable } from "../../host/output.ts";
import { absolute, parentOf, processEnv, userPolicyPath } from "../../host/paths.ts";
import { defineCommand, UsageError } from "../command.ts";
import { choice, optional, text } from "../flags.ts";
import { httpUrl } from "./http_url.ts";

const LOCAL_FILE = "heddle-policy.jsonc";

export default defineCommand({
  brief: "Add an agent with a short, safe policy to a policy file",
  details: "It confines the agent to the current directory; with `-- COMMAND` or --url, to the tools of that MCP " +
    "server. A file that exists keeps all that it has, and a new one gets the agents that are in force. " +
    "Nothing changes until the file is applied.",
  examples: [
    "init",
    "init policy.jsonc --agent reviewer",
    "init --host claude-code",
    "init -- npx -y @modelcontextprotocol/server-filesystem /srv/repo",
    "init --agent docs --url https://mcp.example.com/mcp",
  ],
  flags: {
    agent: optional(text("ID", `The agent to add; ${DEFAULT_AGENT} by default, if that has no policy yet`)),
    host: optional(choice(HOST_NAMES, "Write it for the built-in tools of this coding agent")),
    url: optional(httpUrl("Write it for the Streamable HTTP server at this URL")),
    headers: optional(text("FILE", "Send these headers to the URL, one 'Name: value' a line")),
  },
  args: { file: optional(text("FILE", `The policy file; the one that setup wrote, or else ${LOCAL_FILE}`)) },
  rest: text("COMMAND", "An MCP server's command, after --"),
  async run({ agent: named, file = defaultFile(), host, url, headers }, { prefix, rest }) {
    const agent = named ?? DEFAULT_AGENT;
    requireToken("agent id", agent);
    if ([host, url, rest[0]].filter((given) => given !== undefined).length > 1) {
      throw new UsageError("give only one of --host, --url and a command after --");
    }
    if (url === undefined && headers !== undefined) throw new UsageError("--headers goes with --url");
    const add = await openFile(file, { agent, isNamed: named !== undefined, prefix });
    if (url !== undefined || rest.length > 0) {
      return await (await import("./init_mcp.ts")).initMcp(url ?? rest, { agent, headers, file, prefix, add });
    }
    print(printable(add(host === undefined ? defaultStarter(agent, Deno.cwd()) : hostStarter(HOSTS[host], agent))));
    hint(printable(`Read it, then run: ${prefix} apply ${file}`));
    if (host !== undefined) hint(`And then: ${prefix} hook install --host ${host} --agent ${agent}`);
  },
});

function defaultFile(): string {
  const own = (processEnv("HEDDLE_HOME") ?? processEnv("HOME")) && userPolicyPath();
  return own && unlessMissing(() => Deno.statSync(own)) ? own : LOCAL_FILE;
}

/** Checks that an agent can be added to a file. Returns a function that adds it and describes what it did. */
async function openFile(
  path: string,
  { agent, isNamed, prefix }: { agent: string; isNamed: boolean; prefix: string },
): Promise<(starter: Starter) => string> {
  const refuse = (why: string): Failure => new Failure("bad_request", why);
  if (!unlessMissing(() => Deno.statSync(parentOf(absolute(path))))) {
    throw refuse(`cannot write '${path}': its directory does not exist`);
  }
  const file = readText(path);
  const isNew = file.text.trim() === "";
  if (!isNew && Object.hasOwn((await parsePolicy(file.text, path)).file.agents, agent)) {
    throw refuse(`'${agent}' exists already in '${path}'; edit it there, or add another agent with --agent NAME`);
  }
  const { isTaken, ...kept } = await policyInForce(agent);
  if (isTaken && !isNamed) {
    const advice = `add another agent with --agent NAME, or start this one afresh with --agent ${agent}`;
    throw refuse(`'${agent}' has a policy already, which a starter would replace; ${advice}`);
  }
  return (starter) => {
    if (readText(path).text !== file.text) throw refuse(`'${path}' changed meanwhile; try again`);
    const added = withStarter(isNew ? emptyPolicy(prefix) : file.text, starter);
    writeSettings({ ...file, path: absolute(path) }, isNew ? withKept(added, kept) : added);
    return isNew ? `wrote ${path}` : `added '${agent}' to ${path}`;
  };
}
