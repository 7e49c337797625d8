// Spoilt messages from the programs that Heddle talks to: HTTP callers, MCP clients, sd and quipu.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { IDENTITY_GRAPH } from "../../quipu/windows.ts";
import { defineWorkflow } from "../../shuttle/definition/define_workflow.ts";
import { exportLog } from "../../shuttle/graph/export_log.ts";
import { freezeWindow } from "../../shuttle/graph/freeze_window.ts";
import { openVerifier, verifyWindow } from "../../shuttle/graph/verify_graph.ts";
import { reconcile } from "../../shuttle/reconcile/reconcile.ts";
import { addAgent, exchange, requestText, startSidecar, TOKEN } from "../gate/sidecar.ts";
import { quipuStandIn } from "../graph/quipu_stand_in.ts";
import { host } from "../graph/world.ts";
import { CHECKED } from "../shuttle/fixtures.ts";
import { count, CRASH, drill, sized } from "./drill.ts";
import { faultBox } from "./fault_box.ts";
import { NOTING_SERVER } from "./gate_jobs.ts";
import { mutate, takes, tryParse } from "./mutate.ts";

const CALL = { agent_id: "a", tool: "read", dest: "h.test" };
const BODIES = {
  "/calls": { ...CALL, arguments: { n: [1] }, cwd: "/srv", mcp: true, key: "k", spend_usd: 0, wait_secs: 0 },
  "/admit": { ...CALL, tool: "write" },
  "/admit-action": { ...CALL, version: 1, arguments: {}, nonce: "n", expires_at: 9 },
  "/standing": { agent_id: "a", tools: ["read"], mcp: true, active: true },
  "/calls/c9/outcome": { outcome: "ok" },
  "/issue": { agent_id: "other", hard_deadline_at: 4_000_000_000, activity_renewal: true },
  "/register_child": { parent: "other", child: "kid", swarm_task_id: "t" },
  "/policy": { agent_id: "other", tools: [], dest: ["h.test"], irreversible: ["rm"], spend_cap: 5 },
  "/spend": { agent_id: "other", usd: 0.1 },
};

drill("spoilt HTTP requests get an answer, and never an allow that the policy lacks", async (dice) => {
  await using box = await faultBox();
  await addAgent(box, "a", "--tools read --dest h.test");
  await box.ok("gate ensure --agent other --idle none");
  const sidecar = await startSidecar(box);
  const counts = {};
  for (let round = 0; round < sized(400, 20_000); round++) {
    const [path, value] = dice.pick(Object.entries(BODIES));
    const headers = [`X-Deadbolt-Token: ${TOKEN}`];
    const body = JSON.stringify(value);
    const request = dice.below(3) === 0
      ? mutate(dice, requestText("POST", path, { body, headers }))
      : Buffer.from(requestText("POST", path, { body: mutate(dice, body).toString(), headers }));
    const reply = await exchange(sidecar.address, request);
    assert.doesNotMatch(reply, RegExp(`${CRASH.source}|^HTTP/1.1 5|store_unavailable`), `${reply}\nto ${request}`);
    if (reply.includes('"decision":"allow"')) assert.match(request.toString(), /"tool":"read"/);
    assert.ok(
      reply !== "" || !request.includes("HTTP/1.1\r\n") || !request.includes("\r\n\r\n"),
      `no reply to ${request}`,
    );
    count(counts, reply.slice(9, 12) || "closed");
  }
  assert.equal(await sidecar.admit("a", "read", "h.test"), "allow");
  await box.assertAudits();
  return counts;
});

