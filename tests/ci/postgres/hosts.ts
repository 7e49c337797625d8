// Hosts that share a store, each with a home and keys of its own.
import { bindAgent } from "../../../app/join/bind_agent.ts";
import { openGate } from "../../../app/open_gate.ts";
import { ensure } from "../../../gate/controls/leases.ts";
import { setPolicy } from "../../../gate/controls/set_policy.ts";
import { defineWorkflow } from "../../../shuttle/definition/define_workflow.ts";
import { workflowBox } from "../../shuttle/fixtures.ts";

/** A sandbox on a store, with these workflows defined. */
export async function hostOn(storeUrl, ...definitions) {
  const box = await workflowBox();
  box.shuttle[Symbol.dispose]();
  box.env.HEDDLE_STORE = storeUrl;
  box.shuttle = box.open();
  for (const value of definitions) await defineWorkflow(box.shuttle, { value });
  return box;
}

/** Makes an agent that may use any tool, and with `run` binds it. */
export async function addBound(box, agentId, run) {
  await using gate = await openGate({}, { env: (name) => box.env[name] });
  await gate.control((ledger) => {
    ensure(ledger, agentId, { idleSecs: "none" });
    setPolicy(ledger, agentId, { tools: ["*"] });
  });
  if (run !== undefined) await bindAgent(gate, box.open(), { agentId, run });
}

/** Gives "allow", or the reason of the denial, from a gate on a host. */
export async function askOn(box, agentId, tool) {
  await using gate = await openGate({}, { env: (name) => box.env[name] });
  const { decision, reason } = await gate.admit({ agentId, tool });
  return reason ?? decision;
}
