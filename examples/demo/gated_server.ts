import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { Stage } from "../../drills/stage.ts";
import { isObject } from "../../seal/json.ts";

const DENO = [Deno.execPath(), "run", "-A", "--quiet", `--config=${import.meta.dirname}/../../deno.json`];

/** The script of the official filesystem server, which takes the directory to serve. */
export const FILESYSTEM_SERVER: string = import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js");

/** An agent's MCP connection to a server, through the proxy. */
export interface GatedServer extends AsyncDisposable {
  /** Calls a tool, and gives `allowed` or `denied: CODE`, with the reason and the id of any review that it opened. */
  call(tool: string, args?: Record<string, unknown>): Promise<{ verdict: string; reason?: string; reviewId?: string }>;
  /** The tools that the agent is shown. */
  tools(): Promise<string[]>;
}

/** Connects the official client, as `agent`, to the server that a script and its arguments start. */
export async function gatedServer(stage: Stage, agent: string, script: string[]): Promise<GatedServer> {
  const client = new Client({ name: "heddle-demo", version: "1" });
  const [command] = stage.command;
  const args = ["gate", "mcp-proxy", "--agent", agent, "--wait", "0", "--", ...DENO, ...script];
  await client.connect(new StdioClientTransport({ command, args, env: stage.env, stderr: "ignore" }));
  return {
    async call(name, args = {}) {
      const result = await client.callTool({ name, arguments: args });
      const [denial, text] = [result._meta?.["heddle/denial"], JSON.stringify(result.content)];
      if (!isObject(denial)) return { verdict: result.isError ? `the server failed: ${text}` : "allowed" };
      const reason = /denied: \w+: (.*) \(rule/.exec(text)?.[1];
      return { verdict: `denied: ${denial.code}`, reason, reviewId: denial.review_id?.toString() };
    },
    tools: async () => (await client.listTools()).tools.map(({ name }) => name),
    [Symbol.asyncDispose]: () => client.close(),
  };
}
