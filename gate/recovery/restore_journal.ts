// What a restore does with the journal: nothing that was erased comes back, and nothing that can be saved is lost.
import { DatabaseSync } from "node:sqlite";
import { digest } from "../../seal/sha256.ts";
import type { PayloadOf } from "../model/events.ts";
import type { Segment } from "../model/rows.ts";
import type { Ledger } from "../store/ledger.ts";
import { lineageOf } from "../store/lineage.ts";
import { eraseEntries, readJournal } from "../store/sqlite/journal_table.ts";
import { SqliteTables } from "../store/sqlite/sqlite_tables.ts";

/** Erases from a backup's journal what `forget` erased after the backup was made. */
export function replayForget(ledger: Ledger, tables: SqliteTables, forgotten: PayloadOf<"journal_forget">): void {
  const { agent, call, through_seq: throughSeq } = forgotten;
  const isCovered = (agentId: string): boolean => {
    const lineage = lineageOf(ledger, agentId);
    return agent === undefined || lineage.some(({ id }) => id === agent) || agentId.startsWith(`${agent}/`);
  };
  const rows = readJournal(tables, { throughSeq, seqs: call === undefined ? call : [call] });
  eraseEntries(tables, [...rows.filter(({ agentId }) => isCovered(agentId)).map(({ seq }) => seq)]);
}

/** Copies to a restored store the later entries of the one that it replaces, if its evidence has their digests. */
export function carryJournal(replaced: DatabaseSync, draftPath: string): void {
  if (replaced.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'journal'").get() === undefined) return;
  using draft = new DatabaseSync(draftPath);
  const tables = new SqliteTables(draft);
  const afterSeq = Number(tables.select("SELECT max(seq) FROM journal")[0]?.[0]);
  const archivedSeq = sharedArchiveEnd(tables, new SqliteTables(replaced));
  draft.exec("PRAGMA secure_delete = ON; BEGIN");
  for (const row of readJournal(new SqliteTables(replaced), { afterSeq })) {
    const isVouched = row.seq <= archivedSeq ||
      tables.blockAfter(row.seq - 1)?.lines.includes(`"journal":"${digest(row.json)}"`);
    if (isVouched) tables.write({ rows: [], evidence: [], journal: [row] });
  }
  draft.exec("COMMIT");
}

/**
 * Returns the last record of the segments that both stores list. Up to there they share one history, so an audit can
 * check those entries.
 */
function sharedArchiveEnd(one: SqliteTables, other: SqliteTables): number {
  const segments = (tables: SqliteTables): Segment[] =>
    tables.select("SELECT json FROM state WHERE kind = 'segment'").map(([json]) => JSON.parse(String(json)));
  const heads = new Set(segments(other).map(({ head }) => head));
  return segments(one).reduce((end, { head, lastSeq }) => heads.has(head) ? Math.max(end, lastSeq) : end, 0);
}
