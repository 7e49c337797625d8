// The built client, under whichever runtime runs this file. It changes the environment, so it has a process to itself.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import process from "node:process";
import { test } from "node:test";
import * as client from "../../dist/library/clients/typescript/mod.js";
import { withGate } from "./live_gate.mjs";

const never = () => assert.fail("the body ran");
const deny = (code) => ({ decision: "deny", code });
const http = (body, status = 200) =>
  `HTTP/1.1 ${status} X\r\nconnection: keep-alive\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
const ALLOW = '{"decision":"allow","call_id":"c1"}';

/** Runs `test` against a stand-in that gives each request to `answer`. `seen` counts connections and lists requests. */
async function withStandIn(answer, test) {
  const seen = { sockets: [], requests: [] };
  const server = createServer((socket) => {
    seen.sockets.push(socket);
    socket.on("error", () => {}).on("data", (chunk) => {
      if (/^(POST|GET) /.test(chunk)) answer(socket, seen.requests.push(String(chunk)));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  process.env.DEADBOLT_SOCK = `127.0.0.1:${server.address().port}`;
  try {
    await test(seen);
  } finally {
    for (const socket of seen.sockets) socket.destroy();
    await once(server.close(), "close");
  }
}

test("DeadBolt's functions give DeadBolt's replies", () =>
  withGate({ tools: [] }, async ({ cli, file, dir }) => {
    const id = "team:b/1";
    assert.deepEqual(await client.admit(id, "t"), deny("no_lease"));
    assert.deepEqual(await client.ensure(id), { ok: true });
    assert.deepEqual(await client.policy(id, { tools: ["t", "u"], dest: ["h"], spend_cap: 5 }), { ok: true });
    assert.deepEqual(await client.admit(id, "t", "h"), { decision: "allow" });
    assert.equal((await client.dispatch(id, "t", () => 7, "h")).result, 7);
    assert.deepEqual(await client.admit(id, "t", "other"), deny("purpose_exceeded"));
    assert.deepEqual(await client.spend(id, 1.5), { ok: true, code: "ok", spend_usd: 1.5 });
    assert.deepEqual(await client.registerChild(id, "child", "task"), { live: true });
    assert.deepEqual((await client.status(id)).agents.map(({ state }) => state), ["active"]);
    assert.match((await client.policy(id, { tols: [] })).reason, /'tols' is unknown/);
    assert.deepEqual(await client.policy(id, { spend_cap: NaN }), deny("bad_request"));

    const [first, second] = [1, 2].map((n) => client.prepareAction(id, "u", { n, text: "é" }, "h"));
    for (const action of [first, second]) {
      await cli(
        "action",
        "approve",
        "--file",
        file("action.json", action),
        "--fingerprint",
        client.fingerprint(action),
      );
    }
    assert.deepEqual(await client.admitAction(first), { decision: "allow" });
    assert.deepEqual(await client.admitAction(first), deny("needs_human"));
    assert.deepEqual(await client.admitAction({}), deny("bad_request"));
    assert.equal((await client.dispatchAction(second, ({ n }) => n)).result, 2);

    await cli("credential", "issue", "--agent", id, "--id", "c", "--out", `${dir}/secret`);
    process.env.DEADBOLT_ADMISSION_TOKEN = readFileSync(`${dir}/secret`, "utf8");
    assert.equal((await client.dispatch(id, "t", () => 8, "h")).result, 8);
    assert.deepEqual(await client.policy(id, { tools: ["*"] }), deny("forbidden"));
    assert.deepEqual(await client.status(), { code: "forbidden" });
    process.env.DEADBOLT_ADMISSION_TOKEN = "";
    assert.equal((await client.dispatch(id, "t", never, "h")).decision.code, "unauthorized");
  }));

test("dispatch() shows arguments, waits for a person, reports outcomes, and outlives a restart", () =>
  withGate({ tools: ["pay"], rules: [{ id: "big", review: "args.cents > 100" }] }, async (gate) => {
    const pay = (cents, body, more) => client.dispatch("a", "pay", body, { arguments: { cents }, ...more });
    await assert.rejects(client.dispatch("a", "pay", "no function"), TypeError);
    await assert.rejects(pay(1, () => JSON.parse("{")), SyntaxError);
    const caller = new AbortController();
    const withdrawn = assert.rejects(pay(101, never, { waitSecs: 60, signal: caller.signal }), { name: "AbortError" });
    const { id } = await gate.held();
    caller.abort();
    await withdrawn;
    const { decision } = await pay(101, never);
    assert.deepEqual([decision.code, decision.rule, decision.review_id], ["needs_human", "big", id]);
    const held = pay(101, () => "paid", { waitSecs: 60 });
    await gate.cli("approve", id);
    assert.equal((await held).result, "paid");
    await gate.outcomes("error", "ok");

    await gate.stop();
    assert.equal((await pay(1, never)).decision.code, "store_unavailable");
    await gate.start();
    const protectedPay = client.protect(({ cents }) => cents, { agentId: "a", tool: "pay" });
    assert.deepEqual(await Promise.all([1, 2, 3].map((cents) => protectedPay({ cents }))), [1, 2, 3]);
    await assert.rejects(protectedPay({ cents: 500 }), client.Denied);
  }));

test("the body never runs on a reply that is not a whole allow, and nothing is sent twice", async () => {
  const replies = [
    ...["", "null", "[]", '"allow"', "{", '{"decision":"ALLOW"}', '{"decision":true}'].map((body) => http(body)),
    http('{"decision":"deny","decision":"allow","call_id":"c1"}'),
    http('{"decision":"allow","call_id":"c1","code":"killed"}'),
    ...[302, 500].map((status) => http(ALLOW, status)),
    http(ALLOW + " ".repeat(1 << 20)),
    http(`${ALLOW} `).slice(0, -1),
    "not HTTP\r\n\r\n",
    "",
  ];
  for (const reply of replies) {
    await withStandIn((socket) => socket.end(reply), async (seen) => {
      const { decision } = await client.dispatch("a", "t", never);
      assert.deepEqual([decision.code, seen.requests.length], ["store_unavailable", 1], reply.slice(0, 99));
    });
    await withStandIn((socket) => socket.end(reply), async () => {
      assert.deepEqual(await client.admit("a", "t"), deny("store_unavailable"), reply.slice(0, 99));
    });
  }
});

test("one connection serves many admissions, and one that is lost on it is not sent again", () =>
  withStandIn((socket, count) => count < 4 ? socket.write(http(ALLOW)) : socket.destroy(), async (seen) => {
    for (const _ of [1, 2, 3]) assert.equal((await client.admitCall("a", "t")).decision, "allow");
    assert.equal((await client.dispatch("a", "t", never)).decision.code, "store_unavailable");
    assert.deepEqual([seen.sockets.length, seen.requests.length], [1, 4]);
  }));

test("an allow that nobody asked for answers no later call", () =>
  withStandIn((socket, count) => count === 1 ? socket.write(http(ALLOW).repeat(2)) : socket.end(), async () => {
    await client.admitCall("a", "t");
    assert.equal((await client.dispatch("a", "t", never)).executed, false);
  }));

test("a sidecar that says nothing is a denial", () =>
  withStandIn(() => {}, async () => {
    assert.match((await client.dispatch("a", "t", never)).decision.reason, /nothing came within 5000 ms/);
  }));

test("a secret goes to no address but a literal loopback one, and cannot add a header", () =>
  withStandIn((socket) => socket.write(http(ALLOW)), async (seen) => {
    const address = process.env.DEADBOLT_SOCK;
    process.env.DEADBOLT_SOCK = `https://${address}`;
    assert.match((await client.dispatch("a", "t", never)).decision.reason, /HEDDLE_SOCK must be/);
    Object.assign(process.env, { DEADBOLT_SOCK: `http://${address}`, DEADBOLT_ADMISSION_TOKEN: "x\r\nmore: y" });
    assert.equal((await client.dispatch("a", "t", never)).executed, false);
    assert.deepEqual(seen.requests, []);
    Object.assign(process.env, { DEADBOLT_ADMISSION_TOKEN: "narrow\n", DEADBOLT_TOKEN: "wide" });
    await client.admitCall("a", "t");
    assert.deepEqual(seen.requests[0].match(/x-deadbolt.*/gi), ["x-deadbolt-admission: narrow"]);
  }));

