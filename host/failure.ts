/** Every reason for which the gate denies a call. */
export const DENY_CODES = [
  "killed",
  "paused",
  "purpose_exceeded",
  "lease_expired",
  "deadline_exceeded",
  "store_unavailable",
  "no_lease",
  "policy_required",
  "spend_cap",
  "rate_limited",
  "needs_human",
  "unauthorized",
  "forbidden",
  "bad_request",
] as const;

/** Every code that a {@link Failure} can have, apart from those of a drill. */
export const FAILURE_CODES = [
  ...DENY_CODES,
  // The gate
  ...[
    "bind_refused",
    "child_inactive",
    "fingerprint_mismatch",
    "mcp_spawn",
    "rule_error",
    "token_required",
    "export_refused:credential_file",
  ] as const,
  // Workflows
  ...["bad_definition", "conflict", "gate_required", "illegal_step", "log_corrupt", "log_unwritable"] as const,
  ...["not_permitted", "sd_failed"] as const,
  // The graph
  ...["export_refused", "incomplete", "refused", "window_frozen", "window_not_ready"] as const,
  // Anywhere
  ...["audit_failed", "bad_key", "drill_failed", "failed", "newer_format", "no_key", "no_runtime"] as const,
  ...["not_found", "too_large"] as const,
] as const;

/** A stable token that programs can branch on. A failed drill adds the name of its check. */
export type FailureCode = typeof FAILURE_CODES[number] | `drill_failed:${string}`;

/** An expected refusal or fault. The message says what happened, to what, and what to do. */
export class Failure extends Error {
  override name = "Failure";
  readonly code: FailureCode;

  constructor(code: FailureCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** Returns the message of anything thrown, with no stack trace. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether something thrown shows a mistake in this program, as opposed to a refusal or a fault outside it. */
export function isBug(error: unknown): error is Error {
  return [TypeError, RangeError, ReferenceError, SyntaxError].some((type) => error instanceof type);
}

/** Converts anything thrown to a {@link Failure}. A bug's own message is left out, since it can quote an argument. */
export function asFailure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  const message = isBug(error) ? `internal error (${error.name}); this is a bug in Heddle` : messageOf(error);
  return new Failure("store_unavailable", message, { cause: error });
}

/** Runs `read`, and returns `undefined` if the file that it needs does not exist. */
export function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    throw error;
  }
}
