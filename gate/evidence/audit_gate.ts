import type { Gate } from "../admit/gate.ts";
import { type Head, linesIn, seqOfLine } from "../model/record.ts";
import { JsonlFile } from "../store/sqlite/jsonl_file.ts";
import { auditChain, type ChainAudit, type ChainOptions } from "./audit_chain.ts";

/** A store's id and last record: what a checkpoint states. */
export function gateHead(gate: Gate): Promise<Head & { storeId: string }> {
  return gate.read(({ gate: { storeId }, head: { seq, cid } }) => ({ storeId, seq, cid }));
}

/**
 * Audits a store's evidence, archived and live, up to its head or to record `untilSeq`. Any JSONL file is compared with
 * it, and may begin later or end sooner, but may not be different or ahead.
 */
export async function auditGate(
  gate: Gate,
  options: Omit<ChainOptions, "storeId"> & { untilSeq?: number } = {},
): Promise<ChainAudit & { storeId: string }> {
  const { storeId } = await gateHead(gate);
  const { eventsPath, storeUrl } = gate.settings;
  const { from, untilSeq } = options;
  const afterSeq = from?.seq ?? 0;
  // The file's length is taken first, so that every record in it is already in the table when the table is read.
  using file = storeUrl === undefined ? new JsonlFile(eventsPath) : undefined;
  const copies = file?.linesAfter(afterSeq);
  let copy = copies?.next().value;
  let filedUnder: string | undefined;
  let differs = false;
  async function* lines(): AsyncGenerator<string> {
    const fileStart = seqOfLine(copy ?? "") ?? 0;
    // A bad segment leaves a gap in the chain, which is a finding.
    for await (const block of gate.reports.evidence({ afterSeq, onBadSegment() {} })) {
      filedUnder = block.agentId;
      for (const line of linesIn(block)) {
        const seq = seqOfLine(line) ?? block.seq;
        if (seq > (untilSeq ?? seq)) return;
        if (seq <= afterSeq) continue;
        // Once they differ they may be out of step, so the file is compared no further.
        differs = copy !== undefined && seq >= fileStart && copy !== line;
        if (seq >= fileStart) copy = differs || copy === undefined ? undefined : copies?.next().value;
        yield line;
      }
    }
  }
  const visit: ChainOptions["visit"] = (record, line, event) => {
    const problem = differs
      ? `differs between the store and '${eventsPath}'`
      : record.payload.agent_id !== filedUnder && "is filed under another agent, which hides it from exports";
    const visited = options.visit?.(record, line, event);
    return problem ? Promise.resolve(visited).then(() => problem) : visited;
  };
  const audit = { ...await auditChain(lines(), { ...options, storeId, visit }), storeId };
  if (audit.finding !== undefined || untilSeq !== undefined) return audit;
  const mislisted = gate.reports.firstMislisted?.(afterSeq);
  const finding = [
    copy !== undefined &&
    { seq: audit.head.seq + 1, problem: `is missing: '${eventsPath}' has it, so the store was cut off` },
    mislisted !== undefined &&
    { seq: mislisted, problem: "is listed wrongly in the table evidence_by_agent, so reports by agent are wrong" },
  ].find((finding) => finding && !options.excuse?.(finding, `${finding.seq} ${finding.problem}`));
  return finding ? { ...audit, finding } : audit;
}
