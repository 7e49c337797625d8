// A boundary lets an audit start after a given record. It contains the audit's state at that record, signed by the
// operator. The first line is the signed header; each later line is `["event", RECORD]` or `[MAP, KEY, VALUE]`.
import * as v from "valibot";
import { type EventKind, eventOf, type GateEvent, type PayloadOf } from "../../gate/model/events.ts";
import { unlessMissing } from "../../host/failure.ts";
import type { SigningKey } from "../../seal/ed25519.ts";
import { digest } from "../../seal/sha256.ts";
import { readDocument, signDocument } from "../../seal/signed_document.ts";
import { parentByName } from "./policy_history.ts";

const TYPE = "heddle-boundary";
const HEAD = v.object({ id: v.string(), records: v.number(), head: v.string() });
const HEADER = v.object({ gate: HEAD, migrated: v.number(), workflows: v.optional(HEAD), body_digest: v.string() });

/** The position that an audit reached, and the state needed to resume from there. */
export interface Boundary extends Omit<v.InferOutput<typeof HEADER>, "body_digest"> {
  /** The lines after the header. */
  readonly body: string;
}

/** The maps kept by `StateCheck` and `StopCheck`, by name. A boundary saves and restores them. */
export type CarriedMaps = Readonly<Record<string, Map<string, string>>>;

/**
 * Kinds that a boundary drops. They occur with each call or conversation, so there are too many to keep, and the maps
 * contain what later checks need from them.
 */
const DROPPED_KINDS: ReadonlySet<EventKind> = new Set<EventKind>([
  ...["tool_attempt", "purpose_exceeded", "call_outcome", "spend", "move_deny"] as const,
  ...["supervisor_renew", "kill", "state", "prune", "archive"] as const,
  ...["credential_issue", "credential_revoke", "supervisor_credential_issue", "supervisor_credential_revoke"] as const,
]);

/** Returns whether a boundary keeps an event for later audits. A new kind is kept unless it is listed above. */
export function isLasting({ kind, payload }: GateEvent): boolean {
  if (kind === "lease") return (payload.parent_id ?? undefined) !== parentByName(payload.agent_id);
  if (kind !== "decision") return !DROPPED_KINDS.has(kind);
  // A visit to a state can continue past the boundary, and its earlier calls still count against its limit.
  if (payload.runs?.some(({ counted }) => counted)) return true;
  return usesApproval(payload);
}

/** Formats an event as a line of a boundary's body. */
export function eventLine(event: GateEvent): string {
  return `${JSON.stringify(["event", { ...event, payload: { ...event.payload, rows: undefined } }])}\n`;
}

/** Formats maps as lines of a boundary's body. */
export function mapLines(maps: CarriedMaps): string {
  return Object.entries(maps).flatMap(([name, map]) =>
    Array.from(map, (entry) => `${JSON.stringify([name, ...entry])}\n`)
  )
    .join("");
}

/** Fills the maps from a boundary, and yields its events in order. */
export function* loadBoundary({ body }: Boundary, maps: CarriedMaps): Generator<GateEvent> {
  for (const map of Object.values(maps)) map.clear();
  for (const [line] of body.matchAll(/[^\n]+/g)) {
    const [name, key, value] = JSON.parse(line);
    const event = name === "event" ? eventOf(key) : undefined;
    if (event !== undefined) yield event;
    else maps[name]?.set(key, value);
  }
}

/** Signs a boundary, and returns the text of its file. */
export async function signBoundary({ body, ...place }: Boundary, key: SigningKey): Promise<string> {
  return `${JSON.stringify(await signDocument(TYPE, { ...place, body_digest: digest(body) }, key))}\n${body}`;
}

/**
 * Reads a boundary signed by one of `keys`, or by any key if `keys` is undefined. Returns a description of the problem
 * if the file is missing or invalid.
 */
export async function readBoundary(path: string, keys: readonly string[] | undefined): Promise<Boundary | string> {
  // A copy may have CRLF line endings, trailing spaces or blank lines.
  const text = unlessMissing(() => Deno.readTextFileSync(path))
    ?.split("\n").map((line) => line.trim()).filter(Boolean).join("\n");
  if (text === undefined) return "is missing";
  const [first = ""] = text.split("\n", 1);
  const [header, body] = [await readDocument(TYPE, HEADER, first), `${text}\n`.slice(first.length + 1)];
  if (header?.body_digest !== digest(body)) return "was cut or edited";
  if (keys?.includes(header.key) === false) return "is not signed by the operator";
  return { gate: header.gate, migrated: header.migrated, workflows: header.workflows, body };
}

/** Drops the events that only the checks of some runs need. `starts` are the hashes of those runs' first records. */
export function withoutRuns(boundary: Boundary, starts: ReadonlySet<string>): Boundary {
  if (starts.size === 0) return boundary;
  const isNeeded = ({ kind, payload }: GateEvent): boolean => {
    if (kind === "run_head" || kind === "run_cancel") return !starts.has(payload.start);
    return kind !== "decision" || usesApproval(payload) ||
      (payload.runs ?? []).some(({ counted }) => counted && !starts.has(counted.start));
  };
  const body = boundary.body.replace(/^\["event",(.*)\]\n/gm, (line, json) => isNeeded(JSON.parse(json)) ? line : "");
  return { ...boundary, body };
}

function usesApproval({ outcome, review_id, approved_by }: PayloadOf<"decision">): boolean {
  return outcome === "allow" && (review_id ?? approved_by) !== undefined;
}
