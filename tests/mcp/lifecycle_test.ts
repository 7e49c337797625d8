import assert from "node:assert/strict";
import { readUntil } from "../gate/sidecar.ts";
import { eventually } from "../sandbox.ts";
import { proxyBox } from "./proxy_box.ts";

const proxy = (...argv) => ["gate", "mcp-proxy", "--agent", "a", ...argv];

/** A process that nobody has reaped yet has ended all the same. */
function isRunning(pid) {
  const { stdout } = new Deno.Command("ps", { args: ["-o", "stat=", "-p", pid] }).outputSync();
  return /^\s*[^Z\s]/.test(new TextDecoder().decode(stdout));
}

Deno.test("no process outlives the proxy, however it ends", async () => {
  await using box = await proxyBox();
  const stubborn = "trap '' TERM; sleep 600 & echo pids $$ $! >&2; ";
  await Promise.all([
    [`${stubborn} wait`, (child) => child.stdin.close()],
    [`${stubborn} wait`, (child) => child.kill("SIGTERM")],
    [`${stubborn} wait`, (child) => child.kill("SIGKILL")],
    [
      `${stubborn} read line`,
      (child) => child.stdin.getWriter().write(new TextEncoder().encode('{"jsonrpc":"2.0","method":"x"}\n')),
    ],
  ].map(async ([script, end]) => {
    const child = box.spawn(proxy("--", "sh", "-c", script));
    const [, ...pids] = await readUntil(child.stderr, /pids (\d+) (\d+)\n/);
    assert.ok(pids.every(isRunning));
    await end(child);
    const { code, signal } = await child.status;
    assert.ok(code === 0 || signal === "SIGKILL");
    await eventually(() => !pids.some(isRunning));
  }));
});

Deno.test("a client that closes its side at once still gets its answers", async () => {
  await using box = await proxyBox();
  const answer = '{"jsonrpc":"2.0","id":1,"result":{"content":[]}}';
  const input = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t"}}';
  assert.equal(await box.ok(proxy("--", "sh", "-c", `read line && echo '${answer}'`), { input }), `${answer}\n`);
  assert.deepEqual(await box.outcomes(1), ["ok"]);
});

Deno.test("a held call is withdrawn when the client goes", async () => {
  await using box = await proxyBox({ tools: ["*"], irreversible: ["send"] });
  const { child, client, server, call } = await box.start({ flags: ["--wait", "1h"] });
  await call(1, "send");
  await box.pending(1);
  await client.close();
  assert.equal(await server.line(), undefined);
  assert.equal((await child.status).code, 0);
});

Deno.test("a server that fails ends the proxy, and its open calls get an error", async () => {
  await using box = await proxyBox();
  const child = box.spawn(proxy("--", "sh", "-c", "read line; exit 3"));
  const call = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t"}}\n';
  await child.stdin.getWriter().write(new TextEncoder().encode(call));
  const { code, stdout, stderr } = await child.output();
  assert.equal(code, 1);
  assert.equal(JSON.parse(new TextDecoder().decode(stdout)).error.code, -32603);
  assert.match(new TextDecoder().decode(stderr), /store_unavailable: the server 'sh' ended with 3/);
  assert.deepEqual(await box.outcomes(1), ["error"]);
});

Deno.test("the server inherits the environment, less the gate's secrets and paths", async () => {
  await using box = await proxyBox();
  const secrets = { DEADBOLT_TOKEN: "s", HEDDLE_MCP_TOKEN: "s", DEADBOLT_ACTION_GRANTS: box.file("g.json", {}) };
  const env = { ...secrets, DEADBOLT_DB: `${box.dir}/.deadbolt/deadbolt.db`, QUIPU_AUTH_TOKEN: "s", API_KEY: "theirs" };
  const { stderr } = await box.run(proxy("--", "sh", "-c", "env >&2"), { env });
  assert.match(stderr, /^API_KEY=theirs$/m);
  assert.doesNotMatch(stderr, /DEADBOLT_|HEDDLE_|QUIPU_AUTH/);
});

Deno.test("what cannot work is refused with its cause, and starts nothing", async () => {
  await using box = await proxyBox();
  const touch = ["--", "touch", "started"];
  const grants = (name, text) => ({ env: { DEADBOLT_ACTION_GRANTS: box.file(name, text) } });
  await Promise.all([
    [["--", "./absent"], {}, /mcp_spawn: cannot start '.\/absent'/],
    [["--serve-sock", "https://127.0.0.1:1", ...touch], {}, /bind_refused/],
    [touch, { env: { DEADBOLT_ADMISSION_TOKEN: "" } }, /bad_request.*--serve-sock/],
    [touch, grants("1.json", '{"t":{"nonce":"n","expires_at":1,"more":1}}'), /bad_request.*'t' must be/],
    [touch, grants("2.json", '{"t":{"nonce":"n","nonce":"m","expires_at":1}}'), /bad_request.*repeats a key/],
    [["--url", "http://127.0.0.1:1", ...touch], {}, /either a command/],
    [
      ["--url", "http://127.0.0.1:1", "--headers", box.file("h", "Bearer secret")],
      {},
      /line 1 of \S+ must be a header/,
    ],
    [["--listen", "0.0.0.0:0", ...touch], {}, /bind_refused/],
    [["--", "cat"], { input: "x".repeat(16 << 20) }, /client sent a message of more than 16 MiB/],
  ].map(async ([argv, options, message]) => {
    const { code, stderr } = await box.run(proxy(...argv), options);
    assert.notEqual(code, 0);
    assert.match(stderr, message);
  }));
  assert.throws(() => Deno.statSync(`${box.dir}/started`));
});
