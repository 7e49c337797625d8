import type { Gate } from "../../gate/admit/gate.ts";
import { auditGate, gateHead } from "../../gate/evidence/audit_gate.ts";
import { type JournaledCall, journaledCalls } from "../../gate/evidence/journaled_calls.ts";
import { eventsOf, type GateEvent } from "../../gate/model/events.ts";
import { archiveDirOf, type GateSettings, gateSettings, storeName } from "../../gate/store/settings.ts";
import { Failure, unlessMissing } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import { openGate } from "../open_gate.ts";
import { auditSegments } from "./audit_segments.ts";
import { startOfJournal } from "./check_journal.ts";
import { type EvidenceAudit, type EvidenceChecks, walkEvidence } from "./walk_evidence.ts";

/**
 * Audits the gate's segments, evidence and state. `start` is ignored if it is from another store or lies beyond this
 * store's last record. Returns `undefined` if there is no store, and does not create one.
 */
export async function auditEvidence(options: EvidenceChecks & { env: Env }): Promise<EvidenceAudit | undefined> {
  const { anchors, onFinding, keys } = options;
  const settings = gateSettings({}, options.env);
  await using gate = await inspectGate(settings);
  if (gate === undefined) {
    const witness = anchors.length > 0 ? "a checkpoint" : sizeOf(settings.eventsPath) > 0 && settings.eventsPath;
    if (witness) onFinding(`the store ${storeName(settings)} is gone, though ${witness} shows that there was one`);
    return undefined;
  }
  const { storeId: id, seq: records, cid } = await gateHead(gate);
  const at = options.start?.gate;
  const given = at?.id === id && (at.records < records || at.head === cid) ? options.start : undefined;
  const segments = await Array.fromAsync(gate.reports.rows("segment"));
  const place = { storeId: id, archiveDir: archiveDirOf(settings), keys, onFinding };
  const start = await auditSegments(segments, given?.gate.records ?? 0, place) ?? given;
  const found = await walkEvidence({ id, records, gate }, { ...options, start }, (chain) => auditGate(gate, chain));
  const archived = segments.at(-1)?.lastSeq;
  return archived === undefined ? found : { ...found, archived };
}

/** Yields the store's evidence events after record `seq`. */
export async function* evidenceAfter(env: Env, seq: number): AsyncGenerator<GateEvent> {
  await using gate = await inspectGate(gateSettings({}, env));
  if (gate === undefined) return;
  for await (const event of eventsOf(gate.reports.evidence({ afterSeq: seq }))) if (event.seq > seq) yield event;
}

/** Yields the store's decisions with their journal entries, from the first that has an entry through `throughSeq`. */
export async function* storedCalls(
  env: Env,
  range: { afterSeq?: number; throughSeq: number },
): AsyncGenerator<JournaledCall> {
  await using gate = await inspectGate(gateSettings({}, env));
  const afterSeq = gate && await startOfJournal(gate.reports, range.afterSeq);
  if (gate !== undefined && afterSeq !== undefined) yield* journaledCalls(gate.reports, { ...range, afterSeq });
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
