import assert from "node:assert/strict";
import { sleep } from "../../host/clock.ts";
import { denied, MODERN, proxyBox, testBothWays, tool } from "./proxy_box.ts";

testBothWays("the very bytes pass both ways", async (route) => {
  await using box = await proxyBox(undefined, route);
  const { client, server } = await box.start();
  const request = `{ "id":9007199254740993, "jsonrpc":"2.0","method":"tools/call",` +
    `"params":{"name":"\\u0065cho","arguments":{"n":18446744073709551615,"x":1.0}}}`;
  await client.write(`${request}\n`);
  assert.equal(await server.line(), request);

  const reply = `{"jsonrpc":"2.0","id":9007199254740993,"result":{"n":-9223372036854775807,"t":"${
    "😀é".repeat(9e5)
  }"}}`;
  const bytes = new TextEncoder().encode(`${reply}\n`);
  const insideCharacter = bytes.indexOf(0xf0, 3e6) + 2;
  await server.write(bytes.subarray(0, insideCharacter));
  await sleep(20);
  await server.write(bytes.subarray(insideCharacter));
  assert.ok(await client.line() === reply);
  assert.deepEqual(await box.outcomes(1), ["ok"]);
});

Deno.test("progress, cancellation, a server's requests and its notices are relayed", async () => {
  await using box = await proxyBox();
  const { client, server, call, quiet } = await box.start();
  await call(0, "slow", {}, { _meta: { progressToken: "p" } });
  await call("0", "other");
  assert.deepEqual([(await server.next()).id, (await server.next()).id], [0, "0"]);
  for (
    const message of [
      { method: "notifications/progress", params: { progressToken: "p", progress: 1 } },
      { id: 0, method: "sampling/createMessage", params: {} },
      { method: "notifications/resources/list_changed" },
    ]
  ) {
    await server.send(message);
    assert.deepEqual(await client.next(), { jsonrpc: "2.0", ...message });
  }
  await client.send({ id: 0, result: { model: "m" } });
  assert.deepEqual((await server.next()).result, { model: "m" });

  await server.send({ id: "0", result: { content: [], isError: true } });
  assert.equal((await client.next()).id, "0");
  await client.send({ method: "notifications/cancelled", params: { requestId: 0 } });
  assert.equal((await server.next()).method, "notifications/cancelled");
  await server.send({ id: 0, result: { content: [] } });
  await server.write("Listening on stdio\n");
  await quiet();
  assert.deepEqual(await box.outcomes(2), ["error", "cancelled"]);
});

Deno.test("ambiguous and malformed frames never reach the server", async () => {
  await using box = await proxyBox({ tools: ["read"] });
  const { client, server, quiet } = await box.start();
  const frame = (params, head = '"id":1,"method":"tools/call"') => `{"jsonrpc":"2.0",${head},"params":${params}}`;
  for (
    const [line, id, code] of [
      [`[${frame('{"name":"read"}')}]`, null, -32600],
      [frame('{"name":"wipe","name":"read"}'), 1, -32600],
      [frame('{"n\\u0061me":"wipe","name":"read"}'), 1, -32600],
      [frame('{"name":"read","Name":"wipe"}'), 1, -32600],
      [frame('{"name":"read","argument\u017f":{}}'), 1, -32600],
      [frame('{"name":"wipe"}', '"id":1,"method":"ping","METHOD":"tools/call"'), null, -32600],
      [frame('{"name":"wipe"}', '"id":1,"method":"Tools/Call"'), 1, -32600],
      [frame('{"name":"wipe"}', '"id":1,"method":"tools/call\\u0000"'), 1, -32600],
      [frame('{"name\\u0000":"wipe","name":"read"}'), 1, -32600],
      [frame('{"name":"wipe"}', '"id":null,"method":"tools/call"'), null, -32600],
      [frame('{"name":"wipe"}', '"id":1,"result":{},"method":"tools/call"'), null, -32600],
      [frame(`{"name":"read","arguments":{"a":${"[".repeat(9000)}${"]".repeat(9000)}}}`), 1, -32600],
      [frame('"wipe"'), 1, -32600],
      [frame('["wipe"]'), 1, -32602],
      [frame('{"name":"read","arguments":[]}'), 1, -32602],
    ]
  ) {
    await client.write(`${line}\n`);
    const reply = await client.next();
    assert.deepEqual([reply.id, reply.error.code, reply.error.data.code], [id, code, "bad_request"], line);
  }
  await client.write(`${frame('{"name":"read","arguments":{"a":[{"path":"/ok","Path":"/etc"}]}}')}\n`);
  assert.equal(denied(await client.next()), "bad_request");
  await client.write("\nnot json\n");
  await quiet();

  // A reader that ends lines at a carriage return must not find a second message.
  await client.write(`${frame(`{"x":\r${frame('{"name":"wipe"}')}\r}`, '"id":2,"method":"ping"')}\r\n`);
  assert.doesNotMatch(await server.line(), /\r/);
  await client.send({ id: 2, method: "tools/list" });
  assert.match((await client.next()).error.message, /has that id already/);
  assert.deepEqual(box.records("decision"), []);
});

