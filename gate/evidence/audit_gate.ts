import { readLines } from "../../host/read_lines.ts";
import type { Gate } from "../admit/gate.ts";
import { type Head, linesIn } from "../model/record.ts";
import { auditChain, type ChainAudit, type ChainOptions } from "./audit_chain.ts";

/** A store's id and last record: what a checkpoint states. */
export function gateHead(gate: Gate): Promise<Head & { storeId: string }> {
  return gate.read(({ gate: { storeId }, head: { seq, cid } }) => ({ storeId, seq, cid }));
}

/** Audits a store's evidence, and holds any JSONL file against it, which may be behind but not different or ahead. */
export async function auditGate(
  gate: Gate,
  options: Omit<ChainOptions, "storeId"> = {},
): Promise<ChainAudit & { storeId: string }> {
  const { storeId } = await gateHead(gate);
  const { eventsPath, storeUrl } = gate.settings;
  // The file's length is taken first, so that whatever it holds is in the table by the time that is read.
  using copies = storeUrl === undefined ? readLines(eventsPath) : undefined;
  let filedUnder: string | undefined;
  async function* lines(): AsyncGenerator<string> {
    for await (const block of gate.reports.evidence()) {
      filedUnder = block.agentId;
      yield* linesIn(block);
    }
  }
  const visit: ChainOptions["visit"] = (record, line, event) => {
    if ((copies?.next().value ?? line) !== line) return `differs between the store and '${eventsPath}'`;
    if (record.payload.agent_id !== filedUnder) return "is filed under another agent, which hides it from exports";
    return options.visit?.(record, line, event);
  };
  const audit = { ...await auditChain(lines(), { anchors: options.anchors, storeId, visit }), storeId };
  if (audit.finding !== undefined) return audit;
  const found = (seq: number, problem: string): typeof audit => ({ ...audit, finding: { seq, problem } });
  if (copies !== undefined && !copies.next().done) {
    return found(audit.head.seq + 1, `is missing: '${eventsPath}' has it, so the store was cut off`);
  }
  const mislisted = gate.reports.firstMislisted?.();
  if (mislisted === undefined) return audit;
  return found(mislisted, "is listed wrongly in the table evidence_by_agent, so reports by agent are wrong");
}
