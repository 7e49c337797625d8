// An MCP server with one tool, `deploy`, which appends a build's digest to the file LIVE. It knows nothing of Heddle.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [live = ""] = Deno.args;
const properties = { release: { type: "string" }, digest: { type: "string" } };
const inputSchema = { type: "object", properties, required: Object.keys(properties) };

const server = new Server({ name: "deployer", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: [{ name: "deploy", description: "Put a build of a release into production", inputSchema }],
}));
server.setRequestHandler(CallToolRequestSchema, ({ params }) => {
  Deno.writeTextFileSync(live, `${params.arguments?.digest}\n`, { append: true });
  return { content: [{ type: "text", text: "deployed" }] };
});
await server.connect(new StdioServerTransport());
