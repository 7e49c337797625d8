// Evidence in the shapes that DeadBolt exports. `withRule` adds the rule behind a denial, which those lack.
import type { JsonObject } from "../../seal/json.ts";
import type { Gate } from "../admit/gate.ts";
import { type EvidenceRecord, timeOf } from "../model/record.ts";
import { AgentFilter, selectRecords } from "./agent_filter.ts";

const OPTIONAL_FIELDS = ["offline_tools", "hard_deadline_at", "supervision_root", "expires_at", "renewed"];

/** The records about an agent, and with `children` its descendants, in order. An unknown agent may have some. */
export function recordsAbout(
  gate: Gate,
  agentId: string,
  options: { children: boolean },
): AsyncGenerator<EvidenceRecord> {
  return selectRecords(gate.reports, new AgentFilter(gate, agentId, options));
}

/** A record as one line of JSON. */
export function exportJson(record: EvidenceRecord, { withRule = false } = {}): string {
  const row = fixedFields(record);
  for (const field of OPTIONAL_FIELDS) row[field] = record.payload[field] ?? undefined;
  row.ts = timeOf(record);
  if (withRule) Object.assign(row, ruleOf(record));
  return JSON.stringify(row);
}

/** A record as one line of `key=value`. */
export function exportText(record: EvidenceRecord, { withRule = false } = {}): string {
  const row: JsonObject = { ...fixedFields(record), premises: record.premises.join(",") || null, ts: timeOf(record) };
  for (const field of OPTIONAL_FIELDS) row[field] = record.payload[field];
  if (withRule) Object.assign(row, ruleOf(record));
  return Object.entries(row)
    .map(([key, value]) => `${key}=${Array.isArray(value) ? JSON.stringify(value) : value ?? "-"}`).join(" ");
}

function fixedFields({ class: epistemic, kind, cid, payload_sha256, premises, payload }: EvidenceRecord): JsonObject {
  const { agent_id = null, tool = null, outcome: decision = null, code = null } = payload;
  return { class: epistemic, kind, cid, payload_sha256, premises, agent_id, tool, decision, code };
}

/** The rule of a record that is a denial. */
export function ruleOf({ kind, payload: { rule } }: EvidenceRecord): JsonObject {
  return rule !== undefined && (kind === "decision" || kind === "move_deny") ? { rule } : {};
}
