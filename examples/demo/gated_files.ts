import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { Stage } from "../../drills/stage.ts";
import { isObject } from "../../seal/json.ts";

const SERVER = [
  ...[Deno.execPath(), "run", "-A", "--quiet", `--config=${import.meta.dirname}/../../deno.json`],
  import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js"),
];

/** An agent's MCP connection to the official filesystem server, through the proxy. */
export interface GatedFiles extends AsyncDisposable {
  /** Calls a tool, and gives `allowed` or `denied: CODE`, with the id of any review that it opened. */
  call(tool: string, args: Record<string, unknown>): Promise<{ verdict: string; reviewId?: string }>;
}

/** Connects the official client, as `agent`, to a server that serves `dir`. */
export async function gatedFiles(stage: Stage, agent: string, dir: string): Promise<GatedFiles> {
  const client = new Client({ name: "heddle-demo", version: "1" });
  const [command] = stage.command;
  const args = ["gate", "mcp-proxy", "--agent", agent, "--wait", "0", "--", ...SERVER, dir];
  await client.connect(new StdioClientTransport({ command, args, env: stage.env, stderr: "ignore" }));
  return {
    async call(name, args) {
      const result = await client.callTool({ name, arguments: args });
      const denial = result._meta?.["heddle/denial"];
      if (isObject(denial)) return { verdict: `denied: ${denial.code}`, reviewId: denial.review_id?.toString() };
      return { verdict: result.isError ? `the server failed: ${JSON.stringify(result.content)}` : "allowed" };
    },
    [Symbol.asyncDispose]: () => client.close(),
  };
}
