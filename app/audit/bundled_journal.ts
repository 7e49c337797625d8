// The journal in a bundle. It needs no signature, since each decision vouches for its entry.
import * as v from "valibot";
import type { HistoryReader } from "../../gate/evidence/journaled_calls.ts";
import type { JournalRow } from "../../gate/model/journal.ts";
import { Failure } from "../../host/failure.ts";
import { readLines } from "../../host/read_lines.ts";

/** Its file's name. */
export const JOURNAL_FILE = "journal.jsonl";

const LINE = v.object({ seq: v.number(), agent_id: v.string(), expires_at: v.number(), entry: v.string() });

/** The file's lines: the entries of a range of records that have not expired. */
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
 * The entries in a bundle, in order. One that was made without `--journal` has none.
 * @throws {Failure} `bad_request` at a line that is no entry, or is out of order.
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
