// What the runtime reads from the environment, and a signal that it listens for, must not change what the gate does.
import assert from "node:assert/strict";
import { sleep } from "../../host/clock.ts";
import { RUNTIME_VARIABLES } from "../../host/runtime_variables.ts";
import { addAgent, readUntil, startSidecar } from "../gate/sidecar.ts";
import { eventually, sandbox } from "../sandbox.ts";

const INITIALIZE = JSON.stringify({
  ...{ jsonrpc: "2.0", id: 1, method: "initialize" },
  params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } },
});

/** A loopback server that keeps the URL of each request. */
function recorder(options = {}) {
  const seen = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {}, ...options }, (request) => {
    seen.push(request.url);
    return Response.json({ jsonrpc: "2.0", id: 1, result: {} });
  });
  return { seen, port: server.addr.port, [Symbol.asyncDispose]: () => server.shutdown() };
}

const relayTo = (box, url, env) => box.run(`gate mcp-proxy --agent a --url ${url}`, { input: `${INITIALIZE}\n`, env });

Deno.test("no proxy gets a request for loopback", async () => {
  await using box = sandbox();
  await using proxy = recorder();
  await using server = recorder();
  await addAgent(box, "a");
  const url = `http://127.0.0.1:${proxy.port}`;
  const envs = [{ HTTP_PROXY: url }, { http_proxy: url, no_proxy: "other.test" }, { ALL_PROXY: url, NO_PROXY: "" }];
  for (const env of envs) {
    for (const host of ["127.0.0.1", "localhost"]) await relayTo(box, `http://${host}:${server.port}/mcp`, env);
  }
  assert.deepEqual([proxy.seen.length, server.seen.length], [0, 6]);
});

Deno.test("a server's certificate is checked against the system's store, whatever the environment says", async () => {
  await using box = sandbox();
  await addAgent(box, "a");
  const args = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=localhost" +
    " -keyout key -out cert -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost";
  assert.ok(new Deno.Command("openssl", { args: args.split(" "), cwd: box.dir }).outputSync().success);
  const [key, cert] = ["key", "cert"].map((name) => Deno.readTextFileSync(`${box.dir}/${name}`));
  await using server = recorder({ key, cert });
  const url = `https://localhost:${server.port}/mcp`;
  await relayTo(box, url, { NODE_TLS_REJECT_UNAUTHORIZED: "0" });
  assert.equal(server.seen.length, 0);
  // This variable says where the system's store is.
  await relayTo(box, url, { SSL_CERT_FILE: `${box.dir}/cert`, SSLKEYLOGFILE: `${box.dir}/keys` });
  assert.equal(server.seen.length, 1);
  assert.throws(() => Deno.statSync(`${box.dir}/keys`), Deno.errors.NotFound);
});

Deno.test("DENO_SERVE_ADDRESS does not move the proxy's listener", async () => {
  await using box = sandbox({ HEDDLE_MCP_TOKEN: "t".repeat(32) });
  await addAgent(box, "a");
  const env = { DENO_SERVE_ADDRESS: "tcp:127.0.0.2:0" };
  const child = box.spawn("gate mcp-proxy --agent a --listen 127.0.0.1:0 -- cat".split(" "), { env });
  const [, url] = await readUntil(child.stdout, /listening (\S+)\n/);
  const response = await fetch(url);
  await response.body?.cancel();
  assert.equal(response.status, 401);
});

Deno.test("a gated program gets the runtime's variables as they were given, and they leave no trace", async () => {
  await using box = sandbox();
  await addAgent(box, "a");
  const env = Object.fromEntries(RUNTIME_VARIABLES.map((name) => [name, `${box.dir}/trace`]));
  Object.assign(env, { OTEL_DENO: "true", DENO_LOG: "trace", NODE_DEBUG: "*", HTTP_PROXY: "http://127.0.0.1:1" });
  const envOf = async (given) => {
    const { stdout, stderr } = await box.run("gate exec --agent a --tool t -- env", { env: given });
    assert.equal(stderr, "");
    return stdout.split("\n").filter((line) => /^(NODE|DENO|OTEL|SSL|RUST|HEDDLE_SAVED|\w+_PROXY)/.test(line))
      .filter((line) => !/^DENO_(DIR|NO_UPDATE_CHECK)=/.test(line)).sort();
  };
  assert.deepEqual(await envOf(env), Object.entries(env).map((entry) => entry.join("=")).sort());
  assert.deepEqual(await envOf({}), []);
  assert.throws(() => Deno.statSync(`${box.dir}/trace`), Deno.errors.NotFound);
});

Deno.test("SIGUSR1 opens no debugger", { ignore: Deno.build.os !== "linux" }, async () => {
  await using box = sandbox();
  const { child } = await startSidecar(box);
  const socketCount = () =>
    [...Deno.readDirSync(`/proc/${child.pid}/fd`)]
      .filter(({ name }) => Deno.readLinkSync(`/proc/${child.pid}/fd/${name}`).startsWith("socket:")).length;
  // The runtime starts to listen for it after half a second.
  await sleep(1200);
  const before = await eventually(socketCount);
  child.kill("SIGUSR1");
  // The executable ends instead.
  if (await Promise.race([child.status, sleep(500)]) === undefined) assert.equal(socketCount(), before);
});
