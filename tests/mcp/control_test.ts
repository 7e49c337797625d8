import assert from "node:assert/strict";
import { denied, MODERN, proxyBox, testBothWays, tool } from "./proxy_box.ts";

const REVIEWED = { tools: ["*"], rules: [{ id: "ask", tools: ["send"], review: "true" }] };

testBothWays("a held call runs once approved, while others flow", async (route) => {
  await using box = await proxyBox(REVIEWED, route);
  const { client, server, call, exchange } = await box.start();
  await call(1, "send", { to: "x" });
  const [review] = await box.pending(1);
  await exchange("tools/call", { name: "read" }, { content: [] });
  await box.gate("approve", review.id);
  assert.deepEqual((await server.next()).params.arguments, { to: "x" });

  await call(2, "send", { to: "x" });
  await box.gate("deny", (await box.pending(1))[0].id, "--reason", "not twice");
  assert.match((await client.next()).result.content[0].text, /a person denied this call: not twice/);
});

testBothWays("a cancelled call does not run after a late approval", async (route) => {
  await using box = await proxyBox(REVIEWED, route);
  const { client, call, quiet, exchange } = await box.start();
  await call(1, "send", {});
  const [review] = await box.pending(1);
  await client.send({ method: "notifications/cancelled", params: { requestId: 1 } });
  await quiet();
  await box.gate("approve", review.id);
  await quiet();
  assert.deepEqual(box.records("decision").filter(({ outcome }) => outcome === "allow"), []);
  await exchange("tools/call", { name: "send", arguments: {} }, { content: [] });
});

Deno.test("when the wait runs out, the model is told to retry, and further rounds spend no second approval", async () => {
  await using box = await proxyBox(REVIEWED);
  const waiting = await box.start({ flags: ["--wait", "1s"] });
  const call = { name: "send", arguments: { to: "x" }, _meta: MODERN };
  const { result } = await waiting.refused("tools/call", call);
  const { review_id } = result._meta["heddle/denial"];
  assert.match(result.content[0].text, new RegExp(`Approval is pending as ${review_id}.*retry the same call`));
  assert.equal(box.records("decision").length, 1, "the wait is no second call");
  await box.gate("approve", review_id);

  const { exchange, refused } = await box.start({ flags: ["--wait", "0"] });
  const again = (requestState, more) => ({ ...call, requestState, inputResponses: {}, ...more });
  await exchange("tools/call", call, { resultType: "input_required", requestState: "s1" });
  assert.equal(denied(await refused("tools/call", again("made-up"))), "needs_human");
  assert.equal(denied(await refused("tools/call", again("s1", { arguments: { to: "y" } }))), "needs_human");
  await exchange("tools/call", again("s1"), { resultType: "input_required", inputRequests: {} });
  await exchange("tools/call", again(undefined), { resultType: "complete", content: [] });
  assert.equal(denied(await refused("tools/call", again("s1"))), "needs_human");
  assert.deepEqual(await box.outcomes(1), ["ok"]);

  const read = { name: "read", _meta: MODERN };
  await exchange("tools/call", read, { resultType: "input_required", requestState: "s" });
  await box.gate("pause", "--agent", "a");
  assert.equal(denied(await refused("tools/call", { ...read, requestState: "s" })), "paused");
});

for (const [stop, code] of [["kill --agent a", "killed"], ["halt", "paused"]]) {
  testBothWays(`${stop} cancels calls in flight and withholds their results`, async (route) => {
    await using box = await proxyBox(undefined, route);
    const { client, server, call, quiet, refused } = await box.start();
    await call(1, "slow");
    await server.next();
    await box.ok(`gate ${stop}`);
    // The answer races the proxy's own watch, and must lose either way.
    await server.send({ id: 1, result: { content: [{ type: "text", text: "secret" }] } });
    const reply = await client.next();
    assert.deepEqual([reply.id, denied(reply)], [1, code]);
    assert.deepEqual((await server.next()).params.requestId, 1);
    assert.deepEqual(await box.outcomes(1), ["cancelled"]);

    await server.send({ method: "notifications/message", params: { data: "secret" } });
    await server.send({ id: 1, method: "sampling/createMessage", params: {} });
    assert.equal(denied(await server.next()), code);
    assert.equal(denied(await refused("resources/read", { uri: "file:///x" })), code);
    await quiet();
  });
}

Deno.test("a kill reaches a call whose server stays silent", async () => {
  await using box = await proxyBox();
  const { client, server, call } = await box.start();
  await call(1, "slow");
  await server.next();
  await box.gate("kill", "--agent", "a");
  assert.equal((await server.next()).method, "notifications/cancelled");
  assert.equal(denied(await client.next()), "killed");
});