drill("no spoilt MCP message carries a denied call to the server", async (dice) => {
  await using box = await faultBox();
  await addAgent(box, "a", "--tools read");
  const counts = { sent: 0, ran: 0 };
  for (let round = 0; round < sized(1, 30); round++) {
    const messages = Array.from({ length: 200 }, (_, id) => {
      const params = { name: dice.pick(["read", "write"]), arguments: { path: "/srv" }, _meta: { progressToken: 1 } };
      // Bytes that are not UTF-8 end the session, which would leave the rest unread.
      return mutate(dice, JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params })).toString();
    });
    const args = ["gate", "mcp-proxy", "--agent", "a", "--wait", "0", "--", "sh", "-c", NOTING_SERVER];
    const { stdout, stderr } = await box.run(args, { input: `${messages.join("\n")}\n` });
    assert.doesNotMatch(stdout + stderr, CRASH);
    const calls = [...stderr.matchAll(/ran (.*)/g)].map(([, line]) => tryParse(line));
    for (const call of calls.filter((call) => call?.method === "tools/call")) {
      assert.equal(call.params.name, "read");
      counts.ran++;
    }
    counts.sent += messages.length;
  }
  assert.ok(counts.ran > 0);
  return counts;
});

drill("a spoilt reply from sd takes a step only if it says that the seed is done", async (dice) => {
  await using box = await faultBox();
  await defineWorkflow(box.shuttle, { value: CHECKED });
  const sd = box.file("sd", `#!/bin/sh\nexec cat '${box.dir}/reply'\n`);
  Deno.chmodSync(sd, 0o755);
  const counts = {};
  for (let round = 0; round < sized(40, 1000); round++) {
    const run = `r${round}`;
    await box.play("checked", run);
    const seed = { id: `s${round}`, status: dice.pick(["open", "closed"]), outcome: "done", closed_at: "2026-10-01" };
    const reply = mutate(dice, JSON.stringify(seed));
    box.file("reply", reply);
    const events = await Array.fromAsync(reconcile(box.shuttle, { run, agent: "cron", sd }));
    assert.doesNotMatch(JSON.stringify(events.map(({ message, reason }) => message ?? reason)), CRASH, `${reply}`);
    const isTaken = events.some(({ kind }) => kind === "step");
    if (isTaken) assert.match(reply.toString(), /"status":\s*"closed".*"outcome":\s*"done"/s);
    count(counts, isTaken ? "taken" : "left");
  }
  await box.assertAudits();
  return counts;
});

/** Stands before a server, and spoils the reply to the request that `spoilIn(n)` counts down to. */
function spoilingRelay(server, dice) {
  let left = -1;
  const relay = { spoilt: "", spoilIn: (count) => void (left = count) };
  const listener = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const body = request.method === "POST" ? await request.text() : undefined;
    const reply = await fetch(server.url + new URL(request.url).pathname, { method: request.method, body });
    const text = await reply.text();
    return new Response(left-- === 0 ? relay.spoilt = mutate(dice, text) : text, { status: reply.status });
  });
  const url = `http://127.0.0.1:${listener.addr.port}`;
  return Object.assign(relay, { url, [Symbol.asyncDispose]: () => listener.shutdown() });
}

drill("a spoilt reply from quipu loses no record", async (dice) => {
  const counts = {};
  for (let round = 0; round < sized(4, 250); round++) {
    await using server = await quipuStandIn();
    await using relay = spoilingRelay(server, dice);
    await using a = await host(relay);
    await a.register("alice");
    await a.play("r", "claim finish");
    using target = await a.target();
    const names = { namespace: "urn:shuttle:", identityIri: IDENTITY_GRAPH };
    const verify = async () => await Array.fromAsync(verifyWindow(await openVerifier(target.graph, names), "2026-08"));
    const freeze = () => freezeWindow(a.shuttle, target, { month: "2026-08", actor: "op" });
    for (const work of [() => exportLog(a.shuttle, target, { retry: true }), verify, freeze]) {
      relay.spoilIn(dice.below(10));
      count(counts, await takes({ toString: () => relay.spoilt.toString() }, work) ? "went on" : "refused");
      relay.spoilIn(-1);
      await work();
    }
    const verdicts = (await verify()).map(({ run, records, findings }) => ({ run, records, findings }));
    assert.deepEqual(verdicts, [{ run: "r", records: 3, findings: [] }], `after ${relay.spoilt}`);
  }
  return counts;
});
