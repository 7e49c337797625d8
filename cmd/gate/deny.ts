import { settleReview } from "../../gate/controls/reviews.ts";
import { print } from "../../host/output.ts";
import { optional, text } from "../flags.ts";
import { verb } from "../verb.ts";
import { control, gateFlags } from "./common.ts";

export default verb({
  brief: "Refuse a call that waits for a person, or take back an approval that is still unused",
  examples: ["deny r-3f9a01c2b7de --reason 'Refund the card, not the account'"],
  flags: { reason: optional(text("TEXT", "Told to the caller, and kept in evidence")), ...gateFlags },
  args: { id: text("ID", "The review, as `pending` lists it") },
  async run(values, { name }) {
    const { id, reason } = values;
    const review = await control(values, (ledger) => settleReview(ledger, id, { approved: false, reason }));
    print(`${name} denied ${id} agent=${review.agentId} tool=${review.tool}`);
  },
});
