import assert from "node:assert/strict";
import { exchange, requestText } from "../gate/sidecar.ts";
import { eventually } from "../sandbox.ts";
import { listeningProxy, MCP_TOKEN, serveHere } from "./http_ends.ts";
import { lineEnd, MODERN, proxyBox } from "./proxy_box.ts";

const rpc = (fields) => ({ jsonrpc: "2.0", ...fields });
const events = (body) => new Response(body, { headers: { "content-type": "text/event-stream" } });
const modernCall = (name, args) =>
  rpc({ id: 1, method: "tools/call", params: { name, arguments: args, _meta: MODERN } });

function post(url, body, { headers, signal } = {}) {
  const modern = { "mcp-protocol-version": "2026-07-28", "mcp-method": body.method, "mcp-name": body.params?.name };
  const own = { authorization: `Bearer ${MCP_TOKEN}`, "content-type": "application/json" };
  const all = { ...own, ...body.params?._meta ? modern : {}, ...headers };
  return fetch(url, { method: "POST", headers: all, body: JSON.stringify(body), signal });
}

/** A remote server that keeps what it is sent. `answer` gives the response to anything but a listing. */
function remote(answer) {
  const seen = [];
  const server = serveHere(async (request) => {
    const body = request.method === "POST" ? await request.json() : undefined;
    if (body?.method === "tools/list") return Response.json(rpc({ id: body.id, result: { tools: [] } }));
    const sent = { method: request.method, headers: Object.fromEntries(request.headers), body };
    seen.push(sent);
    return await answer(sent);
  });
  return { ...server, seen };
}

Deno.test("--listen wants its token and a local origin, and passes on no header of its client", async () => {
  await using box = await proxyBox();
  using server = remote(({ body }) => Response.json(rpc({ id: body.id, result: { content: [] } })));
  const headers = box.file("headers", "\ufeff# Theirs\r\nX-Api-Key:  remote-key \r\n\r\n");
  await using proxy = await listeningProxy(box, ["--url", server.url, "--headers", headers], {
    DEADBOLT_TOKEN: "ours",
  });
  const [, path] = /token file (.*)/.exec(proxy.said);
  assert.equal(Deno.statSync(path).mode & 0o777, 0o600);
  const token = Deno.readTextFileSync(path);
  const status = async (body, headers) => {
    const response = await post(proxy.url, body, { headers: { authorization: `Bearer ${token}`, ...headers } });
    return (await response.text(), response.status);
  };
  const call = modernCall("read");
  assert.equal(await status(call, { authorization: "Bearer wrong" }), 401);
  assert.equal(await status(call, { origin: "http://localhost.evil.test" }), 403);
  assert.equal(await status(call, { origin: "null" }), 403);
  const rebound = requestText("POST", "/mcp", { headers: [`Authorization: Bearer ${token}`, "Connection: close"] });
  assert.match(await exchange(new URL(proxy.url).host, rebound, { halfClose: false }), /^HTTP\/1.1 403/);
  assert.equal(await status(call, { "content-type": "text/plain" }), 415);
  assert.equal(await status(call, { "mcp-name": "other" }), 400);
  assert.equal(await status([call]), 400);
  assert.equal(await status(rpc({ id: 1, method: "ping" })), 400);
  assert.equal(await status(rpc({ id: 1, method: "ping" }), { "mcp-session-id": "none" }), 404);
  assert.deepEqual(server.seen, []);

  assert.equal(await status(call, { origin: "http://localhost:6274", cookie: "ours", "mcp-param-x": "ours" }), 200);
  assert.equal(server.seen[0].headers["x-api-key"], "remote-key");
  assert.doesNotMatch(JSON.stringify(server.seen), new RegExp(`ours|${token}`));
});

Deno.test("modern clients may use one id at once, and hanging up cancels", async () => {
  await using box = await proxyBox();
  const open = new Map();
  using server = remote(({ body }) =>
    events(
      new ReadableStream({
        start: (stream) => void (open.set(body.params.name, stream), stream.enqueue(new TextEncoder().encode(":\n\n"))),
        cancel: () => void open.delete(body.params.name),
      }),
    )
  );
  await using proxy = await listeningProxy(box, ["--url", server.url]);
  const [kept, dropped] = await Promise.all(["kept", "dropped"].map((name) => post(proxy.url, modernCall(name))));
  await eventually(() => open.size === 2);
  await dropped.body.cancel();
  await eventually(() => !open.has("dropped"));
  open.get("kept").enqueue(new TextEncoder().encode('data: {"jsonrpc":"2.0",\ndata: "id":1,"result":{"n":1.0}}\n\n'));
  assert.ok((await kept.text()).includes('data: {"jsonrpc":"2.0", "id":1,"result":{"n":1.0}}\n'));
  assert.deepEqual(await box.outcomes(2), ["cancelled", "ok"]);
});

