// Converts DeadBolt's tables to our rows. An unreadable row stops the migration, so that it can never allow a call.
import type { DatabaseSync } from "node:sqlite";
import * as v from "valibot";
import { blankLease, MAX_LINEAGE } from "../../model/lease.ts";
import { add, toMoney } from "../../model/money.ts";
import { grantId, type Lease, type Row } from "../../model/rows.ts";
import { isToken } from "../../model/token.ts";

const orAbsent = <S extends v.GenericSchema>(schema: S) =>
  v.pipe(v.nullish(schema), v.transform((x) => x ?? undefined));
const json = <S extends v.GenericSchema>(schema: S) => v.pipe(v.string(), v.parseJson(), schema);
const text = v.string();
const time = v.pipe(v.number(), v.safeInteger());
const money = v.pipe(v.number(), v.minValue(0), v.finite(), v.transform(toMoney));
// Drop items that are not tokens. They matched nothing in DeadBolt, but one with a `*` would be a wildcard here.
const list = json(v.pipe(v.array(text), v.transform((items) => items.filter(isToken))));

const LEASE = v.object({
  agent_id: text,
  parent_id: orAbsent(text),
  state: v.picklist(["active", "paused", "killed"]),
  expires_at: time,
  clips: list,
  clip_cids: json(v.custom<Record<string, unknown>>((value) => typeof value === "object" && value !== null)),
  swarm_task_id: orAbsent(text),
  updated_at: time,
  tools_allow: orAbsent(list),
  dest_allow: orAbsent(list),
  offline_tools: orAbsent(list),
  hard_deadline_at: orAbsent(time),
  supervision_root: orAbsent(text),
  spend_cap_usd: orAbsent(money),
  spend_usd: v.optional(money, 0),
  irreversible: orAbsent(list),
  approvals: v.optional(list, "[]"),
});
const REQUIREMENT = v.object({ agent_id: text, tool: text });
const GRANT = v.object({
  ...{ agent_id: text, nonce: text, tool: text, fingerprint: text, expires_at: time },
  ...{ consumed_at: orAbsent(time), revoked_at: orAbsent(time) },
});
const CREDENTIAL = v.object({
  ...{ credential_id: text, agent_id: text, token_hash: text, expires_at: time, revoked_at: orAbsent(time) },
  scope: v.optional(v.picklist(["admission", "supervisor"]), "admission"),
});
const EVENT = v.object({
  ...{ seq: time, cid: text, payload_sha256: text, class: text, kind: text, ts: time },
  payload: json(v.looseObject({ agent_id: v.optional(text) })),
  premises: json(v.array(text)),
});

/** A row of DeadBolt's `events` table. */
export type DeadboltEvent = v.InferOutput<typeof EVENT>;

/** The names of a database's tables. */
export function tablesOf(db: DatabaseSync): Set<string> {
  return new Set(
    db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").all().map(({ name }) => String(name)),
  );
}

/** DeadBolt's evidence, in order. */
export function readDeadboltEvents(db: DatabaseSync): Iterable<DeadboltEvent> {
  return read(db, "events", EVENT);
}

/** Reads DeadBolt's leases. One with no tools list may still use any tool, except through MCP. */
export function readLeases(db: DatabaseSync): Map<string, Lease> {
  const exact = Map.groupBy(read(db, "exact_action_requirements", REQUIREMENT), (row) => row.agent_id);
  const leases = new Map<string, Lease>();
  for (const row of read(db, "leases", LEASE)) {
    const cidOf = (tool: string): string | undefined =>
      v.is(text, row.clip_cids[tool]) ? String(row.clip_cids[tool]) : undefined;
    leases.set(row.agent_id, {
      ...blankLease(row.agent_id, row.updated_at),
      parentId: row.parent_id,
      swarmTaskId: row.swarm_task_id,
      state: row.state,
      expiresAt: row.expires_at,
      deadlineAt: row.hard_deadline_at,
      supervisionRoot: row.supervision_root,
      tools: row.tools_allow,
      defaultTools: ["*"],
      dest: row.dest_allow,
      offlineTools: row.offline_tools,
      irreversible: row.irreversible,
      clips: row.clips.map((tool) => ({ tool, cid: cidOf(tool) })),
      exactTools: exact.get(row.agent_id)?.map(({ tool }) => tool) ?? [],
      approvals: row.approvals,
      spendCap: row.spend_cap_usd,
      spent: row.spend_usd,
    });
  }
  for (const { id, spent } of [...leases.values()]) {
    for (let lease = leases.get(id), depth = 0; lease !== undefined && depth < MAX_LINEAGE; depth++) {
      leases.set(lease.id, { ...lease, subtreeSpent: add(lease.subtreeSpent, spent) });
      lease = lease.parentId === undefined ? undefined : leases.get(lease.parentId);
    }
  }
  return leases;
}

/** Reads DeadBolt's grants, including the used and revoked ones, since a nonce may be used only once. */
export function readGrants(db: DatabaseSync): Row<"grant">[] {
  return Array.from(read(db, "action_grants", GRANT), (row) => ({
    ...{ id: grantId(row.agent_id, row.nonce), tool: row.tool, fingerprint: row.fingerprint },
    ...{ expiresAt: row.expires_at, usedAt: row.consumed_at, revokedAt: row.revoked_at },
  }));
}

/** DeadBolt's credentials, whose secrets go on working. */
export function readCredentials(db: DatabaseSync): Row<"credential">[] {
  return Array.from(read(db, "admission_credentials", CREDENTIAL), (row) => ({
    ...{ id: row.credential_id, agentId: row.agent_id, scope: row.scope, secretHash: row.token_hash },
    ...{ expiresAt: row.expires_at, revokedAt: row.revoked_at },
  }));
}

function* read<S extends v.GenericSchema>(db: DatabaseSync, table: string, schema: S): Generator<v.InferOutput<S>> {
  if (!tablesOf(db).has(table)) return;
  for (const row of db.prepare(`SELECT rowid AS row_id, * FROM ${table} ORDER BY rowid`).iterate()) {
    const result = v.safeParse(schema, row);
    if (result.success) yield result.output;
    else throw new Error(`row ${row.row_id} of its table ${table} has a damaged '${v.getDotPath(result.issues[0])}'`);
  }
}
