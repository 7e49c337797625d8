// MCP_PYTHON names a Python that has the `mcp` package.
import assert from "node:assert/strict";
import { listeningProxy, MCP_TOKEN } from "../mcp/http_ends.ts";
import { denoRun, proxyBox } from "../mcp/proxy_box.ts";
import { ROOT } from "../sandbox.ts";

const reference = (...args) => denoRun(`${ROOT}/tests/mcp/reference_server.ts`, ...args);

async function python(box, { front, server, calls }) {
  const args = ["--wait", "0", "--", ...server];
  await using proxy = front === "HTTP" ? await listeningProxy(box, args) : undefined;
  const plan = proxy
    ? { calls, url: proxy.url, headers: { authorization: `Bearer ${MCP_TOKEN}` } }
    : { calls, launch: { command: box.bin(), args: ["gate", "mcp-proxy", "--agent", "a", ...args], env: box.env } };
  const command = new Deno.Command(Deno.env.get("MCP_PYTHON"), {
    args: [`${ROOT}/tests/ci/mcp_client.py`, JSON.stringify(plan)],
  });
  const { success, stdout, stderr } = await command.output();
  assert.ok(success, new TextDecoder().decode(stderr));
  return JSON.parse(new TextDecoder().decode(stdout));
}

for (const front of ["stdio", "HTTP"]) {
  Deno.test(`Python's client writes through server-filesystem over ${front}`, async () => {
    await using box = await proxyBox({ tools: ["write_file"] });
    const path = `${box.dir}/note`;
    const calls = [["write_file", { path, content: "héllo" }], ["move_file", {
      source: path,
      destination: `${path}2`,
    }]];
    const { tools, texts } = await python(box, { front, calls, server: reference("filesystem", box.dir) });
    assert.deepEqual(tools, ["write_file"]);
    assert.match(texts[1], /Heddle denied: purpose_exceeded/);
    assert.equal(Deno.readTextFileSync(path), "héllo");
  });

  Deno.test(`Python's client calls server-everything over ${front}`, async () => {
    await using box = await proxyBox();
    const { texts } = await python(box, {
      front,
      calls: [["echo", { message: "hi" }]],
      server: reference("everything"),
    });
    assert.deepEqual(texts, ["Echo: hi"]);
  });

  Deno.test(`Python's client spends one approval on a modern call of two rounds over ${front}`, async () => {
    await using box = await proxyBox({ tools: ["*"], irreversible: ["send"] });
    await box.gate("approve", "--agent", "a", "--tool", "send");
    const server = denoRun(`${ROOT}/tests/mcp/modern_server.ts`);
    const { texts } = await python(box, { front, calls: [["send", {}], ["send", {}]], server });
    assert.equal(texts[0], "sent: accept");
    assert.match(texts[1], /Approval is pending/);
  });
}
