// A sandbox with both halves: a gate, a gated workflow, and an agent bound to a run of it.
import { bindAgent } from "../../app/join/bind_agent.ts";
import { openGate } from "../../app/open_gate.ts";
import { ensure, registerChild } from "../../gate/controls/leases.ts";
import { setPolicy } from "../../gate/controls/set_policy.ts";
import { settleReview } from "../../gate/controls/settle_review.ts";
import { recordsOf } from "../../gate/model/record.ts";
import { importSigningKey, privateKeyPem } from "../../seal/ed25519.ts";
import { initKey } from "../../shuttle/keys/manage_keys.ts";
import { nextPlace } from "../../shuttle/model/run.ts";
import { sealRecord, signUpstream } from "../../shuttle/model/seal_record.ts";
import { findEdge } from "../../shuttle/model/workflow.ts";
import { advanceRun, startRun } from "../../shuttle/runs/move_run.ts";
import { readRun } from "../../shuttle/runs/read_run.ts";
import { fileLogBox, TICKET, workflowBox } from "../shuttle/fixtures.ts";

export const SHIP = {
  name: "ship",
  initial: "draft",
  terminal: ["done"],
  states: { draft: { tools: ["read", "write_*"] }, reviewed: { tools: ["read"] }, approved: { tools: ["deploy"] } },
  transitions: [
    { step: "review", from: "draft", to: "reviewed", by: ["reviewer"] },
    { step: "hold", from: "draft", to: "held" },
    { step: "release", from: "held", to: "draft" },
    { step: "approve", from: "reviewed", to: "approved", approval: true },
    { step: "finish", from: "approved", to: "done" },
  ],
};

/** `coder` may use any tool but is bound to the run `r1`, and `coder/sub` is its child. Use with `await using`. */
export const joinBox = (workflow, env) => openBox(workflowBox, workflow, env);

/** The same, with its log in a file and its gate on SQLite. */
export const fileJoinBox = (workflow, env) => openBox(fileLogBox, workflow, env);

async function openBox(logBox, workflow = SHIP, env = {}) {
  const box = await logBox(workflow, TICKET);
  Object.assign(box.env, env);
  const gates = [];
  /** Another gate on the same store, as a new process would open it. */
  const openAgain = async () => gates[gates.push(await openGate({}, { env: (name) => box.env[name] })) - 1];
  const gate = await openAgain();
  await gate.control((ledger) => {
    ensure(ledger, "coder", { idleSecs: "none" });
    setPolicy(ledger, "coder", { tools: ["*"] });
    registerChild(ledger, { parentId: "coder", childId: "coder/sub" });
  });
  await initKey(box.shuttle, "reviewer");
  await startRun(box.shuttle, { workflow: workflow.name, run: "r1", agent: "coder" });
  await bindAgent(gate, box.shuttle, { agentId: "coder", run: "r1" });
  const step = (step, agent = "coder", more = {}) => advanceRun(box.shuttle, { run: "r1", step, agent, ...more });
  const control = (operation, ...args) => gate.control((ledger) => operation(ledger, ...args));
  return {
    ...box,
    ...{ gate, openAgain, step, control },
    /** Gives "allow", or the code and reason of the denial. */
    async ask(tool, { agentId = "coder", through = gate } = {}) {
      const { decision, code, reason } = await through.admit({ agentId, tool });
      return decision === "allow" ? decision : `${code}: ${reason}`;
    },
    /** Asks for the step that needs a person, and approves it without taking it. */
    async approveOnly(more) {
      const { cause } = await step("approve", "coder", more).catch((error) => error);
      await control(settleReview, cause.reviewId, { approved: true });
    },
    async toApproved() {
      await step("review", "reviewer");
      await this.approveOnly();
      return await step("approve");
    },
    /** Appends a well-sealed step behind the gate's back, with a key made on the spot unless one is given. */
    async forge(step, agent, { key, ...fields } = {}) {
      const run = await readRun(box.shuttle, "r1");
      const { from, to } = findEdge(run.workflow, run.state, step);
      const record = { type: "transition", run: "r1", definition: workflow.name, window: run.window, at: run.lastAt };
      Object.assign(record, { step, from, to, agent }, fields);
      key ??= await importSigningKey(privateKeyPem(), "a forger's key");
      await signUpstream(record, key, box.shuttle.settings.namespace);
      await sealRecord(record, key, nextPlace(run)).signed;
      box.append(record);
    },
    /** Cuts off the log's last record, and removes the index that would remember it. */
    cutLast() {
      box.rewrite((lines) => lines.slice(0, -1));
      box.forgetIndex();
    },
    async evidence(kind) {
      return (await Array.fromAsync(recordsOf(gate.reports.evidence()))).filter((record) => record.kind === kind);
    },
    async [Symbol.asyncDispose]() {
      for (const each of gates) await each.close();
      await box[Symbol.asyncDispose]();
    },
  };
}