testBothWays("tools that are not held are hidden page by page, and denied by name", async (route) => {
  await using box = await proxyBox({ tools: ["read_*"] }, route);
  const { client, server, exchange, refused } = await box.start();
  const first = await exchange("tools/list", {}, { tools: [tool("wipe")], nextCursor: "" });
  assert.deepEqual(first.result, { tools: [], nextCursor: "" });
  const page = { tools: [tool("read_a"), tool("drop")], ttlMs: 9000, cacheScope: "public", resultType: "complete" };
  const second = await exchange("tools/list", { cursor: "", _meta: MODERN }, page);
  assert.deepEqual(second.result, { ...page, tools: [tool("read_a")], ttlMs: 0, cacheScope: "private" });

  const { result } = await refused("tools/call", { name: "wipe", _meta: MODERN });
  assert.deepEqual([result.isError, result.resultType], [true, "complete"]);
  assert.match(result.content[0].text, /^Heddle denied: purpose_exceeded: 'wipe' is not among the tools of agent 'a'/);
  assert.equal((await refused("tools/call", { name: "wipe", task: {} })).error.code, -31403);

  // Clients that read "7" as 7 must not get an unfiltered list that way.
  await client.send({ id: 7, method: "tools/list", params: { cursor: "" } });
  await server.next();
  await server.send({ id: "7", result: page });
  await server.send({ id: 7, result: page });
  assert.deepEqual((await client.next()).result.tools, [tool("read_a")]);
});

Deno.test("rules, destinations and spend are judged from the arguments", async () => {
  const rules = [{ id: "inside", tools: ["read"], require: "within(args.path, '/srv')" }];
  const agent = { tools: ["*"], dest: ["*.example.com"], offline_tools: ["read", "pay"], spend_cap: 5, rules };
  await using box = await proxyBox(agent);
  const { exchange, refused } = await box.start();
  const allowed = (name, args) => exchange("tools/call", { name, arguments: args }, { content: [] });
  const code = async (name, args) => denied(await refused("tools/call", { name, arguments: args }));
  await allowed("get", { url: "https://a.example.com", mirrors: [{ host: "B.example.com:8" }] });
  assert.equal(await code("get", { url: "https://a.example.com", then: ["http://evil.test"] }), "purpose_exceeded");
  assert.equal(await code("get", { url: "https://evil.test\\@a.example.com/" }), "purpose_exceeded");
  await allowed("read", { path: "/srv/x" });
  assert.equal(await code("read", { path: "x" }), "purpose_exceeded");

  const relative = await box.start({ flags: ["--relative-to", "/srv"] });
  await relative.exchange("tools/call", { name: "read", arguments: { path: "x" } }, { content: [] });
  assert.equal(await code("get", { amount: 100 }), "purpose_exceeded");
  assert.deepEqual((await allowed("pay", { amount: "5" })).result, { content: [] });
  assert.equal(await code("pay", {}), "spend_cap");
  assert.deepEqual(box.records("spend").map(({ usd }) => usd), ["5"]);
});

Deno.test("an argument that its schema spells in another case is refused", async () => {
  await using box = await proxyBox();
  const { list, refused, exchange } = await box.start();
  const edits = { type: "array", items: { properties: { path: {} } } };
  await list([{ name: "edit", inputSchema: { type: "object", properties: { edits } } }]);
  const { result } = await refused("tools/call", {
    name: "edit",
    arguments: { edits: [{ path: "a" }, { PATH: "b" }] },
  });
  assert.match(result.content[0].text, /bad_request: the argument 'path' must be written exactly like that/);
  await exchange("tools/call", { name: "edit", arguments: { edits: [{ path: "a" }], PATH: "b" } }, { content: [] });
});

