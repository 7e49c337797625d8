// Everything that the gate stores, except evidence. Each row is validated as it is read, so a damaged row can never
// allow a call.
import * as v from "valibot";
import { Failure } from "../../host/failure.ts";
import { EFFECTS } from "./effect.ts";

/** The expiry of a lease that has no idle time. */
export const NEVER: number = Number.MAX_SAFE_INTEGER;

const text = v.string();
const texts = v.array(text);
const time = v.pipe(v.number(), v.safeInteger());
const money = v.pipe(text, v.regex(/^(0|[1-9]\d*)$/));
/** Set once a call has been refused for this row's expiry, so that a clock set back does not revive it. */
const lapsed = v.optional(v.literal(true));

/** An approver's key: see `Signer`. */
const signer = v.object({ approver: text, key: text, at: time });

/** The one row about the store itself. Its id is {@link GATE_ROW}. */
const gate = v.object({
  id: text,
  storeId: text,
  halted: v.boolean(),
  /** Once true, an anonymous socket gives no operator rights. */
  credentialIssued: v.boolean(),
  /** Whether any agent has ever kept a journal, so that there may be entries to expire. */
  hasJournal: v.optional(v.literal(true)),
});

const lease = v.object({
  id: text,
  parentId: v.optional(text),
  swarmTaskId: v.optional(text),
  /** For a coding agent's conversation, the root of the project that it began in. */
  project: v.optional(text),
  state: v.picklist(["active", "paused", "killed"]),
  updatedAt: time,
  expiresAt: time,
  /** `process` means the default of whichever process renews the lease. It is for leases migrated from DeadBolt. */
  idleSecs: v.union([time, v.picklist(["none", "process"])]),
  deadlineAt: v.optional(time),
  /** Set once an admission has seen the lease end, so that a clock set back does not revive it. */
  lapsed: v.optional(v.picklist(["lease_expired", "deadline_exceeded"])),
  /** The root whose supervisor alone renews this lease. Without one, each admission does. */
  supervisionRoot: v.optional(text),
  /** How many descendants have been registered under it, if it is a supervised root. */
  descendantCount: v.optional(time),
  tools: v.optional(texts),
  /** Used in place of `tools` while that is unset, except for MCP calls. */
  defaultTools: v.optional(texts),
  dest: v.optional(texts),
  offlineTools: v.optional(texts),
  irreversible: v.optional(texts),
  /** By pattern of tools, the paths in their definitions that may change without being accepted. */
  pinIgnore: v.optional(v.record(text, texts)),
  /** How long its calls and its descendants' stay in the journal, and the names of further fields to mask. */
  journal: v.optional(v.object({ keepSecs: time, mask: v.optional(texts) })),
  /** The id of its `rules` row. */
  rulesId: v.optional(text),
  /** The id of its `binding` row. */
  bindingId: v.optional(text),
  /** The ids of its `workflow` rows. */
  workflowIds: v.optional(texts),
  clips: v.array(v.object({ tool: text, cid: v.optional(text) })),
  /** Tools that only an exact action may use. */
  exactTools: texts,
  /** Tools that have a one-shot approval. */
  approvals: texts,
  /** Who signed those approvals. */
  approvalSigners: v.optional(v.array(v.object({ ...signer.entries, tool: text }))),
  spendCap: v.optional(money),
  spent: money,
  /** What it and all its descendants have spent, kept here so that no admission has to add it up. */
  subtreeSpent: money,
});

/** An agent's rules. The id is their digest, so a row never changes and its compiled form can be cached. */
const rules = v.object({
  id: text,
  rules: v.array(v.object({
    id: text,
    tools: v.optional(texts),
    effects: v.optional(v.array(v.picklist(EFFECTS))),
    programs: v.optional(v.array(v.object({
      run: text,
      with: v.optional(text),
      unless: v.optional(text),
      effect: v.picklist(EFFECTS),
      does: text,
      safer: v.optional(text),
    }))),
    reason: v.optional(text),
    require: v.optional(text),
    deny: v.optional(text),
    review: v.optional(text),
    by: v.optional(texts),
    quorum: v.optional(time),
    deadlineSecs: v.optional(time),
    delegate: v.optional(v.boolean()),
    cost: v.optional(text),
    limit: v.optional(v.object({ calls: time, perSecs: time })),
  })),
});

/** The one row about the policy file that was last applied. Its id is {@link POLICY_ROW}. */
const policy = v.object({
  id: text,
  digest: text,
  appliedAt: time,
  agentIds: texts,
  /** The agents whose idle time the file set, which goes back to the default when the file stops doing so. */
  idleAgentIds: texts,
  notify: v.optional(texts),
  /** Once this is set, even to nobody, no approval counts without a signature. */
  approvers: v.optional(v.array(signer)),
});

