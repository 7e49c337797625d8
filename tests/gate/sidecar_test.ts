import assert from "node:assert/strict";
import { sandbox } from "../sandbox.ts";
import { addAgent, exchange, parseReply, readUntil, requestText, startSidecar, TOKEN } from "./sidecar.ts";

const OPERATOR = `X-Deadbolt-Token: ${TOKEN}`;
const ADMIT = requestText("POST", "/admit", { body: '{"agent_id":"a","tool":"x"}', headers: [OPERATOR] });
const ALLOW = '{"decision":"allow"}';
const FAR = 4_000_000_000;

async function expectReplies(sidecar, rows, headers) {
  for (const [path, body, status, text] of rows) {
    const reply = await (body === undefined ? sidecar.get(path, headers) : sidecar.post(path, body, headers));
    assert.deepEqual([path, body, reply.status, reply.text.replace(/\d{10}/g, "N")], [path, body, status, text]);
  }
}

Deno.test("DeadBolt's routes give its exact replies", async () => {
  await using box = sandbox();
  const [OK, BAD] = ['{"ok":true}', '{"code":"bad_request"}'];
  await expectReplies(await startSidecar(box, { args: ["--lease-ttl-secs", "900"] }), [
    ["/admit", { agent_id: "a", tool: "x" }, 200, '{"code":"no_lease","decision":"deny"}'],
    ["/ensure", { agent_id: "a" }, 200, OK],
    ["/ensure", { agent_id: "a", other: 1 }, 400, BAD],
    ["/ensure", '{"agent_id":"a","agent_id":"b"}', 400, BAD],
    ["/policy", { agent_id: "a", tools: ["x y"] }, 200, '{"code":"not_found","ok":false}'],
    ["/admit", { agent_id: "a", tool: "x y" }, 200, '{"code":"no_lease","decision":"deny"}'],
    ["/ensure", { agent_id: "a b" }, 200, '{"code":"not_found","ok":false}'],
    ["/admit", { agent_id: "a", tool: "x" }, 200, '{"code":"policy_required","decision":"deny"}'],
    ["/policy", { agent_id: "a", tools: "x" }, 400, BAD],
    ["/policy", { agent_id: "a", tool: ["x"] }, 400, BAD],
    ["/policy", { agent_id: "a", tools: ["x"], spend_cap: 2 }, 200, OK],
    ["/admit", '{"agent_id":"b","agent_id":"a","tool":"x","dest":5,"other":1}', 200, ALLOW],
    ["/admit", "{", 400, BAD],
    ["/admit", { agent_id: "a" }, 400, BAD],
    ["/register_child", { parent: "a", child: "a/b:1" }, 200, '{"live":true}'],
    ["/register_child", { parent: "a", child: "a" }, 200, '{"code":"bad_request","ok":false}'],
    ["/admit-mcp", { agent_id: "a/b:1", tool: "x" }, 200, '{"code":"policy_required","decision":"deny"}'],
    ["/spend", { agent_id: "a/b:1", usd: 1 }, 200, '{"code":"ok","ok":true,"spend_usd":1.0}'],
    ["/spend", { agent_id: "a", usd: 1.5 }, 200, '{"code":"spend_cap","ok":true,"spend_usd":1.5}'],
    ["/issue", { agent_id: "a", hard_deadline_at: FAR }, 400, BAD],
    ["/issue", { agent_id: "d", hard_deadline_at: 5 }, 400, BAD],
    ["/issue", { agent_id: "d", hard_deadline_at: FAR }, 200, OK],
    ["/issue-supervised", { agent_id: "s", hard_deadline_at: null }, 400, BAD],
    ["/status?agent=nobody", undefined, 200, '{"agents":[]}'],
    [
      "/status?agent=a%2Fb%3A1",
      undefined,
      200,
      '{"agents":[{"agent_id":"a/b:1","clips":[],"expires_at":N,"hard_deadline_at":null,"parent_id":"a",' +
      '"state":"active","supervision_root":null,"swarm_task_id":null}]}',
    ],
    ["/admit", undefined, 404, '{"code":"not_found"}'],
    ["/renew", { agent_id: "a" }, 404, '{"code":"not_found"}'],
  ]);
});

