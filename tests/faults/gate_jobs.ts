// The work of the gate that faults are thrown at.
import assert from "node:assert/strict";
import { approveTool } from "../../gate/controls/grants.ts";
import { ensure, registerChild } from "../../gate/controls/leases.ts";
import { setPolicy } from "../../gate/controls/set_policy.ts";
import { kill } from "../../gate/controls/stop.ts";
import { linesOf, recordsOf } from "../../gate/model/record.ts";
import { deadboltStore } from "../gate/deadbolt_store.ts";
import { readUntil, sidecarAt } from "../gate/sidecar.ts";
import { lineEnd } from "../mcp/proxy_box.ts";
import { ended, verb } from "./round.ts";

/** How often each tool may ever run: by its list, its rate limit and its one approval. */
const MOST_USES = { read: Infinity, pay: 3, rm: 1, unlisted: 0 };
const someCalls = (dice) => Array.from({ length: 12 }, () => dice.pick(Object.keys(MOST_USES))).with(0, "read");

async function addLimitedAgent(box, id) {
  const rules = [{ id: "few", tools: ["pay"], limit: { calls: MOST_USES.pay, perSecs: 86_400 } }];
  await box.withGate((gate) =>
    gate.control((ledger) => {
      for (const each of [id, `${id}-dead`]) {
        ensure(ledger, each, { idleSecs: "none" });
        setPolicy(ledger, each, { tools: ["read", "pay", "rm"], irreversible: ["rm"], rules });
      }
      approveTool(ledger, id, "rm");
      kill(ledger, `${id}-dead`);
    })
  );
}

/** Asserts that each use of a tool was within its limit and is on record, and gives the records. */
async function assertUsesRecorded(box, id, used) {
  const records = await box.withGate((gate) => Array.fromAsync(recordsOf(gate.reports.evidence())));
  const allows = records.filter(({ payload }) => payload.agent_id === id && payload.outcome === "allow");
  assert.ok(used.includes("read"), "nothing was allowed, even with no fault");
  for (const [tool, most] of Object.entries(MOST_USES)) {
    const [uses, recorded] = [
      used.filter((name) => name === tool),
      allows.filter((each) => each.payload.tool === tool),
    ];
    assert.ok(uses.length <= recorded.length && recorded.length <= most, `${tool}: ${uses.length}, ${recorded.length}`);
  }
  return records;
}

async function sidecar(box, { id, dice }) {
  await addLimitedAgent(box, id);
  const [used, evidenceIds, made] = [[], [], []];
  const calls = someCalls(dice);
  let tries = 0;

  async function converse({ post }) {
    let whole = true;
    for (const [at, tool] of calls.entries()) {
      const agent_id = `${id}-${tries++}`;
      const [{ body }, dead, ensured] = await Promise.allSettled([
        post("/calls", { agent_id: id, tool }).then(({ body }) => {
          if (body.decision === "allow") used.push(tool);
          if (body.evidence_id !== undefined) evidenceIds.push(body.evidence_id);
          return { body };
        }),
        post("/calls", { agent_id: `${id}-dead`, tool }),
        at % 4 === 0 && post("/ensure", { agent_id }),
      ]).then((replies) => replies.map(({ value }) => value ?? {}));
      assert.notEqual(dead.body?.decision, "allow");
      if (ensured.body?.ok) made.push(agent_id);
      if (body === undefined) return false;
      whole &&= body.code !== "store_unavailable";
    }
    return whole;
  }

  return {
    async attempt(start) {
      // On a socket, so that the next sidecar also has to deal with the one that a dead one leaves.
      const child = await start(["gate", "serve", "--bind", `${box.home}/gate/s.sock`]);
      const [, address] = await readUntil(child.stdout, /serve (.+)\n/) ?? [];
      const whole = address !== undefined && await converse(sidecarAt(address));
      try {
        child.kill("SIGTERM");
      } catch {
        // The fault has ended it.
      }
      return await ended(child) && whole;
    },
    async check() {
      const records = await assertUsesRecorded(box, id, used);
      const known = new Set(records.flatMap(({ cid, payload }) => [cid, payload.agent_id]));
      assert.deepEqual([...evidenceIds, ...made].filter((each) => !known.has(each)), []);
    },
  };
}

