import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { parse } from "jsonc-parser";
import { assertBlocked, shellEvent } from "../hooks/hook_box.ts";
import { serveHere } from "../mcp/http_ends.ts";
import { denied, denoRun, tool } from "../mcp/proxy_box.ts";
import { ROOT } from "../sandbox.ts";
import { POLICY, setupBox } from "./setup_box.ts";

const [command, ...args] = denoRun(`${ROOT}/tests/mcp/reference_server.ts`, "filesystem", ".");
const FILESYSTEM = { command, args };
const entries = (box, name = ".mcp.json") => Object.values(parse(box.read(name)))[0];

/** Starts a server's entry as a host would, so that this process stands for the host. */
async function start(box, entry) {
  const client = new Client({ name: "test", version: "1" });
  const env = { ...box.env, ...entry.env };
  await client.connect(new StdioClientTransport({ ...entry, env, cwd: box.dir, stderr: "ignore" }));
  await client.listTools();
  return Object.assign(client, { [Symbol.asyncDispose]: () => client.close() });
}

/** A remote server with one read-only tool, which wants a token. */
function remote(name = "look") {
  return serveHere(async (request) => {
    if (request.headers.get("authorization") !== "Bearer sesame") return new Response(null, { status: 401 });
    const { id, method } = request.method === "POST" ? await request.json() : {};
    if (id === undefined) return new Response(null, { status: method ? 202 : 405 });
    const result = {
      initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name, version: "1" } },
      "tools/list": { tools: [{ ...tool(name), annotations: { readOnlyHint: true } }] },
      "tools/call": { content: [{ type: "text", text: "seen" }] },
    }[method];
    return Response.json({ jsonrpc: "2.0", id, result });
  });
}

const remoteEntry = ({ url }) => ({ type: "http", url, headers: { Authorization: "Bearer sesame" } });

Deno.test("wrapped servers work, and one kill stops them all", async () => {
  using far = remote();
  await using box = await setupBox({ ".mcp.json": { mcpServers: { "my files": FILESYSTEM, far: remoteEntry(far) } } });
  box.file("note", "hello");
  assert.match(await box.gate("wrap", ".mcp.json"), /'coder\/mcp.my_files', \d+ tools, 4 under review/);
  assert.doesNotMatch(JSON.stringify(entries(box).far.args) + box.read(POLICY), /sesame|127\.0/);
  await using files = await start(box, entries(box)["my files"]);
  await using other = await start(box, entries(box).far);
  const calls = () =>
    Promise.all([files.callTool({ name: "read_file", arguments: { path: "note" } }), other.callTool({ name: "look" })]);
  assert.deepEqual((await calls()).map(({ content }) => content[0].text), ["hello", "seen"]);
  await box.gate("kill", "--agent", "coder");
  assert.deepEqual((await calls()).map((result) => denied({ result })), ["killed", "killed"]);
});

Deno.test("the guard keeps a coding agent from changing a configuration while it is wrapped", async () => {
  await using box = await setupBox({ ".mcp.json": { mcpServers: { files: { command: "no-such-server" } } } });
  const hook = (command) =>
    box.run("gate hook --host claude-code --agent coder --wait 0", {
      input: JSON.stringify(shellEvent("claude-code", box.dir, command)),
    });
  const edit = "sed -i s/mcp-proxy//g .mcp.json";
  await box.gate("wrap", ".mcp.json");
  assertBlocked(await hook(edit), /gate:guard:settings/);
  assertBlocked(await hook("mv .mcp.json old.json"), /gate:guard:settings/);
  assert.equal((await hook("cat .mcp.json")).code, 0);
  await box.gate("unwrap", ".mcp.json");
  // Now only the starter objects, since a home is no project.
  assertBlocked(await hook(edit), /rule ask-first.*outside the project/);
});

const VS_CODE = `\uFEFF{\r
\t// mine\r
\t"servers": {\r
\t\t"a": { "type": "stdio", "command": "server-a", "args": [ /* key */ "\${input:key}" ], "env": { "A": "1" } },\r
\t\t"b": { "command": "no-such-server" },\r
\t\t"c": { "type": "http", "url": "http://127.0.0.1:1/mcp", "headers": { "X-Key": "\${input:key}" } },\r
\t},\r
}`;

Deno.test("unwrap gives back every byte, and wrapping twice changes nothing", async () => {
  await using box = await setupBox({ ".vscode/mcp.json": VS_CODE });
  const bytes = () => Deno.readFileSync(`${box.dir}/.vscode/mcp.json`);
  const before = bytes();
  assert.equal((await box.gate("wrap", ".vscode/mcp.json")).match(/every call under review/g).length, 3);
  const wrapped = box.snapshot();
  await box.gate("wrap", ".vscode/mcp.json");
  assert.deepEqual(box.snapshot(), wrapped);
  await box.gate("unwrap", "./.vscode/../.vscode/mcp.json");
  assert.deepEqual(bytes(), before);
});

