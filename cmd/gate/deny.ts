import { defineCommand } from "../command.ts";
import { optional, text } from "../flags.ts";
import { answerReviews } from "./approver.ts";
import { deskFlags } from "./approver_flags.ts";

export default defineCommand({
  brief: "Refuse calls that wait for a person, or revoke approvals that are still in force",
  examples: ["deny r-3f9a01c2b7de --reason 'Refund the card, not the account'", "deny r-3f9a01c2b7de --as ann"],
  flags: { reason: optional(text("TEXT", "Shown to the caller, and kept in evidence")), ...deskFlags },
  rest: text("ID", "The reviews, as `pending` lists them"),
  run: (values, { name, rest: ids }) =>
    answerReviews(values, { ids, answer: { approved: false, reason: values.reason }, name }),
});
