import { openGate } from "../../app/open_gate.ts";
import { changeFile } from "../../app/setup/change_record.ts";
import { chooseAgent } from "../../app/setup/choose_agent.ts";
import { addTo, checkDraft, openDraft } from "../../app/setup/policy_draft.ts";
import { nameOf, serverStarter, toolsOf, UnknownVariable } from "../../app/setup/server_agent.ts";
import { setupStarter } from "../../gate/adapters/hooks/host_starter.ts";
import {
  type ConfiguredServer,
  serversIn,
  withoutProxies,
  withProgram,
  withProxy,
} from "../../gate/adapters/mcp/host_config.ts";
import { describeTools } from "../../gate/adapters/mcp/starter_for_tools.ts";
import { applyPolicy } from "../../gate/policy/apply_policy.ts";
import { Failure, messageOf } from "../../host/failure.ts";
import { hint, print, printable } from "../../host/output.ts";
import { processEnv } from "../../host/paths.ts";
import { stopSignal } from "../../host/process_group.ts";
import { selfCommand } from "../../host/self.ts";
import type { JsonObject } from "../../seal/json.ts";
import { defineCommand } from "../command.ts";
import { optional, text, toggle } from "../flags.ts";
import { configFile, readConfig } from "./mcp_config.ts";
import { policyFlag, policyPath, shortPath } from "./policy_flag.ts";
import { stateVariables } from "./state_variables.ts";

/** A server's tools, or why it did not list them. One with `problem` is not wrapped. */
type Listing = { tools?: JsonObject[]; unlisted?: string; problem?: string };

export default defineCommand({
  brief: "Put every server of an MCP configuration behind the proxy",
  details: "It starts each server once to list its tools, adds an agent for it to the policy file, applies that, and " +
    "rewrites the configuration. A person approves each tool that the server does not mark as read-only.",
  examples: ["wrap .mcp.json", "wrap ~/.cursor/mcp.json --dry-run"],
  flags: {
    agent: optional(text("ID", "The parent of the servers' agents; that of your coding agents by default")),
    policy: policyFlag,
    dryRun: toggle("Show which servers would be wrapped, and start none"),
  },
  args: { file: configFile },
  async run(values) {
    const file = readConfig(values.file);
    const before = serversIn(file);
    if (before.length === 0) throw new Failure("bad_request", `'${file.path}' lists no server`);
    // Only --agent moves a server to another parent, since that would undo a kill.
    const parent = await chooseAgent({ agent: values.agent ?? before.map(parentOf).find(Boolean) });
    let draft = await openDraft(policyPath(values.policy), setupStarter(parent));
    const isStale = (server: ConfiguredServer): boolean =>
      parentOf(server) === parent ? !Object.hasOwn(draft.agents, server.wrappedAs ?? "") : values.agent !== undefined;
    const self = selfCommand();
    const moved = before.filter(({ wrappedAs }) => wrappedAs).reduce(
      (text, it) => withProgram(text, it, self),
      file.text,
    );
    let config = withoutProxies({ ...file, text: moved }, isStale);
    const servers = serversIn({ ...file, text: config });
    if (draft.agents[parent]?.tools?.includes("*") === false) {
      throw new Failure(
        "bad_request",
        `'${parent}' holds only some tools, and so would its children; name a new --agent`,
      );
    }
    await checkDraft(draft);

    if (!values.dryRun && servers.some(({ isGated }) => !isGated)) hint("Starting each server, to list its tools.");
    using stop = stopSignal();
    const listings = await Promise.all(
      servers.map((server, at): Listing | Promise<Listing> => {
        if (server.isGated) return {};
        if (server.obstacle || values.dryRun) return { problem: server.obstacle };
        return list(server, { file: file.path, signal: stop.signal, wasWrapped: before[at]?.wrappedAs !== undefined });
      }),
    );
    if (stop.signal.aborted) throw new Failure("bad_request", "stopped; nothing was changed");
    const lines = servers.map((server, at) => {
      const { tools, unlisted, problem } = listings[at] ?? {};
      if (server.isGated) return `${server.key}: already behind the proxy`;
      if (problem !== undefined) return `${server.key}: NOT WRAPPED: ${problem}`;
      if (values.dryRun) return `${server.key}: would be wrapped, under '${parent}'`;
      const starter = serverStarter(server, tools, { parent, agents: draft.agents });
      const { agentId } = starter;
      config = withProxy(config, server, { self, agentId, name: nameOf(server), variables: stateVariables() });
      if (Object.hasOwn(draft.agents, agentId)) return `${server.key}: agent '${agentId}', as the policy file has it`;
      draft = addTo(draft, starter);
      const held = unlisted
        ? `every call under review, as its tools could not be listed: ${unlisted}`
        : describeTools(starter);
      return `${server.key}: agent '${agentId}', ${held}`;
    });
    const isChanged = (config !== file.text || servers.some((it, at) => before[at]?.wrappedAs && !it.isGated)) &&
      !values.dryRun;
    if (isChanged) {
      const policy = await checkDraft(draft);
      changeFile("policy", draft.file, draft.text);
      await using gate = await openGate();
      await gate.control((ledger) => applyPolicy(ledger, policy));
      changeFile("mcp", file, config);
      lines.push(`Applied ${shortPath(draft.file.path)}. Start the host again.`);
      lines.push("Answer a call that is under review with `heddle gate review`, in another terminal.");
      if (processEnv("HEDDLE_STORE")) {
        lines.push("Add HEDDLE_STORE to each server's env yourself: it may contain a password.");
      }
    }
    for (const line of lines) print(printable(line));
    return listings.some(({ problem }) => problem !== undefined) ? 1 : 0;
  },
});

function parentOf({ wrappedAs }: ConfiguredServer): string | undefined {
  return wrappedAs?.slice(0, wrappedAs.lastIndexOf("/mcp."));
}

/**
 * Lists a server's tools. A command that fails is wrapped anyway, since it may only lack the host's variables. A URL
 * that fails would also fail behind the proxy, so it is left unwrapped, unless it was already wrapped or uses a
 * variable that only the host knows.
 */
async function list(
  server: ConfiguredServer,
  { file, signal, wasWrapped }: { file: string; signal: AbortSignal; wasWrapped: boolean },
): Promise<Listing> {
  try {
    const tools = await toolsOf(server, file, signal);
    return tools.length > 0 ? { tools } : { unlisted: "it has none yet" };
  } catch (error) {
    const isKept = wasWrapped || server.entry.command !== undefined || error instanceof UnknownVariable;
    return isKept ? { unlisted: messageOf(error) } : { problem: messageOf(error) };
  }
}
