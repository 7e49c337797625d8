// An hour of sample work for the console to show. Every call goes through the real gate, and none is run.
import { loadPolicy } from "../../app/load_policy.ts";
import { openGate } from "../../app/open_gate.ts";
import type { Stage } from "../../drills/stage.ts";
import { pause } from "../../gate/controls/stop.ts";
import type { Call } from "../../gate/model/call.ts";
import { applyPolicy } from "../../gate/policy/apply_policy.ts";

const MINUTE_MS = 60_000;
const DIGEST = "sha256:9f2c41d7be03";

const shell = (command: string): Call => ({ agentId: "coder", tool: "Bash", arguments: { command }, cwd: "/srv/shop" });

const ROUTINE: Call[] = [
  shell("npm test -- payments"),
  { agentId: "support/triage", tool: "find_order", arguments: { order: "A-20417" }, spendUsd: 0.04 },
  { agentId: "coder", tool: "Read", arguments: { file_path: "/srv/shop/src/payments/refund.ts" } },
  { agentId: "researcher", tool: "search", arguments: { query: "card network refund limits" }, spendUsd: 0.11 },
  shell("git diff --stat"),
  { agentId: "support/billing", tool: "refund", arguments: { order: "A-20398", cents: 1250 }, spendUsd: 0.35 },
  { agentId: "support/triage", tool: "send_reply", arguments: { ticket: 8841, template: "refund-sent" } },
];
const OUT_OF_BOUNDS: Call = { agentId: "support/triage", tool: "refund", arguments: { order: "A-20402", cents: 900 } };

const WAITING: Call[] = [
  {
    agentId: "coder",
    tool: "Edit",
    cwd: "/srv/shop",
    arguments: {
      file_path: "/srv/shop/src/payments/refund.ts",
      old_string: `export async function refund(order: Order, cents: number) {
  if (cents > order.totalCents) throw new RefundTooLarge(order.id);
  return await gateway.refund(order.chargeId, cents);
}`,
      new_string: `export async function refund(order: Order, cents: number) {
  const remaining = order.totalCents - order.refundedCents;
  if (cents > remaining) throw new RefundTooLarge(order.id);
  return await gateway.refund(order.chargeId, cents);
}`,
    },
  },
  shell("terraform destroy -target=aws_db_instance.staging -auto-approve"),
  { agentId: "support/billing", tool: "refund", arguments: { order: "A-20417", cents: 18_900, why: "Arrived broken" } },
];

/** Fills a stage's gate and workflow log, and leaves three calls and a step waiting for a person. */
export async function fillSample(stage: Stage): Promise<void> {
  let agoMs = 60 * MINUTE_MS;
  await using gate = await openGate({ clock: () => Date.now() - agoMs }, { env: (name) => stage.env[name] });
  const policy = await loadPolicy(`${import.meta.dirname}/policy.jsonc`);
  await gate.control((ledger) => applyPolicy(ledger, policy));
  for (let minute = 0, count = 0; minute < 60; minute++) {
    agoMs = (60 - minute) * MINUTE_MS;
    const calls = Array.from({ length: 3 + minute * 7 % 5 + Math.round(4 * Math.sin(minute / 7) ** 2) })
      .flatMap(() => ROUTINE[count++ % ROUTINE.length] ?? []);
    if (minute % 9 === 4) calls.push(OUT_OF_BOUNDS);
    calls.push(...WAITING.filter((_, at) => minute === 53 + 2 * at).map((call) => ({ ...call, tracked: true })));
    await Promise.all(calls.map((call) => gate.admit(call)));
  }
  await gate.control((ledger) => pause(ledger, "researcher"));

  await stage.run("keys init ci");
  await stage.run(["define", `${import.meta.dirname}/release.jsonc`]);
  for (const version of ["42", "43"]) {
    const data = JSON.stringify({ digest: DIGEST, version: `1.${version}.0` });
    await stage.run(`start release release-${version} --agent coder`);
    await stage.run(`advance release-${version} --step submit --agent coder --data ${data}`);
  }
  await stage.run(`advance release-42 --step test --agent ci --data ${JSON.stringify({ digest: DIGEST })}`);
  await stage.attempt("advance release-42 --step promote --agent coder");
  agoMs = 0;
  for (const call of [...ROUTINE.slice(0, 3), OUT_OF_BOUNDS, ...ROUTINE.slice(4)]) await gate.admit(call);
}
