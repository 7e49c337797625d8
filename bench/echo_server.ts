// The least that an MCP server can do: `echo` gives back its text, `repeat` times over. With a port, it serves HTTP.
import process from "node:process";
import { createInterface } from "node:readline";

function answer(request: string): string {
  const { id, method, params: { arguments: args, protocolVersion } = {} } = JSON.parse(request);
  if (id === undefined) return "";
  const result = method === "initialize"
    ? { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "echo", version: "1" } }
    : method === "tools/list"
    ? { tools: [{ name: "echo", inputSchema: {} }] }
    : { content: [{ type: "text", text: args.text.repeat(args.repeat ?? 1) }] };
  return JSON.stringify({ jsonrpc: "2.0", id, result });
}

const [port] = Deno.args;
if (port === undefined) createInterface(process.stdin).on("line", (line) => process.stdout.write(`${answer(line)}\n`));
else {
  const headers = { "content-type": "application/json" };
  const address = { hostname: "127.0.0.1", port: Number(port), onListen() {} };
  Deno.serve(address, async (request) => new Response(answer(await request.text()), { headers }));
}
