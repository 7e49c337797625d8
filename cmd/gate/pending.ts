import { describeReview } from "../../gate/reviews/describe_review.ts";
import { pendingReviews } from "../../gate/reviews/pending_reviews.ts";
import { hint, print, printJsonArray } from "../../host/output.ts";
import { jsonFlag, optional, text } from "../flags.ts";
import { verb } from "../verb.ts";
import { gateFlags, openGateFor } from "./common.ts";

export default verb({
  brief: "List the calls that wait for a person, with their arguments",
  examples: ["pending", "pending --agent coder --json"],
  flags: { agent: optional(text("ID", "Only this agent's calls")), json: jsonFlag, ...gateFlags },
  async run(values, { prefix }) {
    const { agent, json } = values;
    await using gate = await openGateFor(values);
    if (json) return await printJsonArray(pendingReviews(gate, agent));
    let count = 0;
    for await (const review of pendingReviews(gate, agent)) {
      print(`${count++ > 0 ? "\n" : ""}${describeReview(review)}`);
    }
    if (count === 0) print("no call is waiting for a person");
    else hint(`Answer with \`${prefix} approve ID\`, \`${prefix} deny ID\` or \`${prefix} review\`.`);
  },
});
