import { openAdmitter } from "../../app/open_admitter.ts";
import { connectTo } from "../../gate/adapters/mcp/connect_to.ts";
import type { Gating } from "../../gate/adapters/mcp/gating.ts";
import { readGrantsFile } from "../../gate/adapters/mcp/grants_file.ts";
import { headersFromEnv, readHeaders, urlFromEnv } from "../../gate/adapters/mcp/headers_file.ts";
import { OpenCalls } from "../../gate/adapters/mcp/open_calls.ts";
import type { Connect } from "../../gate/adapters/mcp/peer.ts";
import { announceProxy } from "../../gate/adapters/mcp/running_proxies.ts";
import { serveStdio } from "../../gate/adapters/mcp/serve_stdio.ts";
import { serverName } from "../../gate/adapters/mcp/server_name.ts";
import { parseAddress } from "../../gate/adapters/sidecar/address.ts";
import { requireToken } from "../../gate/model/token.ts";
import { Failure } from "../../host/failure.ts";
import { startServiceLog } from "../../host/failure_log.ts";
import { gateVariable } from "../../host/gate_variables.ts";
import { print, printable } from "../../host/output.ts";
import { absolute, defaultDir, expandHome, IS_WINDOWS, processEnv } from "../../host/paths.ts";
import { stopSignal } from "../../host/process_group.ts";
import { defineCommand, UsageError } from "../command.ts";
import { optional, text, toggle } from "../flags.ts";
import { agentFlags, holdTime } from "./common.ts";
import { httpUrl } from "./http_url.ts";

/** A little under the 60 s after which the official clients give up. */
const DEFAULT_WAIT_SECS = 55;

const waitFlag = holdTime(
  `How long to hold a call that needs a person, or 0 (${DEFAULT_WAIT_SECS}s by default; 0 as deadbolt)`,
);

export default defineCommand({
  brief: "Run a proxy that gates the tool calls to an MCP server",
  details: "It speaks MCP on its standard streams, or with --listen over HTTP, and passes on what the agent may do.",
  examples: [
    "mcp-proxy --agent coder -- npx -y @modelcontextprotocol/server-filesystem /srv/repo",
    "mcp-proxy --agent coder --url https://mcp.example.com/mcp --headers example.headers",
    "mcp-proxy --agent coder --listen 127.0.0.1:9784 -- ./server",
  ],
  flags: {
    ...agentFlags,
    serveSock: optional(text("ADDRESS", "Ask this sidecar, not the store")),
    wait: optional(waitFlag),
    url: optional(httpUrl("Gate the Streamable HTTP server at this URL, in place of a command")),
    headers: optional(text("FILE", "Send these headers to the URL, one 'Name: value' a line")),
    fromEnv: toggle("Take the URL and any headers from HEDDLE_MCP_URL and HEDDLE_MCP_HEADERS, as `wrap` sets them"),
    listen: optional(text("ADDRESS", "Serve Streamable HTTP on this loopback address")),
    name: optional(text("NAME", "The name that the server's tools are pinned under")),
    relativeTo: optional(text("DIR", "Where the server starts relative paths from; without it, rules deny them")),
  },
  rest: { ...text("COMMAND", "The server's command and its arguments, after --"), optional: true },
  async run(flags, { name: program, rest: argv }) {
    startServiceLog();
    const { agent: agentId, headers, listen, relativeTo } = flags;
    const url = flags.fromEnv ? urlFromEnv(processEnv) : flags.url;
    if ((url === undefined) === (argv.length === 0)) throw new UsageError("give either a command after --, or --url");
    if (url === undefined && headers !== undefined) throw new UsageError("--headers goes with --url");
    const server = flags.name ?? serverName(url ?? argv);
    requireToken("server name", server);
    const grantsPath = gateVariable("ACTION_GRANTS");
    const grants = grantsPath === undefined ? undefined : readGrantsFile(grantsPath);
    const connect = await connectTo(url ?? argv, flags.fromEnv ? headersFromEnv(processEnv) : readHeaders(headers));
    const asDeadbolt = program === "deadbolt";
    using stop = stopSignal();
    const gate = await openAdmitter(flags.serveSock, { idleSecs: flags.leaseTtlSecs }, { isBusy: true });
    const gating: Gating = {
      ...{ gate, agentId, server, grants, asDeadbolt, listed: new Map(), calls: new OpenCalls(gate) },
      waitSecs: flags.wait ?? (asDeadbolt ? 0 : DEFAULT_WAIT_SECS),
      relativeTo: relativeTo === undefined ? undefined : absolute(expandHome(relativeTo)),
    };
    const isKnownToHost = flags.name !== undefined && listen === undefined && flags.serveSock === undefined &&
      !asDeadbolt && !IS_WINDOWS;
    try {
      using _announced = isKnownToHost ? announceProxy({ agentId, server, relativeTo: gating.relativeTo }) : undefined;
      if (listen === undefined) await serveStdio(gating, connect, stop.signal);
      else await serveOn(listen, { gating, connect, signal: stop.signal });
    } finally {
      await gating.calls.close();
      await gate.close();
    }
  },
});

async function serveOn(
  listen: string,
  proxy: { gating: Gating; connect: Connect; signal: AbortSignal },
): Promise<void> {
  const { gating, connect, signal } = proxy;
  const address = parseAddress(listen);
  if ("path" in address) throw new Failure("bind_refused", `'${listen}' is not 127.0.0.1:PORT or [::1]:PORT`);
  const { serveHttp } = await import("../../gate/adapters/mcp/serve_http.ts");
  let token = processEnv("HEDDLE_MCP_TOKEN")?.trim();
  if (!token) {
    const path = `${defaultDir("gate")}/mcp-${encodeURIComponent(gating.agentId)}.token`;
    token = (await import("../../gate/adapters/sidecar/operator_token.ts")).tokenFromFile(path);
    print(printable(`token file ${path}`));
  }
  await serveHttp(gating, connect, { address, token, signal, onListen: (url) => print(`listening ${url}`) });
}
