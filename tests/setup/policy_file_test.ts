import assert from "node:assert/strict";
import { listeningServer } from "../mcp/http_ends.ts";
import { denoRun } from "../mcp/proxy_box.ts";
import { ROOT } from "../sandbox.ts";
import { HAS_TERMINAL, POLICY, setupBox } from "./setup_box.ts";

const FILES = {
  "one line": '{"agents":{"a":{"tools":["x"]}}}',
  comments: '// top\n{ "agents": { "a": {} // after a, with a comma\n /* } */ }, "tests": [ // none\n] } // end',
  "CRLF and trailing commas": '{\r\n  "agents": {\r\n    "a": {},\r\n  },\r\n}\r\n',
};

for (const [name, text] of Object.entries(FILES)) {
  Deno.test(`init adds to a policy file with ${name}, and removes no byte of it`, async () => {
    await using box = await setupBox({ "heddle-policy.jsonc": text });
    assert.match(await box.ok("gate init --host codex"), /added 'coder'/);
    const rest = [...box.read("heddle-policy.jsonc")].reduce((rest, char) => rest.slice(+(rest[0] === char)), text);
    assert.equal(rest, "");
    assert.match(await box.gate("apply", "heddle-policy.jsonc"), /agent a: created.*agent coder: created.*passed: 2/s);
  });
}

Deno.test("init --url adds a remote server's agent to the file that setup wrote", async () => {
  await using box = await setupBox({ ".cursor/": "" });
  await using server = await listeningServer(
    denoRun("--unstable-no-legacy-abort", `${ROOT}/tests/mcp/modern_server.ts`, "http"),
  );
  await box.ok("setup --yes");
  const [entry] = Object.values(JSON.parse(await box.gate("init", "--agent", "far", "--url", server.url)).mcpServers);
  assert.deepEqual(entry.args.slice(-2), ["--url", server.url]);
  assert.match(box.read(POLICY), /"far"/);
  assert.match(await box.gate("apply"), /agent coder: unchanged.*agent far: created/s);
});

Deno.test("apply on a terminal asks before it takes every tool from an agent", { ignore: !HAS_TERMINAL }, async () => {
  await using box = await setupBox();
  await box.apply({ a: { tools: ["x"] }, b: { tools: ["x"] }, c: { tools: ["x", "y"] } });
  box.write({ a: { tools: [] }, c: { tools: ["x"] } });
  const refused = await box.answer("gate apply policy.jsonc", "n");
  assert.match(refused.stdout, /takes every tool from a, b\. Apply it\?/);
  assert.deepEqual([refused.code, (await box.json("show")).agents.b.tools], [1, ["x"]]);
  assert.match((await box.answer("gate apply policy.jsonc", "y")).stdout, /agent b: removed/);
  assert.doesNotMatch((await box.answer("gate apply policy.jsonc", "")).stdout, /Apply it\?/);
});

Deno.test("apply warns only of an agent for which nobody chose an idle time", async () => {
  await using box = await setupBox();
  const file = box.file("p.jsonc", { agents: { bare: {}, brief: { idle: "60s" }, child: { parent: "brief" } } });
  assert.match((await box.run(["gate", "apply", file])).stderr, /^warning: agent 'bare' will expire after 60 s.*\n$/);
});
