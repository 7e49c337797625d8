// A sandbox in which the agent `coder` can deploy only through runs of a workflow that has fields.
import { loadPolicy } from "../../app/load_policy.ts";
import { openGate } from "../../app/open_gate.ts";
import { settleReview } from "../../gate/controls/settle_review.ts";
import { applyPolicy } from "../../gate/policy/apply_policy.ts";
import { initKey } from "../../shuttle/keys/manage_keys.ts";
import { advanceRun, startRun } from "../../shuttle/runs/move_run.ts";
import { workflowBox } from "../shuttle/fixtures.ts";

export const THAT_BUILD = { id: "that-build", require: "args.digest == run.digest", limit: { calls: 1 } };

/** A release that `by` tests. With no `by`, a person approves it instead. */
export function release({ rules = [THAT_BUILD], by = ["ci"], more = [] } = {}) {
  const check = by === null ? { approval: true } : { by };
  return {
    name: "release",
    initial: "draft",
    terminal: ["done"],
    transitions: [
      { step: "submit", from: "draft", to: "built", sets: ["digest"] },
      { step: "test", from: "built", to: "ready", confirms: ["digest"], ...check },
      { step: "retry", from: "ready", to: "ready", ...check },
      { step: "pause", from: "ready", to: "held" },
      { step: "resume", from: "held", to: "ready" },
      { step: "rework", from: "ready", to: "draft" },
      { step: "finish", from: "ready", to: "done" },
      ...more,
    ],
    states: { ready: { tools: ["deploy"], rules } },
  };
}

export const CODER = {
  idle: "none",
  tools: ["*"],
  workflows: [{ name: "release", tools: ["deploy"], run: "args.release" }],
};

/** Use with `await using`. */
export async function fieldsBox(workflow = release(), { agents = { coder: CODER }, signers = [] } = {}) {
  const box = await workflowBox(workflow);
  const env = (name) => box.env[name];
  const gates = [];
  const openAgain = async () => gates[gates.push(await openGate({}, { env })) - 1];
  const closeGates = () => Promise.all(gates.splice(0).map((gate) => gate.close()));
  const gate = await openAgain();
  for (const signer of ["ci", ...signers]) await initKey(box.shuttle, signer);
  const policy = await loadPolicy(box.file("policy.json", { agents }), { env });
  await gate.control((ledger) => applyPolicy(ledger, policy));

  /** Takes a step, which a person approves if it needs that. */
  async function step(run, step, agent = "coder", data = undefined) {
    const request = { run, step, agent, data };
    return await advanceRun(box.shuttle, request).catch(async (error) => {
      if (error.cause?.reviewId === undefined) throw error;
      await gate.control((ledger) => settleReview(ledger, error.cause.reviewId, { approved: true }));
      return await advanceRun(box.shuttle, request);
    });
  }
  const start = (run) => startRun(box.shuttle, { workflow: workflow.name, run, agent: "coder" });
  return {
    ...box,
    ...{ gate, openAgain, closeGates, step, start },
    /** Brings a new run to the state that grants `deploy`. */
    async ready(run, digest, tester = "ci") {
      await start(run);
      await step(run, "submit", "coder", { digest });
      await step(run, "test", tester, { digest });
    },
    /** Gives "allow", or the rule and reason of the denial. */
    async deploy(release, digest, { agentId = "coder", through = gate } = {}) {
      const verdict = await through.admit({ agentId, tool: "deploy", arguments: { release, digest }, tracked: true });
      return verdict.decision === "allow" ? "allow" : `${verdict.rule}: ${verdict.reason}`;
    },
    async [Symbol.asyncDispose]() {
      await closeGates();
      await box[Symbol.asyncDispose]();
    },
  };
}
