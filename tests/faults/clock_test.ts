// The wall clock jumps both ways: under the executable where libfaketime is installed, and always under the library.
import assert from "node:assert/strict";
import { openGate } from "../../app/open_gate.ts";
import { serve } from "../../app/serve.ts";
import { formatAddress, parseAddress } from "../../gate/adapters/sidecar/address.ts";
import { issueCredential, newSecret } from "../../gate/controls/credentials.ts";
import { approveAction } from "../../gate/controls/grants.ts";
import { ensure } from "../../gate/controls/leases.ts";
import { REVIEW_SECS } from "../../gate/controls/reviews.ts";
import { setPolicy } from "../../gate/controls/set_policy.ts";
import { settleReview } from "../../gate/controls/settle_review.ts";
import { fingerprintOf } from "../../gate/model/exact_action.ts";
import { sidecarAt, startSidecar, TOKEN } from "../gate/sidecar.ts";
import { TICKET } from "../shuttle/fixtures.ts";
import { count, drill, sized, succeeds } from "./drill.ts";
import { faultBox } from "./fault_box.ts";

const HAS_FAKETIME = Deno.build.os === "linux" && succeeds("which", "faketime");
const HOUR = 3600;
const YEAR = 365 * 24 * HOUR;

/** Asks `faketime` for its library. It fails if a killed process with the same id left a semaphore, so this retries. */
function findLibfaketime() {
  for (let tries = 0; tries < 20; tries++) {
    const asked = new Deno.Command("faketime", { args: ["-m", "-f", "+0", "printenv", "LD_PRELOAD"] }).outputSync();
    if (asked.success) return new TextDecoder().decode(asked.stdout).trim();
  }
  assert.fail("faketime does not run");
}

/** Gives a sandbox's processes a wall clock that `jump(secs)` sets off from the true one. */
function fakeClock(box) {
  const jump = (secs) => Deno.renameSync(box.file("next", `${secs < 0 ? "" : "+"}${secs}`), `${box.dir}/offset`);
  Object.assign(box.env, {
    LD_PRELOAD: findLibfaketime(),
    FAKETIME_TIMESTAMP_FILE: `${box.dir}/offset`,
    FAKETIME_NO_CACHE: "1",
    FAKETIME_DONT_FAKE_MONOTONIC: "1",
    NO_FAKE_STAT: "1",
  });
  jump(0);
  return jump;
}

/** Two ways to a sidecar whose clock can `jump`. */
const SIDECARS = {
  async executable(box) {
    return { jump: fakeClock(box), ...await startSidecar(box), [Symbol.asyncDispose]() {} };
  },
  async library(box) {
    let offsetMs = 0;
    const gate = await openGate({ clock: () => Date.now() + offsetMs }, { env: box.getEnv });
    const listener = await serve(gate, { address: parseAddress("127.0.0.1:0"), token: TOKEN });
    const jump = (secs) => void (offsetMs = secs * 1000);
    return {
      jump,
      ...sidecarAt(formatAddress(listener.address)),
      [Symbol.asyncDispose]: () => listener.drain().then(() => gate.close()),
    };
  },
};

/** Gives one of each permission that runs out, and for each the means to present it. */
function grantAll(box) {
  return box.withGate(async (gate) => {
    const secret = newSecret("admission");
    const expires_at = Math.floor(Date.now() / 1000) + HOUR;
    const action = { version: 1, agent_id: "a", tool: "exact", dest: null, arguments: {}, nonce: "n", expires_at };
    const rules = [{ id: "few", tools: ["pay"], limit: { calls: 2, perSecs: HOUR } }];
    await gate.control((ledger) => {
      ensure(ledger, "a", { idleSecs: "none" });
      ensure(ledger, "idle", { idleSecs: HOUR });
      for (const id of ["a", "idle"]) setPolicy(ledger, id, { tools: ["*"], irreversible: ["rm"], rules });
      issueCredential(ledger, { id: "c", agentId: "a", scope: "admission", ttlSecs: HOUR }, secret);
      approveAction(ledger, action, fingerprintOf(action));
    });
    const { reviewId } = await gate.admit({ agentId: "a", tool: "rm", tracked: true });
    await gate.control((ledger) => settleReview(ledger, reviewId, { approved: true }));
    return {
      lease: ["/calls", { agent_id: "idle", tool: "x" }],
      credential: ["/calls", { agent_id: "a", tool: "x" }, { "X-Deadbolt-Admission": secret }],
      grant: ["/admit-action", action],
      approval: ["/calls", { agent_id: "a", tool: "rm" }],
    };
  });
}