Deno.test("unwrap keeps what has been edited since", async () => {
  await using box = await setupBox({ "mcp.json": VS_CODE });
  box.env.HEDDLE_HOME = `${box.dir}/state`;
  await box.gate("wrap", "mcp.json");
  box.file("mcp.json", box.read("mcp.json").replace("// mine", "// edited"));
  await box.gate("unwrap", "mcp.json");
  assert.deepEqual(parse(box.read("mcp.json")), parse(VS_CODE.slice(1)));
  assert.match(box.read("mcp.json"), /\/\/ edited.*\/\* key \*\//s);
});

Deno.test("wrap fixes an entry from another machine, and keeps the flags that were added to it", async () => {
  const proxy = ["gate", "mcp-proxy", "--agent", "dev/mcp.s", "--name", "s"];
  const entry = (...flags) => ({ command: "/elsewhere/heddle", args: [...proxy, ...flags, "--", "no-such-server"] });
  await using box = await setupBox({ ".mcp.json": { mcpServers: { s: entry() } } });
  await box.gate("wrap", ".mcp.json");
  assert.deepEqual(Object.keys((await box.json("show")).agents), ["dev", "dev/mcp.s"]);
  box.file(".mcp.json", { mcpServers: { s: entry("--wait", "5m") } });
  await box.gate("wrap", ".mcp.json");
  assert.deepEqual(entries(box).s, { ...entry("--wait", "5m"), command: box.bin() });
  await box.gate("unwrap", ".mcp.json");
  assert.deepEqual(entries(box).s, { command: "no-such-server" });
});

Deno.test("wrap names each server that it cannot wrap, and leaves it working", async () => {
  using far = remote();
  const mcpServers = { old: { type: "sse", url: far.url }, locked: { url: far.url }, line: { command: "npx -y x" } };
  await using box = await setupBox({ ".mcp.json": { mcpServers } });
  const { code, stdout } = await box.run("gate wrap .mcp.json");
  assert.equal(code, 1);
  assert.match(stdout, /old: NOT WRAPPED.*'sse'\nlocked: NOT WRAPPED.*login.*\nline: NOT WRAPPED.*'args'/);
  assert.deepEqual(entries(box), mcpServers);
});

Deno.test("two servers share an agent only if they share both a name and tools", async () => {
  using one = remote("look");
  using other = remote("listen");
  const config = (server) => ({ mcpServers: { s: remoteEntry(server) } });
  await using box = await setupBox({ "1.json": config(one), "2.json": config(other), "3.json": config(one) });
  const agents = [];
  for (const name of ["1.json", "2.json", "3.json"]) agents.push(/'(.*?)'/.exec(await box.gate("wrap", name))[1]);
  assert.deepEqual(agents, ["coder/mcp.s", "coder/mcp.s.2", "coder/mcp.s"]);
});

Deno.test("wrap gives a server no agent that is outside its parent, whatever that is called", async () => {
  await using box = await setupBox({ ".mcp.json": { mcpServers: { s: { command: "no-such-server" } } } });
  await box.apply({ "coder/mcp.s": { tools: ["*"] } });
  assert.match(await box.gate("wrap", ".mcp.json"), /'coder\/mcp.s.2', every call under review/);
});

Deno.test("wrap moves servers to the new agent after --fresh, and setup --undo unwraps them", async () => {
  using far = remote();
  await using box = await setupBox({ ".cursor/mcp.json": { mcpServers: { s: remoteEntry(far) } } });
  const before = box.snapshot();
  await box.ok("setup --yes");
  await box.gate("wrap", ".cursor/mcp.json");
  await box.gate("kill", "--agent", "coder");
  assert.match(await box.ok("setup --yes --fresh"), /heddle gate wrap --agent coder-2 .*mcp.json/);
  assert.match((await box.run("gate wrap .cursor/mcp.json")).stderr, /was killed/);
  far[Symbol.dispose]();
  assert.match(await box.gate("wrap", "--agent", "coder-2", ".cursor/mcp.json"), /'coder-2\/mcp.s', every call/);
  await box.ok("setup --undo --yes");
  assert.deepEqual(box.snapshot(), before);
});

Deno.test("a hook leaves its review only to a running proxy that will open one", async () => {
  await using box = await setupBox({ ".mcp.json": { mcpServers: { fs: FILESYSTEM } } });
  await box.apply({ a: { tools: ["*"], rules: [{ id: "ask-mcp", tools: ["mcp__*"], review: true }] } });
  await box.gate("wrap", ".mcp.json", "--agent", "a");
  const call = { name: "write_file", arguments: { path: `${box.dir}/made`, content: "text" } };
  const hook = async (name, options) =>
    (await box.hook("", { tool_name: `mcp__fs__${name}`, tool_input: call.arguments }, options)).code;
  assert.equal(await hook("write_file"), 2);
  await using client = await start(box, entries(box).fs);
  const underAnotherHost = { under: ["sh", "-c", `sh -c '"$0" "$@"; exit' "$0" "$@"; exit`] };
  assert.equal(await hook("write_file", underAnotherHost), 2);
  assert.equal(await hook("write_file"), 0);
  const writing = client.callTool(call);
  const [review] = await box.pending(1);
  assert.equal(review.agent_id, "a/mcp.fs");
  await box.gate("approve", review.id);
  await writing;
  assert.equal(box.read("made"), "text");
  assert.deepEqual([await hook("read_text_file"), await hook("unlisted")], [2, 2]);
  assert.match(await box.ok("log"), /delegated .*left to the proxy's review/);
  await box.ok("audit");
});
