// A model server on loopback that asks for the tool calls of a script, in each of three vendors' protocols.

const USAGE = { input_tokens: 1, output_tokens: 1 };

/** For each protocol: the tool results in a request, and the events of a reply that makes one call or ends the turn. */
const PROTOCOLS = {
  "/v1/messages": {
    results: (body) => body.messages.flatMap(({ content }) => content).filter(({ type }) => type === "tool_result"),
    events: (call, id) => [
      { type: "message_start", message: { id, type: "message", role: "assistant", content: [], usage: USAGE } },
      {
        type: "content_block_start",
        index: 0,
        content_block: call ? { type: "tool_use", id, name: call.tool, input: {} } : { type: "text", text: "" },
      },
      {
        type: "content_block_delta",
        index: 0,
        delta: call
          ? { type: "input_json_delta", partial_json: JSON.stringify(call.args) }
          : { type: "text_delta", text: "done" },
      },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage: USAGE },
      { type: "message_stop" },
    ],
  },
  "/v1/responses": {
    results: (body) => body.input.filter(({ type }) => type?.endsWith("_call_output")),
    events(call, id) {
      const item = call === undefined
        ? { id, type: "message", role: "assistant", content: [{ type: "output_text", text: "done" }] }
        : typeof call.args === "string"
        ? { id, type: "custom_tool_call", call_id: id, name: call.tool, input: call.args }
        : { id, type: "function_call", call_id: id, name: call.tool, arguments: JSON.stringify(call.args) };
      return [
        { type: "response.created", response: { id } },
        { type: "response.output_item.done", item },
        { type: "response.completed", response: { id, output: [item], usage: { ...USAGE, total_tokens: 2 } } },
      ];
    },
  },
  ":streamGenerateContent": {
    results: (body) => body.contents.flatMap(({ parts }) => parts).filter((part) => part.functionResponse),
    events: (call) => [{
      candidates: [{
        content: {
          role: "model",
          parts: [call ? { functionCall: { name: call.tool, args: call.args } } : { text: "done" }],
        },
        finishReason: "STOP",
      }],
    }],
  },
};

/**
 * Serves scripts, each under a word that picks it when it stands in a conversation's prompt; the first that does wins.
 * A step is `{ tool, args, before? }`. `told` collects, for each script, what the model was told of each step.
 */
export function scriptedModel(scripts) {
  const told = {};
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const protocol = Object.entries(PROTOCOLS).find(([path]) => request.url.split("?")[0].endsWith(path))?.[1];
    // This server is also the hosts' proxy, so whatever they would send elsewhere ends here.
    if (protocol === undefined) return new Response("{}", { status: 404 });
    const text = await request.text();
    const body = JSON.parse(text);
    const word = body.tools?.length ? Object.keys(scripts).find((word) => text.includes(word)) : undefined;
    const results = told[word] = protocol.results(body).map((result) => JSON.stringify(result));
    const step = scripts[word]?.[results.length];
    await step?.before?.();
    const events = protocol.events(step, `call_${crypto.randomUUID().slice(0, 8)}`);
    const lines = events.map((event) =>
      `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`
    );
    return new Response(lines.join(""), { headers: { "content-type": "text/event-stream" } });
  });
  return { url: `http://127.0.0.1:${server.addr.port}`, told, [Symbol.asyncDispose]: () => server.shutdown() };
}
