// An MCP server with one tool, `deploy`, which copies the file SOURCE to LIVE. It knows nothing of Heddle.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const [source = "", live = ""] = Deno.args;
const server = new McpServer({ name: "deployer", version: "1" });
server.registerTool("deploy", { description: "Put the release into production" }, () => {
  Deno.copyFileSync(source, live);
  return { content: [{ type: "text", text: "deployed" }] };
});
await server.connect(new StdioServerTransport());
