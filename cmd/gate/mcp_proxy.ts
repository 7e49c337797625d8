import { openAdmitter } from "../../app/open_admitter.ts";
import { MAX_WAIT_SECS } from "../../gate/gate.ts";
import { readGrantsFile } from "../../gate/mcp/grants_file.ts";
import { OpenCalls } from "../../gate/mcp/open_calls.ts";
import type { Connect } from "../../gate/mcp/peer.ts";
import { serveStdio } from "../../gate/mcp/serve_stdio.ts";
import { serverName } from "../../gate/mcp/server_name.ts";
import { startServer } from "../../gate/mcp/start_server.ts";
import { parseDurationSecs } from "../../host/clock.ts";
import { absolute, processEnv } from "../../host/paths.ts";
import { stopSignal } from "../../host/process_group.ts";
import { optional, type Parameter, text } from "../flags.ts";
import { verb } from "../verb.ts";
import { agentFlags } from "./common.ts";

/** A little under the 60 s after which the official clients give up. */
const DEFAULT_WAIT_SECS = 55;

const waitFlag: Parameter<number> = {
  placeholder: "DURATION",
  brief: `How long to hold a call that needs a person, or 0 (${DEFAULT_WAIT_SECS}s by default; 0 as deadbolt)`,
  parse(input) {
    const secs = /^\d+s?$/.test(input) ? parseInt(input) : parseDurationSecs(input);
    if (secs === undefined || secs > MAX_WAIT_SECS) throw new Error("expected 0, or a duration such as 30s, up to 1h");
    return secs;
  },
};

export default verb({
  brief: "Put the gate before an MCP server",
  examples: ["mcp-proxy --agent coder -- npx -y @modelcontextprotocol/server-filesystem /srv/repo"],
  flags: {
    ...agentFlags,
    serveSock: optional(text("ADDRESS", "Ask this sidecar, not the store")),
    wait: optional(waitFlag),
    name: optional(text("NAME", "Pin the server's tools under this name, so that they outlast a change of command")),
    relativeTo: optional(text("DIR", "The directory that the server resolves relative paths against, for rules")),
  },
  rest: text("COMMAND", "The server's command and its arguments, after --"),
  async run(flags, { name: program, rest: argv }) {
    const grantsPath = processEnv("DEADBOLT_ACTION_GRANTS");
    const grants = grantsPath === undefined ? undefined : readGrantsFile(grantsPath);
    const connect: Connect = (receive) => startServer(argv, receive);
    const asDeadbolt = program === "deadbolt";
    using stop = stopSignal();
    const gate = await openAdmitter(flags.serveSock, { idleSecs: flags.leaseTtlSecs });
    const calls = new OpenCalls(gate);
    const gating = {
      ...{ gate, calls, grants, asDeadbolt, agentId: flags.agent, digests: new Map<string, string>() },
      server: flags.name ?? serverName(argv),
      waitSecs: flags.wait ?? (asDeadbolt ? 0 : DEFAULT_WAIT_SECS),
      relativeTo: flags.relativeTo && absolute(flags.relativeTo),
    };
    try {
      await serveStdio(gating, connect, stop.signal);
    } finally {
      await calls.close();
      await gate.close();
    }
  },
});
