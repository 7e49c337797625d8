import { actionSubject, approveAction } from "../../gate/controls/grants.ts";
import { MAX_ENVELOPE_BYTES, parseEnvelope } from "../../gate/model/exact_action.ts";
import { print } from "../../host/output.ts";
import { readInput } from "../../host/read_input.ts";
import { defineCommand } from "../command.ts";
import { text } from "../flags.ts";
import { signAs } from "./approver.ts";
import { signerFlags } from "./approver_flags.ts";
import { gateFlags, openGateFor } from "./common.ts";

export default defineCommand({
  brief: "Approve one exact action, and allow its tool for exact actions only",
  examples: ["action approve --file refund.json --fingerprint sha256:f835..."],
  flags: {
    file: text("FILE", "The action's envelope"),
    fingerprint: text("DIGEST", "The fingerprint that `action inspect` showed"),
    ...signerFlags,
    ...gateFlags,
  },
  async run(values, { name }) {
    const { file, fingerprint } = values;
    const envelope = parseEnvelope(readInput(file, MAX_ENVELOPE_BYTES));
    await using gate = await openGateFor(values);
    const [verified] = await signAs(gate, values.as, [actionSubject(envelope, fingerprint)]);
    await gate.control((ledger) => approveAction(ledger, envelope, fingerprint, verified));
    const { agent_id, tool, nonce } = envelope;
    print(`${name} action approved agent=${agent_id} tool=${tool} nonce=${nonce} fingerprint=${fingerprint}`);
  },
});
