import { describeReview } from "../../gate/reviews/describe_review.ts";
import { reviewsAt } from "../../gate/reviews/desk.ts";
import { listedReview } from "../../gate/reviews/pending_reviews.ts";
import { hint, print, printJsonArray } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { jsonFlag, optional, text, toggle } from "../flags.ts";
import { openDesk } from "./approver.ts";
import { deskFlags } from "./approver_flags.ts";

export default defineCommand({
  brief: "List the calls that wait for a person, with their arguments",
  examples: ["pending", "pending --agent coder --json"],
  flags: {
    agent: optional(text("ID", "Only the calls of this agent and its descendants")),
    all: toggle("Also list the approvals and denials that are still in force"),
    json: jsonFlag,
    ...deskFlags,
  },
  async run(values, { prefix }) {
    const { agent, json } = values;
    await using opened = await openDesk(values);
    const reviews = reviewsAt(opened.desk, { agent, answered: values.all });
    if (json) {
      return await printJsonArray(async function* () {
        for await (const review of reviews) yield listedReview(review);
      }());
    }
    let count = 0;
    let signer = "";
    for await (const review of reviews) {
      print(`${count++ > 0 ? "\n" : ""}${describeReview(review)}`);
      if (review.needed.length > 0) signer = ` --as ${values.as ?? "NAME"}`;
    }
    if (count === 0) print("no call is waiting for a person");
    else hint(`Answer with \`${prefix} approve ID${signer}\`, \`${prefix} deny ID\` or \`${prefix} review${signer}\`.`);
  },
});
