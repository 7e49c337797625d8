// A server of both eras on the official SDK: on stdio, or with the argument `http` on a free loopback port.
import { createMcpHandler, fromJsonSchema, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const text = (text) => ({ content: [{ type: "text", text }] });

function build() {
  const server = new McpServer({ name: "modern", version: "1" }, { capabilities: { tools: { listChanged: true } } });
  const region = { type: "string", "x-mcp-header": "Region" };
  const inputSchema = fromJsonSchema({ type: "object", properties: { region } });
  server.registerTool("where", { inputSchema, annotations: { readOnlyHint: true } }, ({ region }) => text(region));
  server.registerTool("send", {}, ({ mcpReq }) => {
    if (mcpReq.inputResponses?.sure !== undefined) return text(`sent: ${mcpReq.inputResponses.sure.action}`);
    const sure = inputRequired.elicit({ message: "Sure?", requestedSchema: { type: "object", properties: {} } });
    return inputRequired({ inputRequests: { sure } });
  });
  return server;
}

if (Deno.args[0] !== "http") serveStdio(build);
else {
  const { fetch } = createMcpHandler(build);
  const onListen = ({ port }) => console.log(`listening http://127.0.0.1:${port}/mcp`);
  Deno.serve({ hostname: "127.0.0.1", port: 0, onListen }, (request) => fetch(request));
}
