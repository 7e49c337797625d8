// A second local copy of the evidence, in DeadBolt's witness format, written after each commit.
import type { DatabaseSync } from "node:sqlite";
import { Failure, messageOf } from "../../host/failure.ts";
import { openPrivate, writeAll } from "../../host/private_files.ts";
import { inTransaction, openDatabase } from "../../host/sqlite.ts";
import { canonical } from "../../seal/json.ts";
import { type EvidenceRecord, recordsOf, timeOf } from "../model/record.ts";
import type { Backend } from "./backend.ts";
import { databaseFiles, requirePrivateState } from "./private_state.ts";

const RECORDS_PER_COMMIT = 4096;

const SCHEMA = `CREATE TABLE IF NOT EXISTS witness_nodes (
  seq INTEGER PRIMARY KEY, cid TEXT NOT NULL UNIQUE, epistemic_type TEXT, kind TEXT, payload TEXT, premises TEXT, ts INTEGER)`;

/**
 * Wraps a back end so that a commit succeeds only once the witness has it too. If the witness fails, the back end's
 * commit is still kept, and the witness catches up at the next one.
 * @throws {Failure} `store_unavailable` when the witness's files are not private.
 */
export function withWitness(backend: Backend, paths: { witnessPath: string; others: string[] }): Backend {
  const { witnessPath, others } = paths;
  const jsonlPath = `${witnessPath.replace(/\.[^./\\]*$/, "")}.jsonl`;
  requirePrivateState([...others, ...databaseFiles(witnessPath), jsonlPath]);
  let db: DatabaseSync | undefined;

  async function catchUp(): Promise<void> {
    if (db === undefined) (db = openDatabase(witnessPath, { durable: true })).exec(SCHEMA);
    const last = db.prepare("SELECT seq, cid FROM witness_nodes ORDER BY seq DESC LIMIT 1").get();
    const lastSeq = Number(last?.seq ?? 0);
    let agrees = last === undefined;
    const missed: EvidenceRecord[] = [];
    for await (const record of recordsOf(backend.evidence({ afterSeq: lastSeq - 1 }))) {
      if (record.seq <= lastSeq) agrees ||= record.cid === last?.cid;
      else if (agrees && missed.push(record) === RECORDS_PER_COMMIT) write(db, missed.splice(0), jsonlPath);
    }
    if (!agrees) throw new Error(`it has record ${lastSeq}, which the store does not`);
    if (missed.length > 0) write(db, missed, jsonlPath);
  }

  return {
    rows: (kind) => backend.rows(kind),
    storedRows: (kind, afterId) => backend.storedRows(kind, afterId),
    evidence: (filter) => backend.evidence(filter),
    firstMislisted: (afterSeq) => backend.firstMislisted?.(afterSeq),
    journal: (filter) => backend.journal(filter),
    erase: (erasure) => backend.erase(erasure),
    countSubtree: (agentId, limit) => backend.countSubtree(agentId, limit),
    snapshot: (look) => backend.snapshot(look),
    async commit(change): Promise<void> {
      await backend.commit(change);
      await catchUp().catch((error) => {
        throw new Failure("store_unavailable", `the witness '${witnessPath}' failed: ${messageOf(error)}`);
      });
    },
    close(): Promise<void> {
      db?.close();
      return backend.close();
    },
  };
}

function write(db: DatabaseSync, records: readonly EvidenceRecord[], jsonlPath: string): void {
  const insert = db.prepare("INSERT OR IGNORE INTO witness_nodes VALUES (?, ?, ?, ?, ?, ?, ?)");
  inTransaction(db, () => {
    let lines = "";
    for (const record of records) {
      const { seq, cid, class: type, kind, payload, premises } = record;
      // Another process may have copied it meanwhile.
      const { changes } = insert.run(seq, cid, type, kind, canonical(payload), canonical(premises), timeOf(record));
      if (changes) lines += `${JSON.stringify({ epistemic_type: type, class: type, cid, premises, kind, payload })}\n`;
    }
    using file = openPrivate(jsonlPath, { append: true });
    writeAll(file, lines);
  });
}
