// The official clients, through the proxy, against real servers.
import assert from "node:assert/strict";
import * as v2 from "@modelcontextprotocol/client";
import { StdioClientTransport as StdioV2 } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CreateMessageRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { policyBox } from "../policy/policy_box.ts";
import { eventually, ROOT } from "../sandbox.ts";
import { listeningProxy, listeningServer, MCP_TOKEN } from "./http_ends.ts";
import { denied, denoRun, proxyBox } from "./proxy_box.ts";

const FILESYSTEM = denoRun(`${ROOT}/tests/mcp/reference_server.ts`, "filesystem");
const EVERYTHING = denoRun(`${ROOT}/tests/mcp/reference_server.ts`, "everything");
const MODERN_SERVER = denoRun("--unstable-no-legacy-abort", `${ROOT}/tests/mcp/modern_server.ts`);
const INFO = { name: "test", version: "1" };
const requestInit = { headers: { authorization: `Bearer ${MCP_TOKEN}` } };

const launch = (box, args) => ({
  command: box.bin(),
  args: ["gate", "mcp-proxy", "--agent", "a", ...args],
  env: box.env,
  stderr: "ignore",
});

async function connected(client, transport) {
  await client.connect(transport);
  return Object.assign(client, { [Symbol.asyncDispose]: () => client.close() });
}

Deno.test("init -- CMD writes a policy and an entry that gate server-filesystem for both SDKs", async () => {
  await using box = await policyBox();
  const init = ["gate", "init", "p.jsonc", "--agent", "a", "--", ...FILESYSTEM, "."];
  const [entry] = Object.values(JSON.parse(await box.ok(init, { env: { HEDDLE_WITNESS: "w.db" } })).mcpServers);
  assert.equal(entry.env?.HEDDLE_WITNESS, `${box.dir}/w.db`);
  assert.equal(entry.args.at(-1), box.dir);
  await box.gate("apply", "p.jsonc");
  for (const [Client, Stdio] of [[ClientV1, StdioV1], [v2.Client, StdioV2]]) {
    await using client = await connected(new Client(INFO), new Stdio({ ...entry, env: box.env, stderr: "ignore" }));
    assert.ok((await client.listTools()).tools.length > 10);
    const path = `${box.dir}/${crypto.randomUUID()}`;
    const writing = client.callTool({ name: "write_file", arguments: { path, content: "héllo" } });
    const [review] = await box.pending(1);
    assert.throws(() => Deno.statSync(path));
    await box.gate("approve", review.id);
    await writing;
    assert.equal(Deno.readTextFileSync(path), "héllo");
    assert.equal((await client.callTool({ name: "read_text_file", arguments: { path } })).content[0].text, "héllo");
  }
});

const V1_TRANSPORTS = {
  stdio: (box) => new StdioV1(launch(box, ["--", ...EVERYTHING])),
  async HTTP(box, stack) {
    const proxy = stack.use(await listeningProxy(box, ["--", ...EVERYTHING]));
    return new HttpV1(new URL(proxy.url), { requestInit });
  },
};

for (const [name, transport] of Object.entries(V1_TRANSPORTS)) {
  Deno.test(`SDK v1 uses server-everything over ${name}`, async () => {
    await using box = await proxyBox({ tools: ["echo", "trigger-*"] });
    await using stack = new AsyncDisposableStack();
    const client = new ClientV1(INFO, { capabilities: { sampling: {} } });
    const sample = { role: "assistant", model: "m", content: { type: "text", text: "a sample" } };
    client.setRequestHandler(CreateMessageRequestSchema, () => sample);
    stack.use(await connected(client, await transport(box, stack)));
    const call = (name, args, options) => client.callTool({ name, arguments: args }, undefined, options);

    assert.ok((await client.listTools()).tools.every(({ name }) => /^(echo|trigger-)/.test(name)));
    assert.equal(denied({ result: await call("get-env", {}) }), "purpose_exceeded");
    assert.match((await call("trigger-sampling-request", { prompt: "p" })).content[0].text, /a sample/);
    const [{ uri }] = (await client.listResources()).resources;
    assert.equal((await client.readResource({ uri })).contents[0].uri, uri);

    const started = Promise.withResolvers();
    const long = call("trigger-long-running-operation", { duration: 600, steps: 6000 }, {
      onprogress: started.resolve,
    });
    await started.promise;
    await box.gate("kill", "--agent", "a");
    assert.equal(denied({ result: await long }), "killed");
    await assert.rejects(client.getPrompt({ name: "simple-prompt" }), /Heddle denied: killed/);
  });
}

Deno.test("SDK v2 probes server-everything, and falls back to its era", async () => {
  await using box = await proxyBox();
  const options = { versionNegotiation: { mode: "auto" } };
  await using client = await connected(new v2.Client(INFO, options), new StdioV2(launch(box, ["--", ...EVERYTHING])));
  assert.equal((await client.callTool({ name: "echo", arguments: { message: "hi" } })).content[0].text, "Echo: hi");
});

for (const front of ["stdio", "HTTP"]) {
  for (const back of ["stdio", "HTTP"]) {
    Deno.test(`SDK v2 speaks the modern era from ${front} to ${back}`, async () => {
      await using box = await proxyBox({ tools: ["*"], irreversible: ["send"] });
      await using remote = back === "HTTP" ? await listeningServer([...MODERN_SERVER, "http"]) : undefined;
      const args = ["--wait", "0", ...remote ? ["--url", remote.url] : ["--", ...MODERN_SERVER]];
      await using proxy = front === "HTTP" ? await listeningProxy(box, args) : undefined;
      const options = {
        capabilities: { elicitation: { form: {} } },
        versionNegotiation: { mode: { pin: "2026-07-28" } },
      };
      await using client = await connected(
        new v2.Client(INFO, options),
        proxy
          ? new v2.StreamableHTTPClientTransport(new URL(proxy.url), { requestInit })
          : new StdioV2(launch(box, args)),
      );
      client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: {} }));
      const say = async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text;

      assert.equal(await say("where", { region: " Zürich" }), " Zürich");
      await box.gate("approve", "--agent", "a", "--tool", "send");
      assert.equal(await say("send", {}), "sent: accept");
      assert.match(await say("send", {}), /needs_human/);
      assert.deepEqual(await box.outcomes(2), ["ok", "ok"]);

      let notices = 0;
      client.setNotificationHandler("notifications/tools/list_changed", () => void notices++);
      await client.listen({ toolsListChanged: true });
      assert.equal((await client.listTools()).tools.length, 2);
      await box.gate("clip", "send", "--agent", "a");
      await eventually(() => notices > 0);
      assert.deepEqual((await client.listTools()).tools.map(({ name }) => name), ["where"]);
    });
  }
}
