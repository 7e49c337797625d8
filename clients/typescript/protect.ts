import { isToken } from "./action.ts";
import { type Channel, failed, type Grant, type JsonObject, type Outcome } from "./call.ts";
import { copyArguments } from "./copy_arguments.ts";
import { Denied } from "./denied.ts";
import { outcomeOfFailure, requireFunction, withdraw } from "./dispatch.ts";
import { sidecar } from "./sidecar.ts";

/** Whose calls a protected function makes, and what the gate is told about them. */
export interface Protection {
  readonly agentId: string;
  /** The host that a call connects to, or a synchronous function that finds it in a copy of the arguments. */
  readonly destination?: string | ((args: JsonObject) => unknown);
  /** Makes each call an exact action under this grant, or under the one that a synchronous function finds. */
  readonly actionGrant?: Grant | ((args: JsonObject) => Grant);
  /** How long to wait when a call needs a person. */
  readonly waitSecs?: number;
  /** The directory that relative paths in the arguments start from. */
  readonly cwd?: string;
  /** The embedded gate, in place of the sidecar. */
  readonly gate?: Channel;
}

/** One call of a protected function. */
export interface Invocation {
  readonly tool: string;
  readonly args: unknown;
  readonly signal?: AbortSignal;
}

/** Wraps a function so that each call is admitted first. The gate sees its first parameter; a denial is a `Denied`. */
export function protect<Parameters extends [args?: object, ...rest: unknown[]], Result>(
  body: (...parameters: Parameters) => Result,
  protection: Protection & { readonly tool: string },
): (...parameters: Parameters) => Promise<Awaited<Result>> {
  requireFunction(body);
  // A generator's body would run long after its admission.
  if (isGenerator(body)) throw new TypeError("a generator cannot be protected; protect what it calls");
  const { tool } = protection;
  checkProtection(protection, tool);
  return function (this: unknown, ...parameters: Parameters): Promise<Awaited<Result>> {
    return runProtected(protection, { tool, args: parameters[0] ?? {} }, () => body.apply(this, parameters));
  };
}

/**
 * Validates the settings when a function is wrapped, since an invalid one would deny every call.
 * @throws {TypeError} naming the setting.
 */
export function checkProtection({ agentId, destination }: Protection, tool: string): void {
  requireToken("the agent id", agentId);
  requireToken("the tool's name", tool);
  if (destination !== undefined && typeof destination !== "function") requireToken("the destination", destination);
}

/** Admits one call, runs it, and reports how it ended. */
export async function runProtected<Result>(
  protection: Protection,
  invocation: Invocation,
  body: () => Result,
): Promise<Awaited<Result>> {
  const report = await admitOrThrow(protection, invocation);
  let outcome: Outcome = "ok";
  try {
    return await body();
  } catch (error) {
    outcome = outcomeOfFailure(invocation.signal);
    throw error;
  } finally {
    await report(outcome);
  }
}

/**
 * Admits one call, and returns the function that reports its outcome.
 * @throws {Denied} when it must not run.
 */
export async function admitOrThrow(
  protection: Protection,
  { tool, args, signal }: Invocation,
): Promise<(outcome: Outcome) => Promise<void>> {
  const { agentId, destination, actionGrant, waitSecs, cwd, gate = sidecar } = protection;
  const snapshot = (): JsonObject => copyArguments(args, { exact: actionGrant !== undefined });
  const judged = snapshot();
  const dest = destination === undefined ? undefined : requireToken("the destination", resolve(destination, snapshot));
  const grant = actionGrant === undefined ? undefined : requireGrant(resolve(actionGrant, snapshot));
  const decision = await gate.admitCall(agentId, tool, { arguments: judged, dest, grant, cwd, waitSecs, signal });
  if (signal?.aborted) await withdraw(gate, decision, signal);
  if (decision.decision !== "allow") throw new Denied(decision);
  // The body gets the caller's own object, which other code could have changed while the call was waiting.
  if (!isUnchanged(judged, snapshot)) {
    await gate.reportOutcome(decision.call_id, "cancelled");
    throw new Denied(failed("bad_request", "the arguments changed while the call was being admitted"));
  }
  return (outcome) => gate.reportOutcome(decision.call_id, outcome);
}

/** Returns whether a function is a `function*` or an `async function*`. */
export function isGenerator(body: unknown): boolean {
  return Object.prototype.toString.call(body).endsWith("GeneratorFunction]");
}

function isUnchanged(judged: JsonObject, snapshot: () => JsonObject): boolean {
  try {
    return JSON.stringify(snapshot()) === JSON.stringify(judged);
  } catch {
    return false;
  }
}

function resolve(setting: unknown, snapshot: () => JsonObject): unknown {
  const value = typeof setting === "function" ? setting(snapshot()) : setting;
  if (!(value instanceof Promise)) return value;
  value.catch(() => {});
  throw new TypeError("a destination or a grant must be found synchronously");
}

function requireToken(what: string, text: unknown): string {
  if (isToken(text)) return text;
  throw new TypeError(`${what} must be 1 to 128 of A-Z a-z 0-9 _ . : / -`);
}

function requireGrant(grant: unknown): Grant {
  const { nonce, expires_at, ...rest } = Object(grant);
  if (isToken(nonce) && Number.isSafeInteger(expires_at) && Object.keys(rest).length === 0) {
    return { nonce, expires_at };
  }
  throw new TypeError("a grant must be exactly { nonce, expires_at }, as in the approved action");
}
