// Starts what listens on loopback, for tests.
import assert from "node:assert/strict";
import { readUntil } from "../gate/sidecar.ts";

export const MCP_TOKEN = "mcp-test-token";

/** Starts a proxy with `--listen` for agent `a`, and gives its URL. */
export async function listeningProxy(box, args, env = { HEDDLE_MCP_TOKEN: MCP_TOKEN }) {
  const child = box.spawn(["gate", "mcp-proxy", "--agent", "a", "--listen", "127.0.0.1:0", ...args], { env });
  const stderr = new Response(child.stderr).text();
  const [said, url] = await readUntil(child.stdout, /[^]*listening (\S+)\n/) ?? assert.fail(await stderr);
  const stop = () => child[Symbol.asyncDispose]();
  return { url, said, [Symbol.asyncDispose]: stop };
}

/** Starts a server that prints `listening URL`. */
export async function listeningServer([program, ...args]) {
  const child = new Deno.Command(program, { args, stdout: "piped" }).spawn();
  const [, url] = await readUntil(child.stdout, /listening (\S+)\n/);
  return { url, [Symbol.asyncDispose]: () => child[Symbol.asyncDispose]() };
}

/** Serves a handler on a free port. */
export function serveHere(handler) {
  const stop = new AbortController();
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {}, signal: stop.signal }, handler);
  return { url: `http://127.0.0.1:${server.addr.port}/mcp`, [Symbol.dispose]: () => stop.abort() };
}
