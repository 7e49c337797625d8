import { auditGate, gateHead } from "../gate/evidence/audit_gate.ts";
import type { Gate } from "../gate/gate.ts";
import { type GateSettings, gateSettings, storeName } from "../gate/settings.ts";
import { Failure, unlessMissing } from "../host/failure.ts";
import type { Env } from "../host/paths.ts";
import type { ChainHead } from "../seal/checkpoint.ts";
import type { ShowProgress } from "../shuttle/log/log.ts";
import { openGate } from "./open_gate.ts";

/** The sound part of the gate's evidence. Its `id` is the store's. */
export interface EvidenceAudit extends ChainHead {
  /** Records that came from DeadBolt, which are vouched for only as they stood then. */
  migrated: number;
  /** The furthest anchor that it passes through, in records. */
  anchored: number;
}

/** Audits the gate's evidence against saved heads. Where there is no store it makes none, and gives `undefined`. */
export async function auditEvidence(
  options: { env: Env; anchors: readonly ChainHead[]; progress?: ShowProgress; onFinding(finding: string): void },
): Promise<EvidenceAudit | undefined> {
  const { anchors, onFinding } = options;
  const settings = gateSettings({}, options.env);
  await using gate = await inspectGate(settings);
  if (gate === undefined) {
    const witness = anchors.length > 0 ? "a checkpoint" : sizeOf(settings.eventsPath) > 0 && settings.eventsPath;
    if (witness) onFinding(`the store ${storeName(settings)} is gone, though ${witness} shows that there was one`);
    return undefined;
  }
  const { storeId: id, seq: total } = await gateHead(gate);
  const own = anchors.filter((anchor) => anchor.id === id);
  if (own.length < anchors.length) onFinding(`a checkpoint is of another store than this one, ${id}`);
  using bar = options.progress?.("checking evidence", total);
  const { head, migrated, finding } = await auditGate(gate, {
    anchors: own.map(({ records, head }) => ({ seq: records, cid: head })),
    visit: ({ seq }) => bar?.update(seq),
  });
  if (finding !== undefined) onFinding(`record ${finding.seq} ${finding.problem}`);
  const anchored = own.reduce((most, { records }) => records <= head.seq ? Math.max(most, records) : most, 0);
  return { id, records: head.seq, head: head.cid, migrated, anchored };
}

async function inspectGate(settings: GateSettings): Promise<Gate | undefined> {
  if (settings.storeUrl === undefined && sizeOf(settings.dbPath) === 0) return undefined;
  try {
    return await openGate(settings, { inspect: true });
  } catch (error) {
    if (error instanceof Failure && error.code === "not_found") return undefined;
    throw error;
  }
}

function sizeOf(path: string): number {
  return unlessMissing(() => Deno.statSync(path))?.size ?? 0;
}