/**
 * How many answers a person has signed, so that none can be replayed. The id is their name. The row is kept even when
 * their keys are removed.
 */
const approver = v.object({ id: text, lastSeq: time });

/** The calls counted against one lease's `limit` rule: pairs of a time in ms and a count, oldest first. */
const rate = v.object({
  id: text,
  calls: v.array(v.tuple([time, time])),
  /** Calls counted before the clock was set back, with their original times. */
  displaced: v.optional(v.array(v.tuple([time, time]))),
});

/** An approved exact action. */
const grant = v.object({
  id: text,
  tool: text,
  fingerprint: text,
  expiresAt: time,
  signers: v.optional(v.array(signer)),
  usedAt: v.optional(time),
  revokedAt: v.optional(time),
  lapsed,
});

const credential = v.object({
  id: text,
  agentId: text,
  scope: v.picklist(["admission", "supervisor", "lineage", "monitor"]),
  secretHash: text,
  expiresAt: time,
  revokedAt: v.optional(time),
  lapsed,
});

/** One call that waits for a person, or that a person has answered. It is deleted once used or lapsed. */
const review = v.object({
  id: text,
  agentId: text,
  tool: text,
  dest: v.optional(text),
  cwd: v.optional(text),
  rule: text,
  reason: text,
  /** The ids of the `rules` rows that the call was checked against. */
  rulesIds: texts,
  salt: text,
  callDigest: text,
  /** The size of the text that the caller controls: arguments, destinations, directory and effects. */
  heldChars: time,
  /** The seq of its `review_open` record, which orders the queue. */
  openedSeq: time,
  createdAt: time,
  expiresAt: time,
  state: v.picklist(["pending", "approved", "denied"]),
  /** The reason given by the person who denied it. */
  answer: v.optional(text),
  /** Each destination. `dest` joins them with commas. */
  dests: v.optional(texts),
  /** Who must approve it, beyond any one approver. */
  needs: v.optional(v.array(v.object({ by: v.optional(texts), quorum: time }))),
  /** The names of whoever asked for a step, who cannot approve it. */
  askers: v.optional(texts),
  /** Set when the review is of a workflow step. */
  move: v.optional(v.object({ run: text, step: text })),
  /** Each person's latest answer. `by` is the approver, or the actor if it is unsigned. */
  answers: v.optional(v.array(v.object({
    by: text,
    signer: v.optional(signer),
    approved: v.boolean(),
    reason: v.optional(text),
    forSecs: v.optional(time),
  }))),
  /** Set if an approval may cover repeats: the digest of the effects that each repeat must have. */
  repeats: v.optional(text),
  /** Why an approval may not cover repeats. */
  once: v.optional(text),
  /** Set while an approval covers repeats: the digest of the policy that it was given under. */
  lastsUnder: v.optional(text),
});

/** The arguments of a pending review, as JSON text, under the review's id. */
const reviewArguments = v.object({
  id: text,
  json: text,
  /** The arguments that an approval ignores, such as a description. */
  incidental: v.optional(texts),
  /** What the call would do, in sentences. */
  effects: v.optional(texts),
});

/** The reviews under one root that were pending when the last of them opened. The id is the root's. */
const reviewQueue = v.object({ id: text, reviewIds: texts });

/** An admitted call whose outcome has not been reported. */
const call = v.object({ id: text, agentId: text, tool: text, admittedAt: time });

/** An MCP server that has listed its tools to an agent. `isComplete` once a last page has been seen. */
const pinnedServer = v.object({
  id: text,
  agentId: text,
  isComplete: v.boolean(),
  /** The id of the server that this one appears to replace. This one starts with that server's pins. */
  replaces: v.optional(text),
  toolCount: time,
  chars: time,
});

/** The digests of other definitions that have been listed and mean the same. */
const variants = v.optional(texts);

/**
 * One tool of such a server: the definition that may be used, and one that is withheld until it is accepted. After a
 * restore, `json` may be absent until the server lists the tool again.
 */
const pin = v.object({
  id: text,
  agentId: text,
  server: text,
  tool: text,
  accepted: v.optional(v.object({ digest: text, json: v.optional(text), variants })),
  offered: v.optional(v.object({ id: text, digest: text, json: v.optional(text), variants })),
});

/** A key with `retiredAtSeq` counts only for records before that place in the log. */
const signers = v.array(v.object({ agent: text, key: text, retiredAtSeq: v.optional(time) }));

/**
 * Identifies a workflow log by its id and location. Rows written before logs had ids lack `log`. A shared log has no
 * location.
 */
const logPlace = { log: v.optional(text), host: text, logDir: text };

