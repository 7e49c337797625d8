// Clients of the servers that a shape starts on its state.
import assert from "node:assert/strict";
import { startServer, startSidecar, TOKEN } from "../http_load.ts";
import { HEDDLE } from "../measure.ts";
import { heddleAt } from "./shape.ts";

/** Sends a request, a POST if it has a body, and returns the reply's text. It fails on any status but 200. */
export type Ask = (path: string, body?: object) => Promise<string>;

function askerOf(base: string, headers: Record<string, string>): Ask {
  return async (path, body) => {
    const reply = await fetch(base + path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
    const text = await reply.text();
    assert.equal(reply.status, 200, `${path}: ${text} ${reply.headers.get("x-heddle-reason")}`);
    return text;
  };
}

/** Starts a sidecar, and returns its address, a client with the operator's token, and a way to make an agent's. */
export async function sidecarAt(
  home: string,
  stack: AsyncDisposableStack,
): Promise<{ url: string; ask: Ask; askAs(agentId: string): Ask }> {
  const { url } = stack.use(await startSidecar(home));
  const withSecret = (secret: string): Ask => askerOf(url, { authorization: `Bearer ${secret}` });
  return {
    url,
    ask: withSecret(TOKEN),
    askAs(agentId) {
      heddleAt(home)(`gate credential issue --agent ${agentId} --id bench --out ${home}/secret --ttl-secs 3600`);
      return withSecret(Deno.readTextFileSync(`${home}/secret`).trim());
    },
  };
}

/** Starts the console, and returns a client that is signed in as the operator. */
export async function consoleAt(home: string, stack: AsyncDisposableStack): Promise<Ask> {
  const argv = (address: string): string[] => [HEDDLE, "console", "--port", address.replace(/.*:/, "")];
  stack.use(await startServer(argv, { HEDDLE_HOME: home }));
  const { origin, hash } = new URL(heddleAt(home)("console --link").trim());
  const token = await askerOf(origin, { origin })("/api/signInOperator", { secret: hash.replace(/.*\W/, "") });
  return askerOf(`${origin}/api/`, { origin, authorization: `Bearer ${JSON.parse(token)}` });
}
