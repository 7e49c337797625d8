import { revokeAction } from "../../gate/controls/grants.ts";
import { print } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { text } from "../flags.ts";
import { agentFlags, control } from "./common.ts";

export default defineCommand({
  brief: "Withdraw the approval of an exact action",
  examples: ["action revoke --agent worker --nonce n1"],
  flags: { ...agentFlags, nonce: text("NONCE", "The action's nonce") },
  async run(values, { name }) {
    await control(values, (ledger) => revokeAction(ledger, values.agent, values.nonce));
    print(`${name} action revoked agent=${values.agent} nonce=${values.nonce}`);
  },
});
