// A server with what the MCP conformance scenarios ask for, so that they test more than errors.
// It speaks on stdio, or with the argument `http` on a free loopback port.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js";
import { ResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { sleep } from "../../host/clock.ts";

const text = (text) => ({ type: "text", text });
const IMAGE = { type: "image", mimeType: "image/png", data: "AAAA" };
const resource = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: `At ${uri}` } });
const said = (...content) => ({ messages: content.map((content) => ({ role: "user", content })) });

const ask = (method, params) => async (extra) => [
  text(JSON.stringify(await extra.sendRequest({ method, params }, ResultSchema))),
];
const elicit = (properties) =>
  ask("elicitation/create", { message: "?", requestedSchema: { type: "object", properties } });
const thrice = (method, paramsOf) => async (extra) => {
  for (const step of [0, 50, 100]) {
    await extra.sendNotification({ method, params: paramsOf(step, extra) }).then(() => sleep(50));
  }
  return [text("done")];
};
const titled = ["a", "b"].map((value) => ({ const: value, title: value }));
const choice = { type: "string", enum: ["active", "inactive", "pending"] };

const TOOLS = {
  test_simple_text: () => [text("plain")],
  test_image_content: () => [IMAGE],
  test_audio_content: () => [{ type: "audio", mimeType: "audio/wav", data: "AAAA" }],
  test_embedded_resource: () => [resource("test://embedded")],
  test_multiple_content_types: () => [text("plain"), IMAGE, resource("test://embedded")],
  test_error_handling: () => [text("failed")],
  test_tool_with_logging: thrice("notifications/message", (data) => ({ level: "info", data })),
  test_tool_with_progress: thrice(
    "notifications/progress",
    (progress, { _meta }) => ({ ..._meta, progress, total: 100 }),
  ),
  test_sampling: ask("sampling/createMessage", { ...said(text("?")), maxTokens: 9 }),
  test_elicitation: elicit({ username: { type: "string" } }),
  test_elicitation_sep1034_defaults: elicit({
    name: { type: "string", default: "John Doe" },
    age: { type: "integer", default: 30 },
    score: { type: "number", default: 95.5 },
    status: { ...choice, default: "active" },
    verified: { type: "boolean", default: true },
  }),
  test_elicitation_sep1330_enums: elicit({
    untitledSingle: choice,
    titledSingle: { type: "string", oneOf: titled },
    legacyEnum: { ...choice, enumNames: ["A", "I", "P"] },
    untitledMulti: { type: "array", items: choice },
    titledMulti: { type: "array", items: { anyOf: titled } },
  }),
};

const PROMPTS = {
  test_simple_prompt: () => said(text("plain")),
  test_prompt_with_arguments: (args) => said(text(JSON.stringify(args))),
  test_prompt_with_embedded_resource: ({ resourceUri }) => said(resource(resourceUri), text("plain")),
  test_prompt_with_image: () => said(IMAGE, text("plain")),
};

const listed = (things, more) => Object.keys(things).map((name) => ({ name, description: name, ...more }));
const METHODS = {
  "tools/list": () => ({ tools: listed(TOOLS, { inputSchema: { type: "object" } }) }),
  "tools/call": async ({ name }, extra) => ({ content: await TOOLS[name](extra), isError: name.includes("error") }),
  "prompts/list": () => ({ prompts: listed(PROMPTS) }),
  "prompts/get": ({ name, arguments: args }) => PROMPTS[name](args),
  "resources/list": () => ({ resources: [{ uri: "test://static-text", name: "text", description: "Text" }] }),
  "resources/read": ({ uri }) => ({
    contents: [uri.includes("binary") ? { uri, mimeType: "image/png", blob: "AAAA" } : resource(uri).resource],
  }),
  "resources/subscribe": () => ({}),
  "resources/unsubscribe": () => ({}),
  "completion/complete": () => ({ completion: { values: [] } }),
};

async function serve(transport) {
  const capabilities = { tools: {}, prompts: {}, resources: { subscribe: true }, logging: {}, completions: {} };
  const server = new Server({ name: "scenarios", version: "1" }, { capabilities });
  server.fallbackRequestHandler = async ({ method, params }, extra) => await METHODS[method](params, extra);
  await server.connect(transport);
  return transport;
}

if (Deno.args[0] !== "http") await serve(new StdioServerTransport());
else {
  const sessions = new Map();
  const onListen = ({ port }) => console.log(`listening http://127.0.0.1:${port}/mcp`);
  Deno.serve({ hostname: "127.0.0.1", port: 0, onListen }, async (request) => {
    const id = request.headers.get("mcp-session-id") ?? crypto.randomUUID();
    if (!sessions.has(id)) {
      sessions.set(id, await serve(new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => id })));
    }
    return await sessions.get(id).handleRequest(request);
  });
}