/** An MCP server that answers everything, and notes each line that reaches it on its standard error. */
export const NOTING_SERVER = `while read -r line; do
  printf 'ran %s\\n' "$line" >&2
  id=\${line#*'"id":'}
  printf '{"jsonrpc":"2.0","id":%s,"result":{"content":[]}}\\n' "\${id%%,*}"
done`;

async function proxy(box, { id, dice }) {
  await addLimitedAgent(box, id);
  const used = [];
  const calls = someCalls(dice);
  return {
    async attempt(start) {
      const child = await start(["gate", "mcp-proxy", "--agent", id, "--wait", "0", "--", "sh", "-c", NOTING_SERVER]);
      const stderr = new Response(child.stderr).text();
      const client = lineEnd({ readable: child.stdout, writable: child.stdin });
      let whole = true;
      for (const [at, name] of calls.entries()) {
        await client.send({ id: at, method: "tools/call", params: { name } }).catch(() => {});
        whole &&= !(await client.line() ?? "store_unavailable").includes("store_unavailable");
        if (!whole) break;
      }
      await client.close().catch(() => {});
      while (await client.line() !== undefined);
      used.push(...(await stderr).matchAll(/ran .*"name":"(\w+)"/g).map(([, name]) => name));
      return await ended(child, stderr) && whole;
    },
    check: () => assertUsesRecorded(box, id, used),
  };
}

function migration(box) {
  const dir = `${box.home}/gate`;
  Deno.mkdirSync(dir, { recursive: true });
  Deno.removeSync(dir, { recursive: true });
  Deno.mkdirSync(dir, { mode: 0o700 });
  const { dbPath, eventsPath } = deadboltStore({ dir }, "UPDATE leases SET expires_at = 99999999999");
  Object.assign(box.env, { DEADBOLT_DB: dbPath, DEADBOLT_EVENTS: eventsPath });
  const oldEvents = Deno.readTextFileSync(eventsPath);
  const check = () =>
    box.withGate(async (gate) => {
      const asked = ["open", "capped", "child", "lost"].map((agentId) => gate.admit({ agentId, tool: "x" }));
      assert.deepEqual((await Promise.all(asked)).map(({ code }) => code), ["paused", "spend_cap", "killed", "killed"]);
      const backups = [...Deno.readDirSync(dir)].filter(({ name }) => name.endsWith(".bak"));
      assert.ok(backups.some(({ name }) => name.startsWith("old.db")), "the old store was not kept");
      assert.ok(
        backups.some(({ name }) => Deno.readTextFileSync(`${dir}/${name}`) === oldEvents),
        "nor its JSONL file",
      );
    });
  return verb("gate pause --agent open", { check });
}

async function archive(box, { id, dice }) {
  const lines = (gate) => Array.fromAsync(linesOf(gate.reports.evidence()));
  const dir = `${box.home}/gate/archive`;
  await addLimitedAgent(box, id);
  const before = await box.withGate(async (gate) => {
    await gate.control((ledger) => registerChild(ledger, { parentId: id, childId: `${id}/talk` }));
    await Promise.all(
      someCalls(dice).map((tool) => gate.admit({ agentId: `${id}/talk`, tool, tracked: true, key: tool })),
    );
    return await lines(gate);
  });
  const check = () =>
    box.withGate(async (gate) => {
      assert.deepEqual((await lines(gate)).slice(0, before.length), before);
      const segments = await Array.fromAsync(gate.reports.rows("segment"));
      assert.ok(segments.at(-1).lastSeq >= before.length, "the records were not archived");
      const files = [...Deno.readDirSync(dir)].filter(({ name }) => /\.(gz|json)$/.test(name));
      assert.equal(files.length, 2 * segments.length, "files were left that the store does not list");
      assert.ok(!Deno.readTextFileSync(gate.settings.eventsPath).includes(before.at(-1)), "the JSONL file kept them");
      assert.equal((await gate.admit({ agentId: `${id}-dead`, tool: "read" })).code, "killed");
    });
  return verb("gate archive --before 2999-01-01", { check, kept: box.assertAudits });
}

export const GATE_JOBS = { sidecar, proxy, migration, archive };
