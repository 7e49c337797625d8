import { openGate } from "../../app/open_gate.ts";
import { changeFile } from "../../app/setup/change_record.ts";
import { chooseAgent } from "../../app/setup/choose_agent.ts";
import { addTo, checkDraft, openDraft } from "../../app/setup/policy_draft.ts";
import { nameOf, serverStarter, toolsOf, UnknownVariable } from "../../app/setup/server_agent.ts";
import { setupStarter } from "../../gate/adapters/hooks/host_starter.ts";
import { type ConfiguredServer, serversIn, withoutProxies, withProxy } from "../../gate/adapters/mcp/host_config.ts";
import { describeTools } from "../../gate/adapters/mcp/starter_for_tools.ts";
import { applyPolicy } from "../../gate/policy/apply_policy.ts";
import { Failure, messageOf } from "../../host/failure.ts";
import { print, printable } from "../../host/output.ts";
import { processEnv } from "../../host/paths.ts";
import { stopSignal } from "../../host/process_group.ts";
import { selfCommand } from "../../host/self.ts";
import type { JsonObject } from "../../seal/json.ts";
import { optional, text, toggle } from "../flags.ts";
import { verb } from "../verb.ts";
import { configFile, readConfig } from "./mcp_config.ts";
import { policyFlag, policyPath, shortPath } from "./policy_flag.ts";
import { stateVariables } from "./state_variables.ts";

/** A server's tools, or why it did not list them. One with `problem` is not wrapped. */
type Listing = { tools?: JsonObject[]; unlisted?: string; problem?: string };

export default verb({
  brief: "Put every server of an MCP configuration behind the proxy",
  details: "It starts each server once to list its tools, adds an agent for it to the policy file, applies that, and " +
    "rewrites the configuration. A person approves each tool that the server does not call read-only.",
  examples: ["wrap .mcp.json", "wrap ~/.cursor/mcp.json --dry-run"],
  flags: {
    agent: optional(text("ID", "The parent of the servers' agents; that of your coding agents by default")),
    policy: policyFlag,
    dryRun: toggle("Show which servers would be wrapped, and start none"),
  },
  args: { file: configFile },
  async run(values) {
    const file = readConfig(values.file);
    const parent = await chooseAgent(values);
    const self = selfCommand();
    // Wrapping again mends an entry whose parent has been replaced, or whose program has moved.
    let config = withoutProxies(
      file,
      ({ wrappedAs, entry }) => !wrappedAs?.startsWith(`${parent}/mcp.`) || entry.command !== self[0],
    );
    const servers = serversIn({ ...file, text: config });
    if (servers.length === 0) throw new Failure("bad_request", `'${file.path}' lists no server`);
    let draft = await openDraft(policyPath(values.policy), setupStarter(parent));
    if (draft.agents[parent]?.tools?.includes("*") === false) {
      throw new Failure(
        "bad_request",
        `'${parent}' holds only some tools, and so would its children; name a new --agent`,
      );
    }
    await checkDraft(draft);

    using stop = stopSignal();
    const listings = await Promise.all(
      servers.map((server): Listing | Promise<Listing> => {
        if (server.isGated) return {};
        return server.obstacle || values.dryRun ? { problem: server.obstacle } : list(server, file.path, stop.signal);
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
    const isChanged = config !== file.text && !values.dryRun;
    if (isChanged) {
      const policy = await checkDraft(draft);
      if (readConfig(file.path).text !== file.text) {
        throw new Failure("bad_request", `'${file.path}' changed meanwhile; try again`);
      }
      changeFile("policy", draft.file, draft.text);
      await using gate = await openGate();
      await gate.control((ledger) => applyPolicy(ledger, policy));
      changeFile("mcp", file, config);
      lines.push(`Applied ${shortPath(draft.file.path)}. Start the host again.`);
      lines.push("Answer a call that is under review with `heddle gate review`, in another terminal.");
      if (processEnv("HEDDLE_STORE")) {
        lines.push("Add HEDDLE_STORE to each server's env yourself: it may hold a password.");
      }
    }
    for (const line of lines) print(printable(line));
    return listings.some(({ problem }) => problem !== undefined) ? 1 : 0;
  },
});

/** A command may fail only here, for want of the host's variables. A URL that fails would fail behind the proxy too. */
async function list(server: ConfiguredServer, file: string, signal: AbortSignal): Promise<Listing> {
  try {
    const tools = await toolsOf(server, file, signal);
    return tools.length > 0 ? { tools } : { unlisted: "it has none yet" };
  } catch (error) {
    const why = messageOf(error);
    return server.entry.command !== undefined || error instanceof UnknownVariable
      ? { unlisted: why }
      : { problem: why };
  }
}
