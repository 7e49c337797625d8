// Evidence in the shapes that DeadBolt exports.
import type { JsonObject } from "../../seal/json.ts";
import type { Gate } from "../admit/gate.ts";
import { type EvidenceRecord, recordsOf, timeOf } from "../model/record.ts";
import { requireToken } from "../model/token.ts";
import { subtreeOf } from "../store/lineage.ts";

const OPTIONAL_FIELDS = ["offline_tools", "hard_deadline_at", "supervision_root", "expires_at", "renewed"];

/** The records about an agent, and with `children` its descendants, in order. An unknown agent may have some. */
export async function* recordsAbout(
  gate: Gate,
  agentId: string,
  options: { children: boolean },
): AsyncGenerator<EvidenceRecord> {
  requireToken("agent id", agentId);
  const agentIds = await gate.read((ledger) => {
    const lease = options.children ? ledger.get("lease", agentId) : undefined;
    return lease === undefined ? [agentId] : subtreeOf(ledger, lease).map(({ id }) => id);
  });
  yield* recordsOf(gate.reports.evidence({ agentIds }));
}

/** A record as one line of JSON. */
export function exportJson(record: EvidenceRecord): string {
  const row = fixedFields(record);
  for (const field of OPTIONAL_FIELDS) row[field] = record.payload[field] ?? undefined;
  row.ts = timeOf(record);
  return JSON.stringify(row);
}

/** A record as one line of `key=value`. */
export function exportText(record: EvidenceRecord): string {
  const row: JsonObject = { ...fixedFields(record), premises: record.premises.join(",") || null, ts: timeOf(record) };
  for (const field of OPTIONAL_FIELDS) row[field] = record.payload[field];
  return Object.entries(row)
    .map(([key, value]) => `${key}=${Array.isArray(value) ? JSON.stringify(value) : value ?? "-"}`).join(" ");
}

function fixedFields({ class: epistemic, kind, cid, payload_sha256, premises, payload }: EvidenceRecord): JsonObject {
  const { agent_id = null, tool = null, outcome: decision = null, code = null } = payload;
  return { class: epistemic, kind, cid, payload_sha256, premises, agent_id, tool, decision, code };
}
