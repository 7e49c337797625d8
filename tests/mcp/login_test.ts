import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readUntil } from "../gate/sidecar.ts";
import { serveHere } from "./http_ends.ts";
import { lineEnd, proxyBox } from "./proxy_box.ts";

/** An MCP server and its authorization server. A refresh token works once, and a code only with its PKCE verifier. */
function protectedServer({ registers = true } = {}) {
  const state = { issued: 0, accessToken: undefined, refreshToken: undefined, answered: [], clients: [] };
  let challenge;
  const server = serveHere(async (request) => {
    const { origin, pathname, searchParams } = new URL(request.url);
    if (pathname === "/metadata") return Response.json({ resource: server.url, authorization_servers: [origin] });
    if (pathname === "/.well-known/oauth-authorization-server") {
      return Response.json({
        issuer: origin,
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        registration_endpoint: registers ? `${origin}/register` : undefined,
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
        token_endpoint_auth_methods_supported: ["none", "client_secret_post"],
      });
    }
    if (pathname === "/register") return Response.json({ ...await request.json(), client_id: "registered" });
    if (pathname === "/authorize") {
      challenge = searchParams.get("code_challenge");
      return Response.redirect(`${searchParams.get("redirect_uri")}?code=c1&state=${searchParams.get("state")}`);
    }
    if (pathname === "/token") {
      const form = Object.fromEntries(await request.formData());
      const isValid = form.grant_type === "refresh_token"
        ? form.refresh_token === state.refreshToken
        : createHash("sha256").update(form.code_verifier).digest("base64url") === challenge;
      if (!isValid || form.resource !== server.url) return Response.json({ error: "invalid_grant" }, { status: 400 });
      state.clients.push([form.client_id, form.client_secret]);
      Object.assign(state, { accessToken: `access-${++state.issued}`, refreshToken: `refresh-${state.issued}` });
      return Response.json({
        token_type: "Bearer",
        access_token: state.accessToken,
        refresh_token: state.refreshToken,
      });
    }
    if (request.headers.get("authorization") !== `Bearer ${state.accessToken}`) {
      const headers = { "www-authenticate": `Bearer resource_metadata="${origin}/metadata"` };
      return new Response(null, { status: 401, headers });
    }
    const { id } = await request.json();
    state.answered.push(id);
    return Response.json({ jsonrpc: "2.0", id, result: { content: [] } });
  });
  return { ...server, state };
}

/** Runs `gate login`, with `browse` in the browser's place. */
async function logIn(box, args, browse = (page) => fetch(page)) {
  const child = box.spawn(["gate", "login", ...args]);
  const [forPage, forText] = child.stderr.tee();
  const stderr = new Response(forText).text();
  const [page] = await readUntil(forPage, /^http\S+(?=\n)/m) ?? [];
  if (page !== undefined) await (await browse(new URL(page))).text();
  return { stdout: await new Response(child.stdout).text(), stderr: await stderr, code: (await child.status).code };
}

function startProxy(box, url) {
  const child = box.spawn(["gate", "mcp-proxy", "--agent", "a", "--url", url]);
  const client = lineEnd({ readable: child.stdout, writable: child.stdin });
  return (id) => client.send({ id, method: "tools/call", params: { name: "read" } }).then(client.next);
}

Deno.test("a running proxy uses a login from when it is made until it is deleted", async () => {
  await using box = await proxyBox();
  using server = protectedServer();
  const call = startProxy(box, server.url);
  assert.ok((await call(1)).error.message.includes(`run \`heddle gate login ${server.url}\``));
  const { stdout, stderr } = await logIn(box, [server.url]);
  const [, path] = /tokens are in (.*)/.exec(stdout) ?? assert.fail(stderr);
  assert.equal(Deno.statSync(path).mode & 0o777, 0o600);
  assert.deepEqual((await call(2)).result, { content: [] });
  assert.match((await startProxy(box, `${server.url}/other`)(3)).error.message, /answered 401/);
  assert.match(await box.ok(["gate", "login", server.url, "--logout"]), /^logged out/);
  assert.match((await call(4)).error.message, /answered 401/);
  assert.deepEqual(box.filesHolding("access-1"), []);
});

Deno.test("proxies that share an expired token refresh it once, and each call runs once", async () => {
  await using box = await proxyBox();
  using server = protectedServer();
  await logIn(box, [server.url]);
  const calls = [startProxy(box, server.url), startProxy(box, server.url)];
  await Promise.all(calls.map((call, at) => call(at)));
  server.state.accessToken = "expired";
  await Promise.all(calls.map((call, at) => call(10 + at)));
  assert.deepEqual(server.state.answered.toSorted((a, b) => a - b), [0, 1, 10, 11]);
  assert.equal(server.state.issued, 2);
  Object.assign(server.state, { accessToken: "expired", refreshToken: "revoked" });
  assert.match((await calls[0](20)).error.message, /could not be refreshed.*heddle gate login/);
});

Deno.test("login ignores a callback without its state, and reports a refusal", async () => {
  await using box = await proxyBox();
  using server = protectedServer();
  const { code, stderr } = await logIn(box, [server.url], async ({ searchParams }) => {
    const back = searchParams.get("redirect_uri");
    await (await fetch(`${back}?code=c1&state=other`)).text();
    return await fetch(`${back}?error=access_denied&state=${searchParams.get("state")}`);
  });
  assert.deepEqual([code, server.state.issued], [1, 0]);
  assert.match(stderr, /the server answered 'access_denied'/);
});

Deno.test("login takes a registered client where none can register itself", async () => {
  await using box = await proxyBox();
  using server = protectedServer({ registers: false });
  assert.match((await logIn(box, [server.url])).stderr, /give its --client-id/);
  await logIn(box, [server.url, "--client-id", "mine", "--client-secret-file", box.file("secret", "s3\n")]);
  assert.deepEqual(server.state.clients, [["mine", "s3"]]);
});

Deno.test("login refuses a server that is not on HTTPS", async () => {
  await using box = await proxyBox();
  assert.match((await box.run("gate login http://mcp.invalid/mcp")).stderr, /is not on HTTPS/);
});
