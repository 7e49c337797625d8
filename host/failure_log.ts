// Writes failures to stderr, one line of JSON each. No line contains a call's arguments or a secret.
import { asFailure, Failure, isBug } from "./failure.ts";
import { printable, warn } from "./output.ts";

/** Within this time, the same line is written once, and each event has at most {@link MAX_LINES} lines. */
const WINDOW_MS = 10_000;
const MAX_LINES = 10;
const MAX_MESSAGE_CHARS = 500;

type LogEvent = "bug" | "store_failed" | "store_recovered" | "request_failed" | "credential_refused";

/** For each event, the lines written in the current window, and how many have been suppressed since its last line. */
const windows = new Map<LogEvent, { startMs: number; lines: Set<string>; suppressed: number }>();
/** Errors that have been logged already. The same error passes through several layers, and may fail many requests. */
const logged = new WeakSet<Failure>();
let isService = false;
let outage: { sinceMs: number; wasWriting: boolean } | undefined;

/** Logs every failure from now on. Until then only bugs are logged, since a command prints its own failure. */
export function startServiceLog(): void {
  isService = true;
}

/** Logs why a request failed, unless it was an ordinary refusal such as `not_found`. Returns it as a failure. */
export function reportFailure(error: unknown): Failure {
  return logError("request_failed", error);
}

/** As {@link reportFailure}, when the store or the sidecar in front of it did not answer. */
export function reportOutage(error: unknown, { isWriting }: { isWriting: boolean }): Failure {
  const wasWriting = isWriting || !!outage?.wasWriting;
  if (!isBug(error)) outage = { sinceMs: outage?.sinceMs ?? performance.now(), wasWriting };
  return logError("store_failed", error);
}

/**
 * Logs the end of an outage, if there is one. A successful read does not end an outage in which writes failed, as on a
 * full disk.
 */
export function logRecovery({ isWriting }: { isWriting: boolean }): void {
  if (outage === undefined || (outage.wasWriting && !isWriting)) return;
  writeLine("store_recovered", {}, { down_ms: Math.round(performance.now() - outage.sinceMs) });
  outage = undefined;
}

/** Logs that a caller's secret was refused. `route` must be one of the server's own names, never the caller's text. */
export function logRefusedCredential(route: string, message: string): void {
  writeLine("credential_refused", { route, message });
}

/**
 * Returns the failure for a request that arrives after its gate was closed. It is not an outage, so it is never logged.
 */
export function closedFailure(): Failure {
  const failure = new Failure("store_unavailable", "the gate has been closed");
  logged.add(failure);
  return failure;
}

function logError(event: LogEvent, error: unknown): Failure {
  const failure = asFailure(error);
  if (failure.code !== "store_unavailable" || logged.has(failure)) return failure;
  logged.add(failure);
  if (isBug(error)) logBug(error);
  else writeLine(event, { message: failure.message.slice(0, MAX_MESSAGE_CHARS) });
  return failure;
}

/** Logs where a bug was thrown. The runtime's message can quote a value, so it is left out. */
export function logBug(error: Error): void {
  const frames = error.stack?.replace(error.message, "").split("\n").filter((line) => /^\s+at /.test(line));
  writeLine("bug", { error: error.name, stack: frames?.map((line) => line.trim()) });
}

/**
 * Writes one line, unless it is a duplicate or over the limit. Lines with equal `fields` are duplicates, whatever their
 * `details`.
 */
function writeLine(event: LogEvent, fields: object, details?: object): void {
  if (!isService && event !== "bug") return;
  const nowMs = performance.now();
  let window = windows.get(event);
  if (window === undefined || nowMs - window.startMs >= WINDOW_MS) {
    windows.set(event, window = { startMs: nowMs, lines: new Set(), suppressed: window?.suppressed ?? 0 });
  }
  const key = JSON.stringify(fields);
  if (window.lines.has(key) || window.lines.size >= MAX_LINES) return void window.suppressed++;
  window.lines.add(key);
  const suppressed = window.suppressed || undefined;
  window.suppressed = 0;
  warn(printable(JSON.stringify({ time: new Date().toISOString(), event, ...fields, ...details, suppressed })));
}
