// MCP_CONFORMANCE names the script of @modelcontextprotocol/conformance.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { readUntil } from "../gate/sidecar.ts";
import { listeningProxy, listeningServer, MCP_TOKEN } from "../mcp/http_ends.ts";
import { denoRun, proxyBox } from "../mcp/proxy_box.ts";
import { ROOT } from "../sandbox.ts";

const SCENARIO_SERVER = denoRun("--unstable-no-legacy-abort", `${ROOT}/tests/ci/conformance_server.ts`);

/** The scenarios that pass against a URL. */
async function passing(url, cwd) {
  const args = ["run", "-A", Deno.env.get("MCP_CONFORMANCE"), "server", "--suite", "all", "--url", url];
  const { stdout } = await new Deno.Command(Deno.execPath(), { args, cwd }).output();
  return [...new TextDecoder().decode(stdout).matchAll(/^✓ (\S+): [1-9]\d* passed, 0 failed/gm)].map(([, name]) =>
    name
  );
}

/** The runner cannot send a credential, so this adds one and changes nothing else, not even the Host. */
async function withToken(url) {
  const server = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${MCP_TOKEN}` };
    const onward = request(url, { method: incoming.method, headers }, (reply) => {
      reply.on("error", () => outgoing.destroy()).pipe(outgoing.writeHead(reply.statusCode, reply.headers));
    });
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
    outgoing.on("close", () => onward.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, [Symbol.dispose]: close };
}

async function compare(directUrl, proxyArgs, atLeast) {
  await using box = await proxyBox();
  const cwd = `${Deno.env.get("MCP_CONFORMANCE").split("/node_modules/")[0]}`;
  const direct = await passing(directUrl, cwd);
  assert.ok(direct.length >= atLeast, `only these pass with no proxy: ${direct}`);
  for (const args of proxyArgs) {
    await using proxy = await listeningProxy(box, args);
    using front = await withToken(proxy.url);
    const proxied = await passing(front.url, cwd);
    console.log(`${direct.length} scenarios pass directly, ${proxied.length} through the proxy with ${args[0]}`);
    assert.deepEqual(direct.filter((name) => !proxied.includes(name)), []);
    assert.ok(proxied.includes("dns-rebinding-protection"));
  }
}

Deno.test("a server made for the scenarios passes them through the proxy, over HTTP and on stdio", async () => {
  await using server = await listeningServer([...SCENARIO_SERVER, "http"]);
  await compare(server.url, [["--url", server.url], ["--", ...SCENARIO_SERVER]], 25);
});

Deno.test("server-everything passes through the proxy what it passes without it", async () => {
  const probe = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const { port } = probe.addr;
  probe.close();
  const [program, ...args] = denoRun(`${ROOT}/tests/mcp/reference_server.ts`, "everything", "streamableHttp");
  await using server = new Deno.Command(program, { args, env: { PORT: `${port}` }, stdout: "null", stderr: "piped" })
    .spawn();
  await readUntil(server.stderr, /listening/);
  const url = `http://127.0.0.1:${port}/mcp`;
  await compare(url, [["--url", url]], 8);
});
