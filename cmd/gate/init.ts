import { policyInForce } from "../../app/policy_in_force.ts";
import { hostStarter } from "../../gate/adapters/hooks/host_starter.ts";
import { HOST_NAMES, HOSTS } from "../../gate/adapters/hooks/hosts.ts";
import { requireToken } from "../../gate/model/token.ts";
import { defaultStarter, STARTER_FILE, writeStarter } from "../../gate/policy/starter.ts";
import { Failure } from "../../host/failure.ts";
import { hint, print, printable } from "../../host/output.ts";
import { choice, optional, text, withDefault } from "../flags.ts";
import { UsageError, verb } from "../verb.ts";

const DEFAULT_AGENT = "coder";

export default verb({
  brief: "Write a short, safe policy file to start from",
  details: "It confines one agent to the current directory; with `-- COMMAND`, to the tools of that MCP server. " +
    "It keeps the other agents of the policy in force. It replaces no file, and does nothing until it is applied.",
  examples: [
    "init",
    "init policy.jsonc --agent reviewer",
    "init --host claude-code",
    "init -- npx -y @modelcontextprotocol/server-filesystem /srv/repo",
  ],
  flags: {
    agent: optional(
      text("ID", `The agent that the file is about; ${DEFAULT_AGENT} by default, if that has no policy yet`),
    ),
    host: optional(choice(HOST_NAMES, "Write it for the built-in tools of this coding agent")),
  },
  args: { file: withDefault(text("FILE", "Where to write"), STARTER_FILE) },
  rest: text("COMMAND", "An MCP server's command, after --"),
  async run({ agent: named, file, host }, { prefix, rest }) {
    const agent = named ?? DEFAULT_AGENT;
    requireToken("agent id", agent);
    if (rest.length > 0 && host !== undefined) throw new UsageError("give either --host or a command after --");
    const { isTaken, ...kept } = await policyInForce(agent);
    if (isTaken && named === undefined) {
      const mend = `add another agent with --agent NAME, or start this one afresh with --agent ${agent}`;
      throw new Failure("bad_request", `'${agent}' has a policy already, which a starter would replace; ${mend}`);
    }
    if (rest.length > 0) return await (await import("./init_mcp.ts")).initMcp(rest, { agent, file, prefix, kept });
    const starter = host === undefined ? defaultStarter(agent, Deno.cwd()) : hostStarter(HOSTS[host], agent);
    writeStarter(file, { ...starter, kept }, prefix);
    print(printable(`wrote ${file}`));
    hint(printable(`Read it, then run: ${prefix} apply ${file}`));
    if (host !== undefined) hint(`And then: ${prefix} hook install --host ${host} --agent ${agent}`);
  },
});