/** An agent's binding to a workflow run. The id is its digest, so a row never changes. */
const binding = v.object({
  id: text,
  agentId: text,
  run: text,
  /** The hash of the run's first record. */
  start: text,
  ...logPlace,
  /** How many records the run had when it was bound. Their signers were checked then. */
  records: time,
  /** The only keys that count for its later restricted steps. */
  signers,
});

/**
 * Tools that an agent may use only through a run of one version of a workflow. The id is its digest, so a row never
 * changes.
 */
const workflow = v.object({
  id: text,
  name: text,
  tools: texts,
  /** The CEL expression that returns the id of a call's run. */
  runFrom: text,
  /** The digest of the definition that a run must follow. */
  definition: text,
  /** The id of the gate's store that a run must have been started under. */
  storeId: text,
  ...logPlace,
  /** The only keys that count for a run's restricted steps. */
  signers,
});

/** The latest position of a run that the gate has seen. The id is the hash of the run's first record. */
const run = v.object({
  id: text,
  records: time,
  head: text,
  /** The evidence id of each move that a person approved, by the move's digest. */
  admitted: v.record(text, text),
  /** The approvers who signed each of those moves. */
  approvedBy: v.optional(v.record(text, texts)),
  /** Set when it was cancelled while it failed verification, so that no known head includes the cancel. */
  cancelled: v.optional(v.boolean()),
  /** The calls allowed under each per-visit limit. `visit` is the position of the step that began the visit. */
  calls: v.optional(v.array(v.object({ state: text, visit: time, rule: text, count: time }))),
});

/** Records that were moved to an archive file. The id is `firstSeq`, padded so that ids sort in order. */
const segment = v.object({
  id: text,
  firstSeq: time,
  lastSeq: time,
  /** The cid of the last record. */
  head: text,
  /** The latest time of any of its records. */
  lastTs: time,
  /** The name of its files, without their extensions. */
  name: text,
  /** Absent for the store's own archive directory, which moves with the store. */
  dir: v.optional(text),
  fileDigest: text,
  manifestDigest: text,
  /** Set once the operator has allowed its files to be removed. */
  detached: v.optional(v.literal(true)),
});

const SCHEMAS = {
  approver,
  segment,
  binding,
  workflow,
  run,
  gate,
  pinnedServer,
  pin,
  lease,
  rules,
  policy,
  rate,
  grant,
  credential,
  review,
  reviewArguments,
  reviewQueue,
  call,
};

/** A kind of row. */
export type Kind = keyof typeof SCHEMAS;
type Rows = { [K in Kind]: Readonly<v.InferOutput<typeof SCHEMAS[K]>> };
/** A row of one kind. Rows are never changed in place: a change is a new row under the same id. */
export type Row<K extends Kind = Kind> = Rows[K];
/** An agent's state and policy. */
export type Lease = Row<"lease">;
/** A call or step that needs a person's answer. */
export type Review = Row<"review">;

/** A part of the evidence that has been archived. */
export type Segment = Row<"segment">;

/** Every kind of row. */
// Object.keys forgets the keys' type.
export const KINDS = Object.keys(SCHEMAS) as Kind[];

/** The id of the `gate` row. */
export const GATE_ROW = "gate";

/** The id of the `policy` row. */
export const POLICY_ROW = "policy";

const OWNER_FIELDS: Partial<Record<Kind, string>> = {
  lease: "parentId",
  review: "agentId",
  pinnedServer: "agentId",
  pin: "agentId",
  credential: "secretHash",
};

/** Returns a row's owner: the secondary key that it is indexed by, such as a lease's parent. */
export function ownerOf(kind: Kind, row: Row): string | undefined {
  const field = OWNER_FIELDS[kind];
  return field === undefined ? undefined : Reflect.get(row, field);
}

/** The `gate` row of a new store. */
export function newGateRow(): Row<"gate"> {
  return { id: GATE_ROW, storeId: crypto.randomUUID(), halted: false, credentialIssued: false };
}

/**
 * Reads a row from its stored JSON.
 * @throws {Failure} `store_unavailable` when it is damaged.
 */
export function parseRow<K extends Kind>(kind: K, id: string, json: string): Row<K> {
  try {
    // The compiler cannot follow `kind` from the schema to the row.
    const row = v.parse(SCHEMAS[kind], JSON.parse(json)) as Row<K>;
    if (row.id === id) return row;
  } catch {
    // Reported below, without the parser's message, which could quote arguments.
  }
  throw new Failure("store_unavailable", `the stored ${kind} '${id}' is damaged; restore the store from a backup`);
}

/** Returns a row as it would be read back from the store, or undefined if it would fail validation. */
export function asStored(kind: Kind, row: Row): Row | undefined {
  const result = v.safeParse(SCHEMAS[kind], row);
  return result.success ? result.output : undefined;
}

/** The id of the row for an agent's grant. */
export function grantId(agentId: string, nonce: string): string {
  return `${agentId} ${nonce}`;
}
