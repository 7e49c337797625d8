// Puts an evidence record, or a step of a run, into words.
import { type EventKind, type GateEvent, governingRuns, runsNamedBy } from "../../gate/model/events.ts";
import type { JournalEntry } from "../../gate/model/journal.ts";
import { type Payload, timeOf } from "../../gate/model/record.ts";
import { formatDuration } from "../../host/clock.ts";
import { localSecond } from "../../host/local_time.ts";
import { isObject, type Json, type JsonObject } from "../../seal/json.ts";
import type { RunRecord } from "../../shuttle/model/record.ts";
import { parseTimeMs } from "../../shuttle/model/times.ts";
import type { Kind, TimelineEvent } from "./event.ts";
import { argumentsInWords, wordsOf } from "./words.ts";

/** Each record's kind on the timeline and its action, or `null` for one that only a verifier reads. */
export const WORDS: Record<Exclude<EventKind, "decision">, readonly [Kind, string] | null> = {
  tool_attempt: null,
  run_head: null,
  state: null,
  purpose_exceeded: ["inferred", "went past its purpose"],
  move_deny: ["deny", "denied"],
  call_outcome: ["outcome", "finished"],
  spend: ["outcome", "spent"],
  approve: ["approval", "approved one call of"],
  action_requirement: ["approval", "exact actions set for"],
  action_approve: ["approval", "approved an exact action"],
  action_consume: ["approval", "used an exact action"],
  action_revoke: ["approval", "revoked an exact action"],
  review_open: ["approval", "asked"],
  review_approve: ["approval", "approved"],
  review_deny: ["approval", "refused"],
  review_lapse: ["approval", "lapsed"],
  move_admit: ["approval", "cleared"],
  lease: ["control", "created"],
  supervisor_renew: ["control", "renewed"],
  policy: ["control", "policy set"],
  policy_apply: ["control", "policy file applied"],
  pause: ["control", "paused"],
  resume: ["control", "resumed"],
  clip: ["control", "clipped"],
  kill: ["control", "killed"],
  halt: ["control", "halted"],
  unhalt: ["control", "halt lifted"],
  credential_issue: ["control", "credential issued"],
  credential_revoke: ["control", "credential revoked"],
  supervisor_credential_issue: ["control", "supervisor's credential issued"],
  supervisor_credential_revoke: ["control", "supervisor's credential revoked"],
  pin_set: ["control", "pinned"],
  pin_withhold: ["control", "withheld"],
  pin_accept: ["approval", "accepted"],
  bind: ["control", "bound"],
  unbind: ["control", "unbound"],
  run_cancel: ["control", "damaged run cancelled"],
  journal_forget: ["control", "journal erased"],
  archive: ["control", "evidence archived"],
  archive_detach: ["control", "archive detached"],
  prune: ["control", "ended rows removed"],
  acknowledge: ["control", "finding acknowledged"],
  migration: ["control", "migrated from DeadBolt"],
  restore: ["control", "restored from a backup"],
};

/** Fields that only a verifier reads. They are neither shown nor searched. */
export const OPAQUE =
  /^(ts|prev|rows|seal|signature|signed|signers|start|head|run_heads|fingerprint|salt|key|finding|.*_digests?)$/;
/** Fields that are shown in some other way, or say nothing to a person. */
const UNLISTED =
  /^(agent_id|actor|tool|step|state|code|result|records|position|log|host|log_dir|approved_by|call_id|verb|needs|through_seq|swarm_n|revoked_n)$/;
const OUTCOMES: Record<string, string> = { error: "failed", cancelled: "cancelled" };

/**
 * Converts a record to a timeline event, or returns `undefined` if it is not shown. `entry` is a decision's journal
 * entry, or "altered" if that does not match its digest.
 */
export function describeRecord(event: GateEvent, entry?: JournalEntry | "altered"): TimelineEvent | undefined {
  const payload: Payload = event.payload;
  const words = event.kind === "decision" ? callInWords(event, entry) : recordInWords(event);
  const tool = typeof payload.tool === "string" ? payload.tool : undefined;
  const { kind: type, seq } = event;
  return words &&
    {
      type,
      seq,
      ts: timeOf(event),
      agent_id: payload.agent_id,
      tool,
      ...words,
      runs: runsNamedBy(payload),
      record: payload,
    };
}

type Words = Pick<TimelineEvent, "kind" | "action" | "subject" | "notes" | "journal" | "call">;

