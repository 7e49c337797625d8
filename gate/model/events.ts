// Every kind of evidence record, with the schema of its payload. Writers are checked by the compiler, and readers get a
// union to switch over. Stored records never change, so a field that is added to a kind must be optional.
import * as v from "valibot";
import { isObject, type JsonObject } from "../../seal/json.ts";
import { type EvidenceBlock, type EvidenceRecord, type Payload, recordsOf } from "./record.ts";

const text = v.string();
const texts = v.array(text);
const number = v.number();
const maybeText = v.optional(text);
const idleSecs = v.optional(v.union([number, v.picklist(["none", "process"])]));

/** Changes to rows that grant authority: see authority.ts. */
const rowNotes = v.array(v.strictTuple([text, v.nullable(text), v.nullable(text)]));

/**
 * The fields that the ledger adds to every payload; `rows` only if any changed. Records migrated from DeadBolt lack
 * them.
 */
const STAMP = { actor: maybeText, prev: maybeText, ts: v.optional(number), rows: v.optional(rowNotes) };

/** The payload of a record about the whole store. */
function storeEvent<const E extends v.ObjectEntries>(entries: E) {
  return v.object({ ...STAMP, agent_id: v.optional(v.undefined()), ...entries });
}

/** The payload of a record about one agent. */
function agentEvent<const E extends v.ObjectEntries>(entries: E) {
  return v.object({ ...STAMP, agent_id: text, ...entries });
}

const signature = v.object({ approver: text, key: text, seq: number, signature: text });
/** Set on an answer that an approver signed. The statement can be rebuilt from it and the record's other fields. */
const SIGNED = { signed: v.optional(signature) };
/** Set when an approval is used: the approvers whose signatures counted. */
const APPROVED_BY = { approved_by: v.optional(texts) };

/** An approver's signature, as evidence stores it. */
export type Signature = v.InferOutput<typeof signature>;

const RUN_PLACE = { run: text, start: text, log: maybeText, host: text, log_dir: text };
const runUse = v.object({
  run: text,
  state: text,
  /** The digest of the state's rules. */
  rules: maybeText,
  /** The per-visit limits that an allowed call was counted against, with the run's start hash and the visit. */
  counted: v.optional(v.object({ start: text, visit: number, rules: texts })),
});
const toolEvent = agentEvent({ tool: text });
const credentialIssue = agentEvent({ credential_id: text, expires_at: number, scope: maybeText });
const credentialRevoke = agentEvent({ credential_id: text, scope: maybeText });
const pinEvent = agentEvent({ server: text, tool: text, definition_digest: text });
const reviewEvent = agentEvent({
  review_id: text,
  tool: text,
  rule: text,
  reason: maybeText,
  call_digest: text,
  policy_digest: maybeText,
  rules_digests: texts,
  expires_at: number,
  /** Set, with `step`, on the review of a workflow step. */
  run: maybeText,
  step: maybeText,
  needs: v.optional(v.array(v.object({ by: v.optional(texts), quorum: number }))),
});
const answerEvent = agentEvent({
  ...reviewEvent.entries,
  ...SIGNED,
  /** The review's state after this answer. It stays `pending` until enough people have signed. */
  state: v.optional(v.picklist(["pending", "approved", "denied"])),
  for_secs: v.optional(number),
});