Deno.test("each secret reaches its own routes and its own agent, until it is revoked", async () => {
  await using box = sandbox();
  await addAgent(box, "a");
  await box.ok("gate register-child --parent a --agent b");
  await box.ok("gate supervise --agent s --lease-ttl-secs 900");
  await box.ok("gate credential issue --agent a --id k --out k");
  await box.ok("gate supervisor issue --agent s --id sup --out sup");
  const [secret, supervisor] = ["k", "sup"].map((name) => Deno.readTextFileSync(`${box.dir}/${name}`));
  const sidecar = await startSidecar(box);
  const [UNAUTHORIZED, FORBIDDEN] = ['{"code":"unauthorized"}', '{"code":"forbidden"}'];
  const call = { agent_id: "a", tool: "x" };
  const controls = [
    "/ensure",
    "/issue",
    "/issue-supervised",
    "/policy",
    "/spend",
    "/register_child",
    "/kill",
    "/approve",
  ];

  await expectReplies(sidecar, [
    ["/admit", call, 200, ALLOW],
    ["/admit", { ...call, agent_id: "b" }, 401, UNAUTHORIZED],
    ["/admit", { ...call, dest: 5 }, 400, '{"code":"bad_request"}'],
    ["/status", undefined, 403, FORBIDDEN],
    ...[...controls, "/renew"].map((path) => [path, { agent_id: "a" }, 403, FORBIDDEN]),
  ], { "x-deadbolt-admission": secret });
  await expectReplies(sidecar, [
    ["/renew", { agent_id: "s" }, 200, '{"ok":true}'],
    ["/renew", { agent_id: "a" }, 401, UNAUTHORIZED],
    ...[...controls, "/admit", "/calls"].map((path) => [path, call, 403, FORBIDDEN]),
  ], { "X-Deadbolt-Supervisor": supervisor });
  const wrong = [
    {},
    { "X-Deadbolt-Token": "" },
    { "X-Deadbolt-Token": secret },
    { "X-Deadbolt-Token": TOKEN, "x-deadbolt-token": TOKEN },
    { "X-Deadbolt-Token": TOKEN, "X-Deadbolt-Admission": secret },
    { "X-Deadbolt-Admission": TOKEN },
    { "X-Deadbolt-Admission": supervisor },
  ];
  for (const headers of wrong) await expectReplies(sidecar, [["/admit", call, 401, UNAUTHORIZED]], headers);

  await box.ok("gate credential revoke --id k");
  await expectReplies(sidecar, [["/admit", call, 401, UNAUTHORIZED]], { "X-Deadbolt-Admission": secret });
  assert.equal(await sidecar.admit("a", "x"), "allow");
});

Deno.test("with no token, serve makes a private one; anonymous needs the flag, and ends with the first credential", async () => {
  await using box = sandbox();
  await addAgent(box, "a");
  const [, socket, tokenPath] = await readUntil(box.spawn(["gate", "serve"]).stdout, /serve (.+)\nheddle token (.+)\n/);
  assert.deepEqual([socket, tokenPath].map((path) => Deno.statSync(path).mode & 0o777), [0o600, 0o600]);
  assert.equal(parseReply(await exchange(socket, ADMIT)).status, 401);
  assert.equal(parseReply(await exchange(socket, ADMIT.replace(TOKEN, Deno.readTextFileSync(tokenPath)))).text, ALLOW);

  const options = { args: ["--legacy-unauthenticated-unix"], env: { DEADBOLT_TOKEN: " " } };
  const [open, tcp] = [await startSidecar(box, { ...options, bind: "./open.sock" }), await startSidecar(box, options)];
  const anonymous = async (address) => parseReply(await exchange(address, requestText("GET", "/status"))).status;
  assert.deepEqual([await anonymous(`${box.dir}/${open.address}`), await anonymous(tcp.address)], [200, 401]);
  await box.ok("gate credential issue --agent a --id k --out k");
  assert.equal(await anonymous(`${box.dir}/${open.address}`), 401);
});

Deno.test("serve replaces a dead socket, and refuses a live one, another file and any address but loopback", async () => {
  await using box = sandbox({ DEADBOLT_TOKEN: TOKEN });
  const bind = `${box.dir}/gate.sock`;
  await (await startSidecar(box, { bind })).stop("SIGKILL");
  const sidecar = await startSidecar(box, { bind });
  for (const address of [bind, box.file("notes", "mine"), "0.0.0.0:0", "localhost:0", "[::]:0", "::"]) {
    assert.deepEqual(await box.run(["serve", "--bind", address], { as: "deadbolt" }), {
      code: 1,
      stdout: "",
      stderr: "deadbolt:bind_refused\n",
    });
  }
  assert.equal(await sidecar.admit("a", "x"), "no_lease");
  assert.equal((await sidecar.stop()).code, 0);
});