function callInWords({ payload }: GateEvent<"decision">, found: JournalEntry | "altered" | undefined): Words {
  const { outcome, code, rule, reason, review_id, review_state, cost_usd, dest, delegated } = payload;
  const { salt, ...call } = typeof found === "object" ? found : { salt: undefined };
  const { args, effects }: Partial<JournalEntry> = call;
  // Most rules deny with this code, so it adds nothing once the rule is named.
  const why = reason ?? (rule !== undefined && code === "purpose_exceeded" ? undefined : code);
  const isHeld = outcome === "deny" && code === "needs_human" && review_id !== undefined && !review_state;
  const journal = found === "altered" ? found : salt !== undefined ? "kept" : payload.journal ? "erased" : undefined;
  const notes = [
    dest && `to ${dest}`,
    outcome === "deny" && [rule && `rule ${rule}`, why].filter(Boolean).join(": "),
    delegated && `rule ${rule}: left to the ${delegated === "host" ? "host's prompt" : "proxy's review"}`,
    effects?.[0] && `effects: ${effects.join(", ")}`,
    cost_usd && `${cost_usd} USD`,
    ...governingRuns(payload).map(({ run, state }) => `run ${run} in ${state}`),
    approversOf(payload),
    review_id && `review ${review_id}`,
    journal === "erased" && "arguments erased",
    journal === "altered" && "ITS JOURNAL ENTRY WAS ALTERED",
  ];
  const action = delegated ? "delegated" : outcome === "allow" ? "allowed" : isHeld ? "held" : "denied";
  const subject = args === undefined ? "" : argumentsInWords(args);
  return {
    kind: outcome,
    action,
    subject,
    notes: present(notes),
    journal,
    call: salt === undefined ? undefined : call,
  };
}

function recordInWords(event: Exclude<GateEvent, GateEvent<"decision">>): Words | undefined {
  const [kind, usual] = WORDS[event.kind] ?? [];
  if (kind === undefined || usual === undefined) return undefined;
  const payload: Payload = event.payload;
  const { actor, step, state, verb } = payload;
  const isPartial = event.kind === "review_approve" && state === "pending";
  const isCreatedKilled = event.kind === "lease" && state === "killed";
  const action = event.kind === "call_outcome" ? OUTCOMES[event.payload.result] ?? usual : usual;
  const isByOperator = (kind === "control" || kind === "approval") &&
    !/^(review_(open|lapse)|move_admit|action_consume)$/.test(event.kind);
  const notes = [
    isByOperator && actor && `by ${String(actor).replace(/^approver:/, "")}${payload.signed ? " (signed)" : ""}`,
    approversOf(payload),
    isPartial && "more approvals are needed",
    isCreatedKilled && "killed, since its parent has ended",
    ...Object.entries(payload).map(([name, value]) => fieldInWords(event.kind, name, value)),
  ];
  return { kind, action, subject: step ? `step ${step}` : verb ? String(verb) : "", notes: present(notes) };
}

function fieldInWords(kind: EventKind, name: string, value: Json | undefined): string | undefined {
  if (OPAQUE.test(name) || UNLISTED.test(name) || value === null || value === "-" || value === "[]") return undefined;
  if (name === "expires_at" && kind.startsWith("review_")) return undefined;
  const label = name.replace(/_(id|at|ts|secs)$/, "").replaceAll("_", " ");
  if (typeof value === "number" && /_(at|ts)$|^before$/.test(name)) return `${label} ${localSecond(value)}`;
  if (typeof value === "number" && name.endsWith("_secs")) return `${label} ${formatDuration(value)}`;
  if (name === "journal" && isObject(value)) return `journal ${formatDuration(Number(value.keep_secs))}`;
  if (!["rules", "workflows", "approvers"].includes(name)) return `${label} ${wordsOf(value)}`;
  // These lists are too long for a line, and two of them are stored as JSON text.
  const items: JsonObject[] = typeof value === "string" ? JSON.parse(value) : value;
  return `${label} ${wordsOf([...new Set(items.map((item) => item.id ?? item.approver ?? item.name ?? null))])}`;
}

/** Converts a run's record to a timeline event. */
export function describeStep(record: RunRecord): TimelineEvent {
  const { type, run, agent, at, data, evidence, seal } = record;
  const [action, subject] = record.type === "transition"
    ? ["step", `${record.step}: ${record.from} → ${record.to}`]
    : record.type === "start"
    ? ["started", `${record.definition} in ${record.state}`]
    : ["cancelled", record.reason];
  const notes = [
    `run ${run}`,
    data !== undefined && wordsOf(data),
    evidence !== undefined && `because ${wordsOf(evidence)}`,
    seal === undefined && "unsealed",
  ];
  const ts = Math.floor((parseTimeMs(at) ?? 0) / 1000);
  return {
    kind: "step",
    type,
    ts,
    agent_id: agent ?? undefined,
    action,
    subject,
    notes: present(notes),
    runs: [run],
    record,
  };
}

function approversOf({ approved_by }: Payload): string | undefined {
  return approved_by === undefined ? undefined : `approved by ${wordsOf(approved_by)}`;
}

function present(notes: readonly (Json | undefined)[]): string[] {
  return notes.filter((note) => typeof note === "string" && note !== "").map(String);
}