Deno.test("--url keeps a legacy session, resumes a broken stream, and reports failures as answers", async () => {
  await using box = await proxyBox();
  using server = remote(({ method, body, headers }) => {
    if (headers["last-event-id"] === "e1") return events(`data: ${JSON.stringify(rpc({ id: 2, result: {} }))}\n\n`);
    if (method !== "POST") return new Response(null, { status: 405 });
    const opening = rpc({ id: 1, result: { protocolVersion: "2025-11-25" } });
    if (body.id === 1) return Response.json(opening, { headers: { "mcp-session-id": "s1" } });
    if (body.id === 2) return events("id: e1\nretry: 10\ndata:\n\n");
    if (body.id === 3) return events(": nothing\n\n");
    if (body.id === 4) return Response.redirect(server.url.replace("127.0.0.1", "localhost"), 307);
    if (body.id === 5) return Response.json(rpc({ id: null, error: { code: -32022, message: "no" } }), { status: 400 });
    return new Response(null, { status: 202 });
  });
  const child = box.spawn(["gate", "mcp-proxy", "--agent", "a", "--url", server.url]);
  const client = lineEnd({ readable: child.stdout, writable: child.stdin });
  const call = (id) => client.send({ id, method: "tools/call", params: { name: "t" } }).then(client.next);
  await client.send({ id: 1, method: "initialize", params: {} });
  await client.send({ method: "notifications/initialized" });
  await client.next();
  assert.deepEqual(await call(2), rpc({ id: 2, result: {} }));
  assert.match((await call(3)).error.message, /it hung up/);
  assert.match((await call(4)).error.message, /answered 307; it redirects to http:..localhost/);
  assert.deepEqual(await call(5), rpc({ id: 5, error: { code: -32022, message: "no" } }));
  await client.close();
  assert.equal((await child.status).code, 0);

  assert.deepEqual(server.seen.flatMap(({ body }) => body?.id ?? []), [1, 2, 3, 4, 5]);
  assert.equal(server.seen.at(-1).method, "DELETE");
  for (const { headers } of server.seen.slice(1)) {
    assert.deepEqual([headers["mcp-session-id"], headers["mcp-protocol-version"]], ["s1", "2025-11-25"]);
  }
});

Deno.test("--listen records a modern call that has no id, and forwards none of it", async () => {
  await using box = await proxyBox();
  using server = remote(() => new Response(null, { status: 202 }));
  await using proxy = await listeningProxy(box, ["--url", server.url]);
  assert.equal((await post(proxy.url, { ...modernCall("read"), id: undefined })).status, 202);
  assert.deepEqual(box.records("decision").map(({ rule }) => rule), ["gate:guard:id"]);
  assert.deepEqual(server.seen, []);
});

/** Sends one request through a stdio proxy before this URL, and gives the answer. */
async function askThrough(box, url, request) {
  const child = box.spawn(["gate", "mcp-proxy", "--agent", "a", "--url", url]);
  const client = lineEnd({ readable: child.stdout, writable: child.stdin });
  await client.send({ id: 1, ...request });
  return await client.next();
}

Deno.test("--url follows a redirect within the origin, but not for ever", async () => {
  await using box = await proxyBox();
  using server = serveHere(async (request) => {
    const { pathname } = new URL(request.url);
    if (pathname === "/mcp/") return Response.json(rpc({ id: (await request.json()).id, result: {} }));
    return new Response(null, { status: 307, headers: { location: pathname === "/mcp" ? "/mcp/" : pathname } });
  });
  assert.deepEqual(await askThrough(box, server.url, { method: "ping" }), rpc({ id: 1, result: {} }));
  assert.match((await askThrough(box, `${server.url}/loop`, { method: "ping" })).error.message, /answered 307$/);
});

Deno.test("--url names a legacy SSE server as such", async () => {
  await using box = await proxyBox();
  using server = remote(({ method }) =>
    method === "GET" ? events("event: endpoint\ndata: /messages?id=1\n\n") : new Response(null, { status: 405 })
  );
  const { error } = await askThrough(box, server.url, { method: "initialize", params: {} });
  assert.match(error.message, /is a legacy HTTP\+SSE server/);
});

Deno.test("an event that is not UTF-8 does not end its stream", async () => {
  await using box = await proxyBox();
  const answer = rpc({ id: 1, result: { text: "café" } });
  using server = remote(() =>
    events(new Blob(["data: ", Uint8Array.of(0xe9), `\n\ndata: ${JSON.stringify(answer)}\n\n`]))
  );
  assert.deepEqual(await askThrough(box, server.url, { method: "ping" }), answer);
});

Deno.test("--listen answers 400 to a protocol version that does not exist", async () => {
  await using box = await proxyBox();
  using server = remote(({ body }) => Response.json(rpc({ id: body?.id, result: {} })));
  await using proxy = await listeningProxy(box, ["--url", server.url]);
  const opened = await post(proxy.url, rpc({ id: 1, method: "initialize", params: {} }));
  await opened.text();
  for (const [version, status] of [["2025-06-18", 200], ["1999-01-01", 400], ["2025-13-99", 400], ["latest", 400]]) {
    const headers = { "mcp-session-id": opened.headers.get("mcp-session-id"), "mcp-protocol-version": version };
    const response = await post(proxy.url, rpc({ id: 2, method: "ping" }), { headers });
    await response.text();
    assert.equal(response.status, status, version);
  }
});

Deno.test("--listen answers 400 when an Mcp-Param header and its argument disagree", async () => {
  await using box = await proxyBox();
  const properties = { region: { "x-mcp-header": "Region" }, count: { "x-mcp-header": "Count" } };
  const result = { tools: [{ name: "read", inputSchema: { properties } }] };
  using server = serveHere(async (request) => Response.json(rpc({ id: (await request.json()).id, result })));
  await using proxy = await listeningProxy(box, ["--url", server.url]);
  await (await post(proxy.url, rpc({ id: 1, method: "tools/list", params: { _meta: MODERN } }))).text();
  for (
    const [args, headers, status] of [
      [{ region: "é", count: 2 }, { "mcp-param-region": "=?base64?w6k=?=", "mcp-param-count": "2.0" }, 200],
      [{ region: null }, {}, 200],
      [{ region: "eu" }, { "mcp-param-region": "us" }, 400],
      [{ region: "eu" }, {}, 400],
      [{}, { "mcp-param-region": "us" }, 400],
    ]
  ) {
    const response = await post(proxy.url, modernCall("read", args), { headers });
    assert.equal(response.status, status, await response.text());
  }
});
