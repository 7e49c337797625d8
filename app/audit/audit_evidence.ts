import type { Gate } from "../../gate/admit/gate.ts";
import type { ChainAudit, ChainOptions } from "../../gate/evidence/audit_chain.ts";
import { auditGate, gateHead } from "../../gate/evidence/audit_gate.ts";
import { eventsOf, type GateEvent } from "../../gate/model/events.ts";
import { type GateSettings, gateSettings, storeName } from "../../gate/store/settings.ts";
import { Failure, unlessMissing } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import type { ChainHead } from "../../seal/checkpoint.ts";
import type { ShowProgress } from "../../shuttle/log/log.ts";
import { openGate } from "../open_gate.ts";

/** The sound part of the gate's evidence. Its `id` is the store's. */
export interface EvidenceAudit extends ChainHead {
  /** Records that came from DeadBolt, which are vouched for only as they stood then. */
  migrated: number;
  /** The furthest anchor that it passes through, in records. */
  anchored: number;
}

/** What evidence is held against, and who hears of it. */
export interface EvidenceChecks {
  anchors: readonly ChainHead[];
  progress?: ShowProgress;
  onFinding(finding: string): void;
  /** Sees each event that is sound. */
  visit?(event: GateEvent): void | Promise<void>;
  /** Runs once they have all been seen, while the store is still open. */
  after?(evidence: { storeId: string; seq: number; gate?: Gate }): Promise<void>;
}

/** Audits the gate's evidence against saved heads. Where there is no store it makes none, and gives `undefined`. */
export async function auditEvidence(options: EvidenceChecks & { env: Env }): Promise<EvidenceAudit | undefined> {
  const { anchors, onFinding } = options;
  const settings = gateSettings({}, options.env);
  await using gate = await inspectGate(settings);
  if (gate === undefined) {
    const witness = anchors.length > 0 ? "a checkpoint" : sizeOf(settings.eventsPath) > 0 && settings.eventsPath;
    if (witness) onFinding(`the store ${storeName(settings)} is gone, though ${witness} shows that there was one`);
    return undefined;
  }
  const { storeId: id, seq: records } = await gateHead(gate);
  return await evidenceAudit({ id, records, gate }, options, (chain) => auditGate(gate, chain));
}

/** Puts the checks to one store's chain, which `walk` reads from wherever it is. */
export async function evidenceAudit(
  { id, records: total, gate }: Omit<ChainHead, "head"> & { gate?: Gate },
  checks: EvidenceChecks,
  walk: (chain: Omit<ChainOptions, "storeId">) => Promise<ChainAudit>,
): Promise<EvidenceAudit> {
  const { anchors, onFinding } = checks;
  const own = anchors.filter((anchor) => anchor.id === id);
  if (own.length < anchors.length) onFinding(`a checkpoint is of another store than this one, ${id}`);
  using bar = checks.progress?.("checking evidence", total);
  const { head, migrated, finding } = await walk({
    anchors: own.map(({ records, head }) => ({ seq: records, cid: head })),
    visit(record, _line, event): void | Promise<void> {
      bar?.update(record.seq);
      return event && checks.visit?.(event);
    },
  });
  if (finding !== undefined) onFinding(`record ${finding.seq} ${finding.problem}`);
  else await checks.after?.({ storeId: id, seq: head.seq, gate });
  const anchored = own.reduce((most, { records }) => records <= head.seq ? Math.max(most, records) : most, 0);
  return { id, records: head.seq, head: head.cid, migrated, anchored };
}

/** The records that a store has gained after one. */
export async function* evidenceAfter(env: Env, seq: number): AsyncGenerator<GateEvent> {
  await using gate = await inspectGate(gateSettings({}, env));
  if (gate === undefined) return;
  for await (const event of eventsOf(gate.reports.evidence({ afterSeq: seq }))) if (event.seq > seq) yield event;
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