Deno.test("a caller that half-closes always gets its answer, and pipelined requests theirs in order", async () => {
  await using box = sandbox();
  await addAgent(box, "a", "--tools x");
  for (const bind of ["127.0.0.1:0", `${box.dir}/gate.sock`]) {
    const { address } = await startSidecar(box, { bind });
    const replies = await Promise.all(Array.from({ length: 100 }, () => exchange(address, ADMIT)));
    assert.deepEqual(new Set(replies.map((reply) => parseReply(reply).text)), new Set([ALLOW]));
    assert.equal(parseReply(await exchange(address, `${ADMIT}bytes after the body`)).text, ALLOW);
    const bodies =
      (await exchange(address, (ADMIT + ADMIT.replace('"x"', '"y"') + requestText("GET", "/")).repeat(300))).match(
        /\{.*?\}/g,
      );
    assert.deepEqual(
      bodies,
      Array(300).fill([ALLOW, '{"code":"purpose_exceeded","decision":"deny"}', '{"code":"unauthorized"}']).flat(),
    );
  }
});

Deno.test("malformed, oversized and slow requests are refused with a reason, and starve no one", async () => {
  await using box = sandbox();
  await addAgent(box, "a");
  const sidecar = await startSidecar(box);
  const { address } = sidecar;
  const slow = Array.from({ length: 1100 }, () => exchange(address, ADMIT.slice(0, -3), { halfClose: false }));
  const head = (...lines) => ["POST /admit HTTP/1.1", OPERATOR, ...lines, "", ""].join("\r\n");
  const cases = [
    ["\x16\x03\x01 hello", 400, /not HTTP/],
    [head("Content-Length: 2", "Content-Length: 3"), 400, /not HTTP/],
    [head("Bad Name: 1"), 400, /not HTTP/],
    [head("Transfer-Encoding: chunked"), 400, /Content-Length/],
    [head("Content-Length: 70000"), 413, /limit of 65536 bytes/],
    [head("Content-Length: 99000000").replace("/admit", "/calls"), 413, /limit/],
    [head(`Padding: ${"x".repeat(70_000)}`), 400, /not HTTP/],
    [ADMIT.slice(0, -3), 400, /ended before its body/],
    [new Uint8Array([...new TextEncoder().encode(head("Content-Length: 1")), 0xff]), 400, /not UTF-8/],
    [
      requestText("POST", "/calls", { body: '{"agent_id":"a","tool":"x","\\r\\nevil: 1":1}', headers: [OPERATOR] }),
      400,
      /\\u000d\\u000aevil/,
    ],
  ];
  for (const [request, status, reason] of cases) {
    const reply = parseReply(await exchange(address, request));
    assert.deepEqual([reply.status, reply.text], [status, '{"code":"bad_request"}']);
    assert.match(reply.reason, reason);
  }
  const manyHeaders = Object.fromEntries(Array.from({ length: 70 }, (_, n) => [`h${n}`, "v"]));
  assert.equal(
    (await sidecar.post("/admit", { agent_id: "a", tool: "x" }, { "X-Deadbolt-Token": TOKEN, ...manyHeaders })).text,
    ALLOW,
  );
  const large = await sidecar.post("/calls", { agent_id: "a", tool: "x", arguments: { text: "é".repeat(4 << 20) } });
  assert.equal(large.body.decision, "allow");
  assert.deepEqual(new Set((await Promise.all(slow)).map((reply) => parseReply(reply).status)), new Set([408]));
});

Deno.test("a list that would keep the write lock for long is refused before any work", async () => {
  await using box = sandbox();
  await addAgent(box, "a");
  const sidecar = await startSidecar(box);
  const standing = (length) => sidecar.post("/standing", { agent_id: "a", tools: Array(length).fill("x") });
  assert.deepEqual([(await standing(65_536)).status, (await standing(65_537)).status], [200, 400]);
  // One name counts as one tool, but each change of its definition is a record.
  const tools = Array.from({ length: 10_001 }, (_, n) => ({ name: "x", description: `${n % 2}` }));
  const page = { agent_id: "a", server: "s", tools, first_page: true, last_page: true };
  assert.equal((await sidecar.post("/pins", page)).status, 400);
});

Deno.test("a large body is not read, nor a rule run on it, for a secret that is no credential", async () => {
  await using box = sandbox();
  const sidecar = await startSidecar(box);
  const unread = { unknown_field: "x".repeat(1 << 17) };
  assert.equal((await sidecar.post("/calls", unread, { "X-Deadbolt-Admission": "made up" })).status, 401);
});
