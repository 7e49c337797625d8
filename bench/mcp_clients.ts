// Clients of the echo server that cost as little as they can.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { spawn } from "node:child_process";
import { once } from "node:events";

/** The arguments of `echo`. */
export interface Echo {
  text: string;
  repeat?: number;
}

/** A client, with the process that it has started. */
export interface Client extends AsyncDisposable {
  pid: number;
  /** Fails unless the text comes back, since a denial is quick and would flatter the figure. */
  call(args: Echo): Promise<void>;
}

/** Starts a command, and speaks to it on its standard streams. */
export function stdioClient([program = "", ...args]: string[], env: Record<string, string>): Client {
  const child = spawn(program, args, { env: { ...Deno.env.toObject(), ...env }, stdio: ["pipe", "pipe", "inherit"] });
  const waiting = new Map<number, (text: string) => void>();
  const closed = once(child, "close").then(() => waiting.forEach((answer) => answer("")));
  let lastId = 0;
  let parts: Buffer[] = [];
  child.stdout.on("data", (chunk: Buffer) => {
    for (let end; (end = chunk.indexOf(10)) !== -1; chunk = chunk.subarray(end + 1), parts = []) {
      const { id, result } = JSON.parse(Buffer.concat([...parts, chunk.subarray(0, end)]).toString());
      waiting.get(id)?.(result?.content[0].text ?? "");
      waiting.delete(id);
    }
    if (chunk.length > 0) parts.push(chunk);
  });
  return {
    pid: child.pid ?? 0,
    async call(args) {
      const request = { jsonrpc: "2.0", id: ++lastId, method: "tools/call", params: { name: "echo", arguments: args } };
      child.stdin.write(`${JSON.stringify(request)}\n`);
      const text = await new Promise<string>((resolve) => waiting.set(request.id, resolve));
      requireEcho(text, args);
    },
    async [Symbol.asyncDispose]() {
      child.stdin.end();
      await closed;
    },
  };
}

/** Speaks the modern era to the server at an origin. */
export function httpClient(origin: string, token: string): Pick<Client, "call"> {
  const version = "2026-07-28";
  const headers = {
    ...{ authorization: `Bearer ${token}`, "content-type": "application/json" },
    ...{ "mcp-protocol-version": version, "mcp-method": "tools/call", "mcp-name": "echo" },
  };
  return {
    async call(args) {
      const params = { name: "echo", arguments: args, _meta: { "io.modelcontextprotocol/protocolVersion": version } };
      const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
      const reply = await (await fetch(`${origin}/mcp`, { method: "POST", headers, body })).text();
      // The reply is the message itself, or one event that holds it.
      requireEcho(JSON.parse(reply.slice(reply.indexOf("{"))).result?.content[0].text ?? reply, args);
    },
  };
}

function requireEcho(text: string, args: Echo): void {
  assert.equal(text.length, args.text.length * (args.repeat ?? 1), text.slice(0, 200));
}