test("an agent with a credential takes a refund from its start to its one payment", () =>
  withGate({ tools: [] }, async ({ cli, dir, held }) => {
    const example = new URL("../../examples/refund", import.meta.url).pathname;
    execFileSync(process.env.HEDDLE_BIN, ["define", `${example}/workflow.jsonc`], { env: { ...process.env } });
    await cli("apply", `${example}/policy.jsonc`);
    await cli("credential", "issue", "--agent", "support", "--id", "c", "--out", `${dir}/secret`);
    process.env.HEDDLE_ADMISSION_TOKEN = readFileSync(`${dir}/secret`, "utf8");
    try {
      const facts = { order: "A-1001", cents: 1200 };
      assert.equal((await client.startRun("refund", "t")).state, "open");
      await assert.rejects(client.advanceRun("t", "request"), { name: "RunError", code: "illegal_step" });
      await client.advanceRun("t", "request", { data: facts });
      const approving = client.advanceRun("t", "approve", { waitSecs: 30 });
      await cli("approve", (await held()).id);
      assert.equal((await approving).record.to, "approved");
      const pay = async () =>
        (await client.admitCall("support", "refund", { arguments: { ticket: "t", ...facts } })).code;
      assert.deepEqual([await pay(), await pay()], [undefined, "rate_limited"]);
      assert.deepEqual((await client.runStatus("t")).fields, facts);
      assert.equal((await client.runHistory("t")).length, 3);
    } finally {
      delete process.env.HEDDLE_ADMISSION_TOKEN;
    }
  }));
