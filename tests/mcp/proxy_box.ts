// A real proxy process, with the test at both of its ends.
import assert from "node:assert/strict";
import { withTimeout } from "../../host/clock.ts";
import { policyBox } from "../policy/policy_box.ts";
import { eventually, ROOT } from "../sandbox.ts";

const HANG_MS = 60_000;

/** The command that runs a script or an npm package with this project's locked dependencies. */
export const denoRun = (...args) => [Deno.execPath(), "run", "-A", "-q", "--config", `${ROOT}/deno.json`, ...args];

/** The `_meta` of a modern request. */
export const MODERN = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};

/** The code of a denial, or undefined for any other reply. */
export const denied = ({ result, error }) => (result?._meta ?? error?.data)?.["heddle/denial"]?.code;

/** A tool's definition. */
export const tool = (name, description = "Does it") => ({ name, description, inputSchema: { type: "object" } });

/** One end of a conversation in lines. */
export function lineEnd({ readable, writable }) {
  const writer = writable.getWriter();
  const chunks = readable.pipeThrough(new TextDecoderStream("utf-8", { fatal: true })).getReader();
  let text = "";
  const write = (bytes) => writer.write(typeof bytes === "string" ? new TextEncoder().encode(bytes) : bytes);

  /** The next line, or undefined at the end. */
  async function line() {
    while (!text.includes("\n")) {
      const { value, done } = await withTimeout(HANG_MS, chunks.read()) ?? assert.fail("no line came");
      if (done) return undefined;
      text += value;
    }
    const first = text.slice(0, text.indexOf("\n"));
    text = text.slice(first.length + 1);
    return first;
  }

  return {
    write,
    line,
    send: (fields) => write(`${JSON.stringify({ jsonrpc: "2.0", ...fields })}\n`),
    next: async () => JSON.parse(await line()),
    close: () => writer.close(),
  };
}

/** A sandbox in which agent `a` has this policy. With `viaSidecar`, its proxies hold only a credential. */
export async function proxyBox(agent = { tools: ["*"] }, { viaSidecar = false } = {}) {
  const box = await policyBox({ a: agent });
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const puppet = denoRun(`${ROOT}/tests/mcp/puppet_server.ts`, String(listener.addr.port));
  const sidecar = viaSidecar ? await box.serve() : undefined;
  let credential;
  if (viaSidecar) {
    await box.gate("credential", "issue", "--agent", "a", "--id", "c", "--ttl-secs", "3600", "--out", "secret");
    credential = Deno.readTextFileSync(`${box.dir}/secret`).trim();
  }

  /** Starts a proxy before a server that the test plays. */
  async function start({ agent = "a", flags = [], as, env, serverArgs = [] } = {}) {
    const route = viaSidecar ? ["--serve-sock", sidecar.address] : [];
    const verb = as ? ["mcp-proxy"] : ["gate", "mcp-proxy"];
    const args = [...verb, "--agent", agent, ...route, ...flags, "--", ...puppet, ...serverArgs];
    const child = box.spawn(args, { as, env: { DEADBOLT_ADMISSION_TOKEN: credential, ...env } });
    const stderr = new Response(child.stderr).text();
    const client = lineEnd({ readable: child.stdout, writable: child.stdin });
    const server = lineEnd(await Promise.race([listener.accept(), stderr.then(assert.fail)]));
    return { child, stderr, client, server, ...conversation(client, server) };
  }

  const records = (kind) => box.evidence().filter((record) => record.kind === kind).map(({ payload }) => payload);
  return {
    ...box,
    ...{ start, sidecar, credential, records },
    /** The outcomes of calls, once there are so many. */
    outcomes: (count) =>
      eventually(() => records("call_outcome").length >= count && records("call_outcome").map(({ result }) => result)),
    async [Symbol.asyncDispose]() {
      listener.close();
      await box[Symbol.asyncDispose]();
    },
  };
}

function conversation(client, server) {
  let lastId = 1000;
  const call = (id, name, args, more) =>
    client.send({ id, method: "tools/call", params: { name, arguments: args, ...more } });

  /** Sends a request that must reach the server, answers it, and gives the client's reply. */
  async function exchange(method, params, result) {
    const id = ++lastId;
    await client.send({ id, method, params });
    assert.equal((await server.next()).id, id);
    await server.send({ id, result });
    const reply = await client.next();
    assert.equal(reply.id, id);
    return reply;
  }

  return {
    call,
    exchange,
    /** Sends a request that must be answered in the server's place. */
    async refused(method, params) {
      await client.send({ id: ++lastId, method, params });
      return await client.next();
    },
    initialize: () => exchange("initialize", {}, { capabilities: { tools: {} } }),
    list: async (tools) => (await exchange("tools/list", {}, { tools })).result.tools.map(({ name }) => name),
    /** Fails if anything is waiting at either end. A listing takes the slowest way through. */
    quiet: () => exchange("tools/list", { cursor: "none" }, { tools: [], nextCursor: "none" }),
  };
}

/** Declares a test twice: on the store, and through a sidecar. */
export function testBothWays(name, body) {
  Deno.test(`${name}, on the store`, () => body({ viaSidecar: false }));
  Deno.test(`${name}, through a sidecar`, () => body({ viaSidecar: true }));
}