const PAYLOADS = {
  // Calls
  tool_attempt: toolEvent,
  purpose_exceeded: agentEvent({ tool: text, breaker: text }),
  decision: agentEvent({
    tool: text,
    outcome: v.picklist(["allow", "deny"]),
    code: text,
    dest: maybeText,
    rule: maybeText,
    reason: maybeText,
    review_id: maybeText,
    /** Set when a person denied the call's review. If there is a `review_id` without this, the review was pending. */
    review_state: v.optional(v.literal("denied")),
    ...APPROVED_BY,
    /** Set when `rule` required a review and asking was delegated: who must ask. Nobody has approved the call yet. */
    delegated: v.optional(v.picklist(["host", "proxy"])),
    call_id: maybeText,
    /** The new id of an earlier call that had the same key and no outcome yet. */
    displaced_to: maybeText,
    cost_usd: maybeText,
    /** The rate limits that an allowed call was counted against. A restore counts it again from these. */
    limits: v.optional(v.array(v.object({ id: text, per_secs: number }))),
    /** The digest of the call's journal entry, which is salted. */
    journal: maybeText,
    run_heads: v.optional(texts),
    /** The details of each run in `run_heads`, in the same order. */
    runs: v.optional(v.array(runUse)),
  }),
  call_outcome: agentEvent({ call_id: text, tool: text, result: text }),
  spend: agentEvent({ usd: text, budget_paused: v.optional(texts) }),

  // Leases and policy
  lease: agentEvent({
    state: text,
    supervision_root: v.nullish(text),
    idle_secs: idleSecs,
    default_tools: v.optional(texts),
    expires_at: v.nullish(number),
    hard_deadline_at: v.nullish(number),
    parent_id: v.nullish(text),
    swarm_task_id: v.nullish(text),
  }),
  supervisor_renew: agentEvent({ expires_at: number, renewed: texts }),
  policy: agentEvent({
    state: text,
    tools: v.nullish(texts),
    dest: v.nullish(texts),
    offline_tools: v.nullish(texts),
    /** As canonical JSON. */
    pin_ignore: v.nullish(text),
    irreversible: v.nullish(texts),
    spend_cap: v.nullish(text),
    idle_secs: idleSecs,
    journal: v.nullish(v.object({ keep_secs: number, mask: v.optional(texts) })),
    rules_digest: v.nullish(text),
    /** The rules as canonical JSON. */
    rules: maybeText,
    /** The pinned workflows as canonical JSON. */
    workflows: maybeText,
  }),
  policy_apply: storeEvent({
    policy_digest: text,
    agents: texts,
    approvers: v.optional(v.array(v.object({ approver: text, key: text }))),
  }),

  // Stopping
  pause: agentEvent({ state: text }),
  resume: agentEvent({ state: text }),
  clip: toolEvent,
  /** The counts are absent when there were too many descendants to read under the lock. */
  kill: agentEvent({ revoked_n: v.optional(number), swarm_n: v.optional(number) }),
  halt: storeEvent({}),
  unhalt: storeEvent({}),

  // Credentials
  credential_issue: credentialIssue,
  credential_revoke: credentialRevoke,
  supervisor_credential_issue: credentialIssue,
  supervisor_credential_revoke: credentialRevoke,

  // Approvals
  approve: agentEvent({ tool: text, ...SIGNED }),
  action_requirement: agentEvent({ tool: text, required: v.boolean() }),
  action_approve: agentEvent({ tool: text, nonce: text, fingerprint: text, expires_at: number, ...SIGNED }),
  action_consume: agentEvent({ tool: text, nonce: text, fingerprint: text }),
  action_revoke: agentEvent({ nonce: text }),
  review_open: reviewEvent,
  review_approve: answerEvent,
  review_deny: answerEvent,
  review_lapse: reviewEvent,

  // MCP tool definitions
  pin_set: pinEvent,
  pin_withhold: pinEvent,
  pin_accept: agentEvent({ ...pinEvent.entries, ...SIGNED }),

  // Workflow runs
  bind: agentEvent({ ...RUN_PLACE, records: number, signers: v.array(v.object({ agent: text, key: text })) }),
  unbind: agentEvent({ run: text }),
  run_head: storeEvent({ ...RUN_PLACE, records: number, head: text, state: text }),
  run_cancel: storeEvent(RUN_PLACE),
  move_admit: agentEvent({
    run: text,
    start: text,
    step: text,
    position: number,
    move_digest: text,
    review_id: text,
    ...APPROVED_BY,
    /** The salt of the review, with which an audit ties the signatures to the step in the log. */
    salt: maybeText,
  }),
  move_deny: agentEvent({ verb: text, run: maybeText, code: text, rule: text }),

  // The store itself
  journal_forget: storeEvent({
    entries: number,
    agent: maybeText,
    before: v.optional(number),
    call: v.optional(number),
    /** The last record whose journal entry may have been erased. */
    through_seq: number,
  }),
  migration: storeEvent({ migrated_digest: text, store_id: text }),
  /** `backup_seq` is the last record of the backup, whose policy is in force again. */
  restore: storeEvent({ replayed: number, backup_seq: v.optional(number) }),
  /** Carries changes to rows that no other record carries. */
  state: storeEvent({}),
  archive: storeEvent({
    ...{ first_seq: number, last_seq: number, head: text, last_ts: number },
    ...{ name: text, dir: maybeText, file_digest: text, manifest_digest: text },
  }),
  archive_detach: storeEvent({ first_seqs: v.array(number), through_seq: number }),
  /** Rows that had ended were deleted. */
  prune: storeEvent({ removed_n: number }),
  acknowledge: storeEvent({ finding: text, problem: text, reason: text, key: text, signature: text }),
};

/** A kind of evidence record. */
export type EventKind = keyof typeof PAYLOADS;

/** The payload of one kind of record. */
export type PayloadOf<K extends EventKind> = v.InferOutput<typeof PAYLOADS[K]>;

/** A record whose payload fits its kind. */
export type GateEvent<K extends EventKind = EventKind> = {
  [Kind in K]: Omit<EvidenceRecord, "kind" | "payload"> & { readonly kind: Kind; readonly payload: PayloadOf<Kind> };
}[K];

const SCHEMAS = new Map<string, v.GenericSchema>(Object.entries(PAYLOADS));

/** Returns a record as an event, or nothing if its kind is unknown or its payload does not fit that kind. */
export function eventOf(record: EvidenceRecord): GateEvent | undefined {
  const schema = SCHEMAS.get(record.kind);
  // The compiler cannot follow `kind` from the schema to the payload.
  return schema !== undefined && v.is(schema, record.payload) ? record as GateEvent : undefined;
}

/** The events in some blocks, in order. It skips a record that is not one, which an audit reports. */
export function eventsOf(blocks: AsyncIterable<EvidenceBlock>): AsyncGenerator<GateEvent> {
  return eventsIn(recordsOf(blocks));
}

/** The same, for records that have been parsed already. */
export async function* eventsIn(records: AsyncIterable<EvidenceRecord>): AsyncGenerator<GateEvent> {
  for await (const record of records) {
    const event = eventOf(record);
    if (event !== undefined) yield event;
  }
}

/** Returns the ids of the runs that a record names. */
export function runsNamedBy(payload: Payload): string[] {
  return [payload, ...governingRuns(payload)].flatMap(({ run }) => typeof run === "string" ? run : []);
}

export function governingRuns({ runs }: Payload): JsonObject[] {
  return Array.isArray(runs) ? runs.filter(isObject) : [];
}
