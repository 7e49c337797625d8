import type { JsonObject } from "../../seal/json.ts";
import { digest } from "../../seal/sha256.ts";
import { canonicalPayload } from "./canonical_payload.ts";

/** The last record of a chain. */
export interface Head {
  readonly seq: number;
  readonly cid: string;
}

/** A record's content. It includes `ts` and `prev`, the previous record's cid, so a cid covers all earlier history. */
export interface Payload extends JsonObject {
  /** Absent on records about the whole store. */
  agent_id?: string;
}

/** One line of evidence. */
export interface EvidenceRecord extends Head {
  readonly payload_sha256: string;
  readonly class: string;
  readonly kind: string;
  readonly payload: Payload;
  readonly premises: string[];
  /** Only on records taken over from DeadBolt, whose payloads have no time. */
  readonly ts?: number;
}

/** Consecutive records of one agent from one commit, stored as one row. `seq` and `cid` are those of the last. */
export interface EvidenceBlock extends Head {
  readonly agentId: string | undefined;
  /** The records, each as one line with its newline. */
  readonly lines: string;
}

/** Builds a block from a row of either database's evidence table. */
export function toBlock([seq, agentId, cid, lines]: readonly unknown[]): EvidenceBlock {
  const agent = agentId === null ? undefined : String(agentId);
  return { seq: Number(seq), agentId: agent, cid: String(cid), lines: String(lines) };
}

/** What the first record of a store links to. */
export function genesis(storeId: string): Head {
  return { seq: 0, cid: `store:${storeId}` };
}

/** Hashes a record by DeadBolt's rule, and returns its cid and its line. */
export function hashRecord(
  record: Pick<EvidenceRecord, "seq" | "kind" | "payload" | "premises">,
): { cid: string; line: string } {
  const { seq, premises } = record;
  const payload = canonicalPayload(record.payload);
  const body = `"class":"${premises.length === 0 ? "observed" : "inferred"}","kind":${JSON.stringify(record.kind)}` +
    `,"payload":${payload},"premises":${premises.length === 0 ? "[]" : JSON.stringify(premises)}`;
  const cid = digest(`{${body},"seq":${seq}}`);
  return { cid, line: `{"cid":"${cid}","payload_sha256":"${digest(payload)}","seq":${seq},${body}}\n` };
}

/** The lines of a block, without their newlines. */
export function linesIn({ lines }: EvidenceBlock): string[] {
  return lines.slice(0, -1).split("\n");
}

/** The number of a block's first record. */
export function firstSeqOf(block: EvidenceBlock): number {
  return seqOfLine(block.lines) ?? block.seq;
}

/** The number of the record that some text starts with, read without parsing it. */
export function seqOfLine(line: string): number | undefined {
  const seq = /^\{"cid":"[^"]+","payload_sha256":"[^"]+","seq":(\d+),/.exec(line)?.[1];
  return seq === undefined ? undefined : Number(seq);
}

/** When a block was committed, in Unix seconds. `NaN` when it is too damaged to say. */
export function timeOfBlock({ lines }: EvidenceBlock): number {
  try {
    return timeOf(JSON.parse(lines.slice(0, lines.indexOf("\n"))));
  } catch {
    return NaN;
  }
}

/** The lines of some blocks, without their newlines. */
export async function* linesOf(blocks: AsyncIterable<EvidenceBlock>): AsyncGenerator<string> {
  for await (const block of blocks) yield* linesIn(block);
}

/** The records of some blocks, in order. */
export async function* recordsOf(blocks: AsyncIterable<EvidenceBlock>): AsyncGenerator<EvidenceRecord> {
  for await (const line of linesOf(blocks)) yield JSON.parse(line);
}

/** When a record was written, in Unix seconds. */
export function timeOf(record: EvidenceRecord): number {
  return record.ts ?? Number(record.payload.ts);
}

/**
 * Adds a DeadBolt record's line to the running digest that the migration record carries. DeadBolt's records are not
 * chained, so only that digest protects them.
 */
export function foldMigrated(sum: string, line: string): string {
  return digest(sum + line);
}

/** Adds `ts` to the line of a DeadBolt record. DeadBolt kept the time only in its table. */
export function withTime(line: string, ts: number): string {
  return `${line.slice(0, -"}\n".length)},"ts":${ts}}\n`;
}
