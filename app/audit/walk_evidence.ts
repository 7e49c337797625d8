// Walks a store's chain once, from its start or from a boundary, and checks its state and its stops on the way.
import type { Gate } from "../../gate/admit/gate.ts";
import { anchorIdentity, type ChainAudit, type ChainOptions } from "../../gate/evidence/audit_chain.ts";
import { StateCheck } from "../../gate/evidence/audit_state.ts";
import { StopCheck } from "../../gate/evidence/audit_stops.ts";
import type { GateEvent } from "../../gate/model/events.ts";
import type { Head } from "../../gate/model/record.ts";
import type { ChainHead } from "../../seal/checkpoint.ts";
import type { ShowProgress } from "../../shuttle/log/run_log.ts";
import { type Boundary, eventLine, isLasting, loadBoundary, mapLines } from "./boundary.ts";

/** Describes the part of the gate's evidence that is valid. Its `id` is the store's. */
export interface EvidenceAudit extends ChainHead {
  /** How many records came from DeadBolt. Only changes made to them after the migration can be detected. */
  migrated: number;
  /** The record number of the latest checkpoint that matches the chain. */
  anchored: number;
  /** Set if the audit started at a signed boundary: the last record that it did not read. */
  boundary?: number;
  /** How many records are in archive segments, if any are. */
  archived?: number;
}

/** What the evidence is checked against, and the callbacks that receive its events and findings. */
export interface EvidenceChecks {
  anchors: readonly ChainHead[];
  /** The operator's keys, if the auditor has given them. */
  keys?: readonly string[];
  progress?: ShowProgress;
  /** Called with each problem. If it returns `true`, the audit continues past a break in the chain. */
  onFinding(finding: string, identity?: string): unknown;
  /** Called with each valid event. */
  visit?(event: GateEvent): void | Promise<void>;
  /** Runs after the last event, while the store is still open. */
  after?(evidence: { storeId: string; seq: number; gate?: Gate }): Promise<void>;
  /** Where to start, if not at the first record. */
  start?: Boundary;
  /** Asks for a boundary after this record, or after the last. A record before `start` yields `start` itself. */
  boundaryAt?: number | "end";
  /** The most stored rows of each kind to compare with the evidence. */
  maxRows?: number;
  onBoundary?(boundary: Boundary): void;
}

/** Returns a callback that lets a walk continue past the findings for which `onFinding` returns `true`. */
export function excuseBy(onFinding: EvidenceChecks["onFinding"]): ChainOptions["excuse"] {
  return ({ seq, problem }, identity) => onFinding(`record ${seq} ${problem}`, identity) === true;
}

/**
 * Runs the checks on one store's chain, which `walk` reads from a store or a bundle. With `gate`, the store's rows are
 * checked too.
 */
export async function walkEvidence(
  { id, records: total, gate }: Omit<ChainHead, "head"> & { gate?: Gate },
  checks: EvidenceChecks,
  walk: (chain: Omit<ChainOptions, "storeId">) => Promise<ChainAudit>,
): Promise<EvidenceAudit> {
  const { anchors, onFinding, start, boundaryAt } = checks;
  const own = anchors.filter((anchor) => anchor.id === id);
  if (own.length < anchors.length) onFinding(`a checkpoint is of another store than this one, ${id}`);
  const [state, stops] = [new StateCheck(id, onFinding, start !== undefined), new StopCheck()];
  const maps = {
    expected: state.expected,
    ended: state.ended,
    parents: stops.parents,
    stops: stops.stops,
    passed: stops.passed,
  };
  const from = start && { seq: start.gate.records, cid: start.gate.head };
  let migrated = start?.migrated ?? 0;
  let lasting = boundaryAt === undefined || (boundaryAt === 0 && start === undefined) ? undefined : "";
  const see = (event: GateEvent): void | Promise<void> => {
    if (lasting !== undefined && isLasting(event)) lasting += eventLine(event);
    return checks.visit?.(event);
  };
  const keepBoundary = ({ seq, cid }: Head): void => {
    if (lasting === undefined) return;
    checks.onBoundary?.({ gate: { id, records: seq, head: cid }, migrated, body: lasting + mapLines(maps) });
    lasting = undefined;
  };
  if (start !== undefined) { for (const event of loadBoundary(start, maps)) await see(event); }
  if (from !== undefined && typeof boundaryAt === "number" && boundaryAt <= from.seq) keepBoundary(from);

  using bar = checks.progress?.("checking evidence", total);
  const lost = new Set<string>();
  let isReported = false;
  const { head, finding } = await walk({
    from,
    anchors: own.map(({ records, head }) => ({ seq: records, cid: head })),
    excuse(finding, identity): boolean {
      lost.add(identity);
      return !(isReported = !excuseBy(onFinding)?.(finding, identity));
    },
    visit(record, _line, event): void | Promise<void> {
      bar?.update(record.seq);
      if (record.ts !== undefined) migrated++;
      if (event !== undefined) state.onEvent(event), stops.onEvent(event);
      const seen = event && see(event);
      if (record.seq === boundaryAt) keepBoundary(record);
      return seen;
    },
  });
  if (finding !== undefined && !isReported) onFinding(`record ${finding.seq} ${finding.problem}`);
  stops.finish(onFinding);
  if (finding === undefined) {
    if (boundaryAt === "end") keepBoundary(head);
    if (gate !== undefined) await state.compareWith(gate, head.seq, checks.maxRows);
    await checks.after?.({ storeId: id, seq: head.seq, gate });
  }
  const isMatched = ({ records, head: cid }: ChainHead): boolean =>
    records >= (from?.seq ?? 0) && records <= head.seq && !lost.has(anchorIdentity({ seq: records, cid }));
  const anchored = own.filter(isMatched).reduce((most, { records }) => Math.max(most, records), 0);
  return { id, records: head.seq, head: head.cid, migrated, anchored, ...from && { boundary: from.seq } };
}
