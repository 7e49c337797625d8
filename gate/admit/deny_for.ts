import { DENY_CODES } from "../../host/failure.ts";
import { reportFailure } from "../../host/failure_log.ts";
import { type Denial, deny, FAILURE_RULE } from "../model/verdict.ts";

/** Turns anything thrown into a denial, and logs it. */
export function denyFor(error: unknown): Denial {
  const { code, message } = reportFailure(error);
  return deny(DENY_CODES.find((known) => known === code) ?? "store_unavailable", FAILURE_RULE, message);
}
