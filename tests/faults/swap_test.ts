// The store's files are deleted or swapped while a sidecar has them open, and an operator then kills an agent.
import assert from "node:assert/strict";
import { ensure } from "../../gate/controls/leases.ts";
import { setPolicy } from "../../gate/controls/set_policy.ts";
import { kill } from "../../gate/controls/stop.ts";
import { recordsOf } from "../../gate/model/record.ts";
import { startSidecar } from "../gate/sidecar.ts";
import { count, CRASH, drill, sized, succeeds } from "./drill.ts";
import { faultBox } from "./fault_box.ts";

/** Each mishap is a shell line in the gate's directory. `old.db` is a backup from before agent `dead` was killed. */
const HARMLESS = {
  "the JSONL file is deleted": "rm deadbolt-events.jsonl",
  "the JSONL file is cut short": "dd if=/dev/null of=deadbolt-events.jsonl bs=1 seek=700",
  "the lock is deleted": "rm deadbolt.db.lock",
  "the write-ahead log is deleted": "rm deadbolt.db-wal",
  "the shared memory is deleted": "rm deadbolt.db-shm",
  "both of those are deleted": "rm deadbolt.db-wal deadbolt.db-shm",
};

/** After these the store itself is gone, and `gate restore` brings back all that was acknowledged. */
const DESTRUCTIVE = {
  "the store is deleted": "rm deadbolt.db",
  "the store is deleted with its side files": "rm deadbolt.db*",
  "an old store is moved over it": "cp -p ../old.db new && mv new deadbolt.db",
  "an old store is put in place of all its files": "rm deadbolt.db* && cp -p ../old.db deadbolt.db",
  "an old store is copied into it": "cat ../old.db > deadbolt.db",
  // SQLite waits 5 s on this one.
  ...sized({}, { "the store is emptied": ": > deadbolt.db" }),
};

async function stage(box) {
  const run = (control) => box.withGate((gate) => gate.control(control));
  await run((ledger) => {
    for (const id of ["live", "dead", "doomed"]) {
      ensure(ledger, id, { idleSecs: "none" });
      setPolicy(ledger, id, { tools: ["*"] });
    }
  });
  await box.ok(`gate backup ${box.home}/old.db`);
  await run((ledger) => kill(ledger, "dead"));
}

/** Lives through a mishap, asserting that no killed agent is allowed, and gives what was acknowledged. */
async function liveThrough(box, mishap, dice) {
  const sidecar = await startSidecar(box);
  const evidenceIds = [];
  const killed = ["dead"];
  async function askAll(times) {
    for (const agent_id of Array(times).fill(["live", "dead", "doomed"]).flat()) {
      const { body } = await sidecar.post("/calls", { agent_id, tool: "x" });
      assert.ok(body.decision !== "allow" || !killed.includes(agent_id), `'${agent_id}' was allowed after its kill`);
      if (body.evidence_id !== undefined) evidenceIds.push(body.evidence_id);
    }
  }
  await askAll(1 + dice.below(20));
  assert.ok(succeeds("sh", "-c", `cd '${box.home}/gate' && ${mishap}`));
  await askAll(dice.below(2));
  const { code, stderr } = await box.run("gate kill --agent doomed");
  assert.doesNotMatch(stderr, CRASH);
  if (code === 0) killed.push("doomed");
  await askAll(2);
  await sidecar.stop(dice.pick(["SIGTERM", "SIGKILL"]));
  return { evidenceIds, killed };
}

async function assertWhole(box, { evidenceIds, killed }) {
  await box.withGate(async (gate) => {
    const cids = new Set(await Array.fromAsync(recordsOf(gate.reports.evidence()), ({ cid }) => cid));
    assert.deepEqual(evidenceIds.filter((id) => !cids.has(id)), []);
    for (const agentId of killed) assert.equal((await gate.admit({ agentId, tool: "x" })).code, "killed");
    assert.equal((await gate.admit({ agentId: "live", tool: "x" })).decision, "allow");
  });
  await box.assertAudits();
}

for (const [name, mishap] of Object.entries({ ...HARMLESS, ...DESTRUCTIVE })) {
  drill(`under a running sidecar, ${name}`, async (dice) => {
    const counts = {};
    for (let round = 0; round < sized(1, 6); round++) {
      await using box = await faultBox();
      await stage(box);
      const promised = await liveThrough(box, mishap, dice);
      if (name in DESTRUCTIVE) {
        assert.notEqual((await box.run("gate check --agent dead --tool x")).code, 0);
        await box.ok(`gate restore ${box.home}/old.db`);
      }
      await assertWhole(box, promised);
      count(counts, promised.killed.length > 1 ? "the kill was taken" : "the kill was refused");
    }
    return counts;
  });
}
