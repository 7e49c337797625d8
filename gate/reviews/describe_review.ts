import { isoSecond } from "../../host/clock.ts";
import { visible } from "../../host/output.ts";
import type { PendingReview } from "./pending_reviews.ts";

/** The whole of a call, for a person to rule on. Nothing is cut, and no character can hide or move another. */
export function describeReview(review: PendingReview): string {
  const { id, agent_id, tool, dest, cwd, rule, reason, expires_at } = review;
  const field = (name: string, value: string): string => `  ${name.padEnd(10)} ${value}`;
  const [first = "", ...rest] = review.arguments === null
    ? ["none sent"]
    : JSON.stringify(review.arguments, null, 2).split("\n");
  const lines = [
    `${id}: ${agent_id} asks to call ${tool}`,
    field("rule", `${rule}: ${reason}`),
    field("lapses", isoSecond(expires_at * 1000)),
    ...(dest === null ? [] : [field("dest", JSON.stringify(dest))]),
    ...(cwd === null ? [] : [field("directory", JSON.stringify(cwd))]),
    field("arguments", first),
  ];
  return lines.concat(rest.map((line) => `  ${line}`)).map(visible).join("\n");
}