Deno.test("a task's outcome is its last status, not its handle", async () => {
  await using box = await proxyBox();
  const { exchange, client, server } = await box.start();
  await exchange("tools/call", { name: "t", task: {} }, { task: { taskId: "old", status: "working" } });
  await exchange("tools/call", { name: "t", _meta: MODERN }, { resultType: "task", taskId: "new", status: "working" });
  await exchange("tools/call", { name: "t", task: {} }, { task: { taskId: "last", status: "working" } });
  await exchange("tasks/get", { taskId: "new" }, { taskId: "new", status: "completed", result: { isError: true } });
  await exchange("tasks/result", { taskId: "old" }, { content: [] });
  assert.deepEqual(await box.outcomes(2), ["error", "ok"]);
  await box.gate("kill", "--agent", "a");
  const { method, params } = await server.next();
  assert.deepEqual([method, params], ["tasks/cancel", { taskId: "last" }]);
  assert.equal((await box.outcomes(3))[2], "cancelled");
  await client.send({ id: 1, method: "tasks/result", params: { taskId: "last" } });
  assert.equal(denied(await client.next()), "killed");
});

Deno.test("a client that does not read holds the server back, and loses nothing", async () => {
  await using box = await proxyBox();
  const { client, server } = await box.start();
  const total = 96;
  const data = "x".repeat(1 << 20);
  let sent = 0;
  const sending = (async () => {
    for (; sent < total; sent++) await server.send({ method: "notifications/message", params: { sent, data } });
  })();
  for (let index = 0; index < total; index++) {
    // A slow client: at intervals it reads nothing until the server has stopped making progress.
    for (let before = -1; index % 16 === 0 && sent !== before; await sleep(100)) before = sent;
    assert.equal((await client.next()).params.sent, index);
    assert.ok(sent - index < total / 2, `${sent - index} MiB were taken ahead of the client`);
  }
  await sending;
});

testBothWays("a call with no id is dropped and recorded, and spends nothing", async (route) => {
  await using box = await proxyBox({ tools: ["send"], irreversible: ["send"] }, route);
  await box.gate("approve", "--agent", "a", "--tool", "send");
  const { client, server, child, call, exchange } = await box.start();
  await call(undefined, "send", { amount: 5 });
  await exchange("tools/call", { name: "send" }, { content: [] });
  await call(undefined, "send");
  await client.close();
  assert.equal(await server.line(), undefined);
  await child.status;
  assert.deepEqual(box.records("decision").map(({ rule }) => rule), ["gate:guard:id", undefined, "gate:guard:id"]);
  assert.deepEqual(box.records("spend"), []);
});

const latin1 = (text) => Uint8Array.from(text, (char) => char.charCodeAt(0));

Deno.test("a line that is not UTF-8 is dropped alone, and whoever waits for it gets an error", async () => {
  await using box = await proxyBox();
  const { client, server, call, quiet } = await box.start();
  await call(1, "read");
  await server.next();
  await server.write(latin1('caf\xe9 is starting\n{"jsonrpc":"2.0","id":1,"result":{"text":"caf\xe9"}}\n'));
  assert.match((await client.next()).error.message, /dropped, as it is not UTF-8/);
  await client.write(latin1('\xff\n{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"caf\xe9"}}\n'));
  const { id, error } = await client.next();
  assert.deepEqual([id, error.message], [2, "bad_request: it is not UTF-8"]);
  await quiet();
  assert.deepEqual(await box.outcomes(1), ["error"]);
});

Deno.test("a null that stands for an absent member is left out, in either direction", async () => {
  await using box = await proxyBox();
  const { client, server, call } = await box.start();
  await client.write('{"jsonrpc":"2.0","id":9007199254740993,"method":"ping","params":null}\n');
  assert.equal(await server.line(), '{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}');
  await call(2, "read", null);
  assert.deepEqual((await server.next()).params, { name: "read" });
  await server.write('\ufeff{"jsonrpc":"2.0","method":"notifications/x","params":null}\n');
  await server.send({ id: 2, result: { content: [] }, error: null });
  assert.equal(await client.line(), '{"jsonrpc":"2.0","method":"notifications/x"}');
  assert.equal(await client.line(), '{"jsonrpc":"2.0","id":2,"result":{"content":[]}}');
});