Deno.test("a pause closes resources and prompts, and lets a running call finish", async () => {
  await using box = await proxyBox();
  const { client, server, call, refused, exchange } = await box.start();
  await call(1, "slow");
  await server.next();
  await box.gate("pause", "--agent", "a");
  for (const method of ["resources/read", "prompts/get", "completion/complete", "vendor/run"]) {
    assert.equal(denied(await refused(method, {})), "paused");
  }
  await server.send({ id: 1, result: { content: [] } });
  assert.deepEqual((await client.next()).result, { content: [] });
  await box.gate("resume", "--agent", "a");
  await exchange("prompts/get", {}, { messages: [] });
});

testBothWays("the client is told when the tools that it holds change", async (route) => {
  await using box = await proxyBox({ tools: ["read"] }, route);
  const { client, initialize, list } = await box.start();
  assert.equal((await initialize()).result.capabilities.tools.listChanged, true);
  const tools = [tool("read"), tool("write")];
  assert.deepEqual(await list(tools), ["read"]);
  await box.apply({ a: { tools: ["write"] } });
  assert.deepEqual(await client.next(), { jsonrpc: "2.0", method: "notifications/tools/list_changed" });
  assert.deepEqual(await list(tools), ["write"]);
});

Deno.test("a host that was started before its agent existed gets its tools once it does", async () => {
  await using box = await proxyBox();
  const { client, initialize, list } = await box.start({ agent: "late" });
  await initialize();
  assert.deepEqual(await list([tool("read")]), []);
  await box.apply({ late: { tools: ["read"] } });
  assert.equal((await client.next()).method, "notifications/tools/list_changed");
  assert.deepEqual(await list([tool("read")]), ["read"]);
});

Deno.test("a stopped sidecar denies, and says so", async () => {
  await using box = await proxyBox(undefined, { viaSidecar: true });
  const { client, server, call, refused, exchange } = await box.start();
  await exchange("tools/call", { name: "read" }, { content: [] });
  await call(1, "slow");
  await server.next();
  await box.sidecar.stop("SIGKILL");
  assert.equal(denied(await client.next()), "store_unavailable");
  const { result } = await refused("tools/call", { name: "read" });
  assert.match(result.content[0].text, /store_unavailable: no answer from the sidecar/);
});

testBothWays("a grants file makes a tool's call an exact action, in DeadBolt's words", async (route) => {
  await using box = await proxyBox(undefined, route);
  const grant = { nonce: "n1", expires_at: Math.floor(Date.now() / 1000) + 600 };
  const args = { url: "https://Example.com/x" };
  box.file("action.json", { version: 1, agent_id: "a", tool: "send", dest: "example.com", arguments: args, ...grant });
  const [fingerprint] = /sha256:\w+/.exec(await box.gate("action", "inspect", "--file", "action.json"));
  await box.gate("action", "approve", "--file", "action.json", "--fingerprint", fingerprint);
  const env = { DEADBOLT_ACTION_GRANTS: box.file("grants.json", { send: grant }) };
  const { refused, exchange } = await box.start({ as: "deadbolt", env });
  const denial = {
    isError: true,
    content: [{ type: "text", text: "DeadBolt denied: needs_human. Do not retry without operator intervention." }],
    _meta: { "io.github.seanebones-lang/deadbolt": { code: "needs_human", retry: "after_operator_intervention" } },
  };
  assert.deepEqual((await refused("tools/call", { name: "send", arguments: { ...args, more: 1 } })).result, denial);
  await exchange("tools/call", { name: "send", arguments: args }, { content: [] });
  assert.deepEqual((await refused("tools/call", { name: "send", arguments: args })).result, denial);
  const malformed = { code: -32602, message: "bad_request", data: { code: "bad_request" } };
  assert.deepEqual((await refused("tools/call", {})).error, malformed);
});

Deno.test("a stopped agent cannot reach a gated method by leaving out the id", async () => {
  await using box = await proxyBox();
  const { client, server } = await box.start();
  await client.send({ method: "custom/run" });
  assert.equal((await server.next()).method, "custom/run");
  await box.gate("kill", "--agent", "a");
  for (const method of ["custom/run", "tasks/update", "notifications/initialized"]) await client.send({ method });
  await client.close();
  assert.equal((await server.next()).method, "notifications/initialized");
  assert.equal(await server.line(), undefined);
});

Deno.test("a pause stops a further round, also of an agent that is at its cap", async () => {
  await using box = await proxyBox({ tools: ["*"], spend_cap: 1, rules: [{ id: "fee", cost: "1.0" }] });
  const { client, server, call, exchange } = await box.start();
  const params = { name: "read", requestState: "s", _meta: MODERN };
  for (const _round of [1, 2]) {
    await exchange("tools/call", params, { resultType: "input_required", requestState: "s" });
  }
  await box.gate("pause", "--agent", "a");
  await call(1, "read", undefined, params);
  await client.close();
  assert.equal(await server.line(), undefined);
});
