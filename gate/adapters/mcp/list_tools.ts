import { withTimeout } from "../../../host/clock.ts";
import { Failure } from "../../../host/failure.ts";
import { isObject, type JsonObject } from "../../../seal/json.ts";
import { VERSION } from "../../../version.ts";
import { MAX_PINNED_TOOLS } from "../../controls/pins.ts";
import { type Frame, frameOf, memberAt, META } from "./frame.ts";
import type { Connect } from "./peer.ts";
import { errorReply, RPC_CODES } from "./refusals.ts";

/** Long enough for `npx` or `uvx` to fetch the server first. */
const ANSWER_MS = 120_000;
const MAX_PAGES = 1000;

const CLIENT = { name: "heddle", version: VERSION };
/** Some servers offer a tool only to a client that can do what the tool needs. */
const CAPABILITIES = { sampling: {}, elicitation: {} };
const MODERN = {
  _meta: {
    [`${META}protocolVersion`]: "2026-07-28",
    [`${META}clientCapabilities`]: CAPABILITIES,
    [`${META}clientInfo`]: CLIENT,
  },
};

/**
 * Asks a legacy or modern server for its name and all its tools, then closes it. No tool is called.
 * @throws {Failure} `mcp_spawn` when it does not list them.
 */
export async function listTools(connect: Connect, signal: AbortSignal): Promise<{ name: string; tools: JsonObject[] }> {
  let lastId = 0;
  let answer = Promise.withResolvers<Frame | undefined>();
  const server = connect((frames) => {
    for (const frame of frames) {
      if (frame.method === undefined && frame.id === lastId) answer.resolve(frame);
      else if (frame.method && frame.id !== undefined) {
        server.send(errorReply(frame.id, RPC_CODES.method, `${frame.method} is not offered`));
      }
    }
    return Promise.resolve();
  });
  signal.addEventListener("abort", () => server.close());

  async function ask(method: string, params: object): Promise<JsonObject> {
    answer = Promise.withResolvers();
    server.send(frameOf({ id: ++lastId, method, params }));
    const reply = await withTimeout(ANSWER_MS, Promise.race([answer.promise, server.ended]));
    if (reply !== undefined && !(reply instanceof Error)) return reply.message;
    throw new Failure("mcp_spawn", reply?.message ?? `the server did not answer ${method}; is it an MCP server?`);
  }

  try {
    const opening = { protocolVersion: "2025-11-25", capabilities: CAPABILITIES, clientInfo: CLIENT };
    const { result: handshake } = await ask("initialize", opening);
    if (handshake !== undefined) server.send(frameOf({ method: "notifications/initialized" }));
    const tools: JsonObject[] = [];
    for (let page = 0, cursor; page < MAX_PAGES && tools.length <= MAX_PINNED_TOOLS; page++) {
      const { result, error } = await ask("tools/list", { cursor, ...handshake === undefined ? MODERN : {} });
      if (!isObject(result) || !Array.isArray(result.tools)) {
        throw new Failure("mcp_spawn", `the server did not list its tools: ${memberAt(error, "message") ?? "no list"}`);
      }
      tools.push(...result.tools.filter(isObject));
      if (typeof (cursor = result.nextCursor) === "string") continue;
      const info = memberAt(handshake, "serverInfo") ?? memberAt(result._meta, `${META}serverInfo`);
      return { name: String(memberAt(info, "name") ?? ""), tools };
    }
    throw new Failure("mcp_spawn", `the server lists more than ${MAX_PINNED_TOOLS} tools or ${MAX_PAGES} pages`);
  } finally {
    await server.close();
  }
}