const isAllowed = async (sidecar, request) => (await sidecar.post(...request)).body.decision === "allow";

for (const [name, start] of Object.entries(SIDECARS)) {
  const needs = name === "library" || HAS_FAKETIME;

  drill(`under the ${name}, a clock set back revives nothing that was refused as expired`, async (dice) => {
    const counts = {};
    for (let round = 0; round < sized(2, 16); round++) {
      await using box = await faultBox();
      const permissions = Object.entries(await grantAll(box));
      await using sidecar = await start(box);
      const ahead = () => Math.max(HOUR, REVIEW_SECS) + 60 + dice.below(dice.pick([HOUR, 30 * YEAR]));
      const behind = () => -dice.below(dice.pick([60, 30 * YEAR]));
      // Every other round nothing expires, which shows that these requests can be allowed at all.
      const expires = round % 2 === 1;
      for (const secs of expires ? [ahead(), behind(), ahead(), 0] : [behind()]) {
        sidecar.jump(secs);
        const allowed = [];
        for (const [what, request] of permissions) if (await isAllowed(sidecar, request)) allowed.push(what);
        assert.deepEqual(allowed, expires ? [] : permissions.map(([what]) => what), `at ${secs} s`);
        count(counts, "jumps");
      }
      await box.assertAudits();
    }
    return counts;
  }, { needs });

  drill(`under the ${name}, a rate limit holds when the clock goes back, and for its period only`, async (dice) => {
    await using box = await faultBox();
    await grantAll(box);
    await using sidecar = await start(box);
    async function assertPays(secs, expected) {
      sidecar.jump(secs);
      for (const allowed of expected) {
        assert.equal(await isAllowed(sidecar, ["/calls", { agent_id: "a", tool: "pay" }]), allowed, `at ${secs} s`);
      }
    }
    const rounds = sized(2, 40);
    for (let round = 0; round < rounds; round++) {
      const trueSecs = round * 2 * HOUR;
      await assertPays(trueSecs + 3 * HOUR + dice.below(30 * YEAR), [true, true, false]);
      await assertPays(trueSecs, [false]);
      await assertPays(trueSecs + HOUR + 60, [true, true, false]);
      await assertPays(-3 * HOUR - dice.below(30 * YEAR), [false]);
      await assertPays(trueSecs + HOUR + 120, [false]);
    }
    return { jumps: rounds * 5 };
  }, { needs });
}

drill("a run whose steps are taken on a jumping clock exports and verifies", async (dice) => {
  await using box = await faultBox();
  const jump = fakeClock(box);
  const steps = ["claim", ...Array(sized(1, 20)).fill("note"), "finish"];
  await box.ok(["define", box.file("ticket.json", TICKET)]);
  await box.ok("start ticket r --agent alice");
  for (const [at, step] of steps.entries()) {
    jump((at % 2 === 0 ? 1 : -1) * dice.below(30 * YEAR));
    await box.ok(`advance r --step ${step} --agent alice`);
    if (step === "finish" || dice.below(3) === 0) await box.ok("export");
  }
  assert.ok(box.records().some((record, at, all) => record.at < all[at - 1]?.at), "the clock never went back");
  await box.ok(["keys", "register", box.file("keys.json", await box.ok("keys list --json"))]);
  await box.ok("verify r");
  await box.assertAudits();
  return { jumps: steps.length };
}, { needs: HAS_FAKETIME });
