// The journal in a bundle. It needs no signature, because each decision contains the digest of its entry.
import * as v from "valibot";
import type { HistoryReader } from "../../gate/evidence/journaled_calls.ts";
import type { JournalRow } from "../../gate/model/journal.ts";
import { Failure } from "../../host/failure.ts";
import { readLines } from "../../host/read_lines.ts";

/** The journal's file name in a bundle. */
export const JOURNAL_FILE = "journal.jsonl";

const LINE = v.object({ seq: v.number(), agent_id: v.string(), expires_at: v.number(), entry: v.string() });

/** Yields the file's lines: the unexpired entries for a range of records. */
export async function* journalLines(
  store: HistoryReader,
  range: { afterSeq?: number; throughSeq: number },
): AsyncGenerator<string> {
  const now = await store.read((ledger) => ledger.now);
  for await (const { seq, agentId, expiresAt, json } of store.reports.journal(range)) {
    if (expiresAt > now) yield JSON.stringify({ seq, agent_id: agentId, expires_at: expiresAt, entry: json });
  }
}

/**
 * Yields a bundle's journal entries in order. A bundle made without `--journal` has none.
 * @throws {Failure} `bad_request` at a line that is malformed or out of order.
 */
export function* bundledJournal(dir: string): Generator<JournalRow> {
  const path = `${dir}/${JOURNAL_FILE}`;
  let [number, lastSeq] = [0, 0];
  for (const line of readLines(path, { finished: true })) {
    number++;
    if (line.trim() === "") continue;
    const { success, output } = v.safeParse(v.pipe(v.string(), v.trim(), v.parseJson(), LINE), line);
    if (!success || output.seq <= lastSeq) {
      throw new Failure("bad_request", `line ${number} of '${path}' is not the next journal entry`);
    }
    yield { seq: lastSeq = output.seq, agentId: output.agent_id, expiresAt: output.expires_at, json: output.entry };
  }
}
