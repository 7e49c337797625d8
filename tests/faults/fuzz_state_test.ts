// Spoilt lines in the two text files that Heddle writes and later reads back.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { audit } from "../../app/audit/audit.ts";
import { ensure } from "../../gate/controls/leases.ts";
import { setPolicy } from "../../gate/controls/set_policy.ts";
import { kill } from "../../gate/controls/stop.ts";
import { defineWorkflow } from "../../shuttle/definition/define_workflow.ts";
import { listRuns } from "../../shuttle/runs/list_runs.ts";
import { advanceRun } from "../../shuttle/runs/move_run.ts";
import { readRun } from "../../shuttle/runs/read_run.ts";
import { TICKET, unsealed } from "../shuttle/fixtures.ts";
import { count, CRASH, drill, sized } from "./drill.ts";
import { faultBox } from "./fault_box.ts";
import { mutate, takes, tryParse } from "./mutate.ts";

/** Writes a file again with one line spoilt, and gives that. */
function spoilLine(path, { lines, at, dice }) {
  const spoilt = mutate(dice, lines[at]);
  const parts = lines.flatMap((line, index) => [index === at ? spoilt : Buffer.from(line), Buffer.from("\n")]);
  Deno.writeFileSync(path, Buffer.concat(parts));
  return spoilt;
}

async function assertNoCrash(box, verb, spoilt) {
  const { stdout, stderr } = await box.run(verb);
  assert.doesNotMatch(stdout + stderr, CRASH, `${verb} said ${stdout}${stderr}\non the line ${spoilt}`);
}

const READERS = [
  "status",
  "status old --json",
  "history old",
  "history hit",
  "reconcile --agent c",
  "export --all",
  "audit",
];

drill("a spoilt log line shows in an audit, and blocks no other run", async (dice) => {
  await using box = await faultBox();
  await defineWorkflow(box.shuttle, { value: TICKET });
  await box.play("ticket", "spared", "claim");
  const firstSpoilt = box.lines().length;
  await box.play("ticket", "hit", "claim", "note");
  const old = [unsealed.start("old", { definition: "older" }), unsealed.step("old", "claim", "open", "claimed")];
  box.append(unsealed.define({ ...TICKET, name: "older" }), old[0], { ...old[1], definition: "older" });
  await box.play("ticket", "last");
  const lines = box.lines();
  const counts = {};
  for (let round = 0; round < sized(30, 1500); round++) {
    const at = firstSpoilt + dice.below(lines.length - firstSpoilt - 1);
    const spoilt = spoilLine(box.logPath, { lines, at, dice });
    box.forgetIndex();
    const { findings } = await audit({ env: box.getEnv });
    count(counts, findings.length > 0 ? "found" : "sound");
    assert.doesNotMatch(JSON.stringify(findings), CRASH);
    // A run's last record can be dropped unseen, so the two before it are held to their seals.
    if (at < firstSpoilt + 2 && findings.length === 0) {
      assert.deepEqual(tryParse(spoilt.toString().trim().split("\n")[0]), JSON.parse(lines[at]));
    }
    await box.withShuttle(async (shuttle) => {
      await Array.fromAsync(listRuns(shuttle, {}));
      for (const run of ["hit", "old"]) await takes(spoilt, () => readRun(shuttle, run));
      await advanceRun(shuttle, { run: "spared", step: "note", agent: "alice" });
    });
    if (round % sized(10, 5) === 0) await assertNoCrash(box, dice.pick(READERS), spoilt);
  }
  return counts;
});

drill("a spoilt line in the JSONL file shows in an audit, and changes no verdict to an allow", async (dice) => {
  const counts = {};
  for (let round = 0; round < sized(20, 600); round++) {
    await using box = await faultBox();
    await box.withGate((gate) =>
      gate.control((ledger) => {
        ensure(ledger, "dead");
        setPolicy(ledger, "dead", { tools: ["*"] });
        kill(ledger, "dead");
      })
    );
    const path = `${box.home}/gate/deadbolt-events.jsonl`;
    const text = Deno.readTextFileSync(path);
    const lines = text.trimEnd().split("\n");
    const spoilt = spoilLine(path, { lines, at: dice.pick([lines.length - 1, dice.below(lines.length)]), dice });
    await takes(spoilt, async () => {
      const { findings } = await audit({ env: box.getEnv });
      assert.equal(findings.length === 0, Deno.readTextFileSync(path) === text);
    });
    const ask = () => box.withGate((gate) => gate.admit({ agentId: "dead", tool: "x" }));
    const opens = await takes(spoilt, async () => assert.equal((await ask()).decision, "deny"));
    count(counts, opens ? "served" : "refused");
    if (round % 20 === 0) await assertNoCrash(box, "gate export --agent dead", spoilt);
    Deno.removeSync(path);
    assert.equal((await ask()).code, "killed");
    await box.assertAudits();
  }
  return counts;
});
