import { isoSecond } from "../../host/clock.ts";
import { escapeUnit, printable } from "../../host/output.ts";
import type { PendingReview } from "./pending_reviews.ts";

/** What prints as nothing or as a plain space, beyond the characters that steer a terminal. */
const UNSEEN = /[\p{Default_Ignorable_Code_Point}\u2800]|[^\P{Zs} ]/gu;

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

function visible(line: string): string {
  return printable(line).replace(UNSEEN, (found) => found.split("").map(escapeUnit).join(""));
}
