import { DatabaseSync } from "node:sqlite";
import { expireJournal } from "../../gate/evidence/forget_calls.ts";
import type { HistoryReader } from "../../gate/evidence/journaled_calls.ts";
import { eventOfLine } from "../../gate/evidence/windows.ts";
import { blankLease } from "../../gate/model/lease.ts";
import { newGateRow } from "../../gate/model/rows.ts";
import { readEvidence } from "../../gate/store/archive/read_evidence.ts";
import type { RowChange } from "../../gate/store/backend.ts";
import { Ledger } from "../../gate/store/ledger.ts";
import { readJournal } from "../../gate/store/sqlite/journal_table.ts";
import { createTables } from "../../gate/store/sqlite/schema.ts";
import { SqliteTables } from "../../gate/store/sqlite/sqlite_tables.ts";
import { Failure, unlessMissing } from "../../host/failure.ts";
import { processEnv } from "../../host/paths.ts";
import { progress } from "../../host/progress.ts";
import { readLines } from "../../host/read_lines.ts";
import { hasLog } from "../../shuttle/log/file/closed_log.ts";
import { FileLog } from "../../shuttle/log/file/file_log.ts";
import { settingsFrom } from "../../shuttle/shuttle.ts";
import { bundledJournal } from "../audit/bundled_journal.ts";
import { requireUtf8Bundle } from "../audit/require_utf8_bundle.ts";
import { openLog } from "../open_log.ts";
import { emptyGate, findGate, noStore } from "../read_gate.ts";
import { Timeline } from "./timeline.ts";

/**
 * Opens the timeline of this machine's gate and workflow log, whichever exist.
 * @throws {Failure} `not_found` when neither does.
 */
export async function openTimeline(): Promise<Timeline & AsyncDisposable> {
  await using undo = new AsyncDisposableStack();
  const settings = settingsFrom(processEnv);
  const log = undo.use(openLog(settings, processEnv, { progress }));
  const gate = undo.use(await findGate());
  if (gate === undefined && !hasLog(settings.stateDir)) throw noStore();
  if (gate !== undefined) await expireJournal(gate);
  return closing(new Timeline(gate ?? emptyGate(), log), undo.move());
}

/**
 * Opens the timeline of a bundle, without auditing it. It indexes the bundle in temporary files, and does not change
 * the bundle.
 * @throws {Failure} `not_found` when the directory is not a bundle.
 */
export function openBundleTimeline(dir: string): Timeline & AsyncDisposable {
  if (
    unlessMissing(() => Deno.statSync(dir))?.isDirectory !== true ||
    !unlessMissing(() => Deno.statSync(`${dir}/bundle.json`))
  ) {
    throw new Failure("not_found", `'${dir}' is not a bundle; name a directory that \`heddle bundle\` wrote`);
  }
  requireUtf8Bundle(dir);
  const undo = new AsyncDisposableStack();
  const tables = loadBundle(undo.use(new DatabaseSync("")), dir);
  return closing(new Timeline(readerOf(tables), undo.use(new FileLog(dir, { readOnly: true, progress }))), undo);
}

function closing(timeline: Timeline, parts: AsyncDisposableStack): Timeline & AsyncDisposable {
  return Object.assign(timeline, { [Symbol.asyncDispose]: () => parts.disposeAsync() });
}

/** Loads a bundle's evidence and journal into a database, with just enough of each lease to find its descendants. */
function loadBundle(db: DatabaseSync, dir: string): SqliteTables {
  db.exec("PRAGMA journal_mode = OFF; BEGIN");
  createTables(db);
  const tables = new SqliteTables(db);
  const gate = newGateRow();
  tables.write({ rows: [{ kind: "gate", id: gate.id, row: gate }], evidence: [] });
  let lastSeq = 0;
  for (
    const line of readLines(`${dir}/evidence.jsonl`, { finished: true }).map((line) => line.trim()).filter(Boolean)
  ) {
    const event = eventOfLine(line);
    if (event === undefined || event.seq <= lastSeq) continue;
    const { seq, cid, kind, payload } = event;
    const rows: RowChange[] = kind !== "lease" ? [] : [{
      kind: "lease",
      id: payload.agent_id,
      row: { ...blankLease(payload.agent_id, 0), parentId: payload.parent_id?.replace(/^-$/, "") || undefined },
    }];
    tables.write({ rows, evidence: [{ seq: lastSeq = seq, cid, agentId: payload.agent_id, lines: `${line}\n` }] });
  }
  for (const row of bundledJournal(dir)) tables.write({ rows: [], evidence: [], journal: [row] });
  db.exec("COMMIT");
  return tables;
}

/**
 * Returns a reader over a loaded bundle. Its clock stays at zero, so that the bundle's journal entries never expire.
 */
function readerOf(tables: SqliteTables): HistoryReader {
  const reports: HistoryReader["reports"] = {
    async *journal(filter = {}) {
      yield* readJournal(tables, filter);
    },
    evidence: (filter = {}) => readEvidence({ ...tables.liveEvidence(), async *rows() {}, archiveDir: "" }, filter),
  };
  const source = {
    nowMs: 0,
    head: () => tables.head(),
    row: tables.row.bind(tables),
    ownedIds: tables.ownedIds.bind(tables),
  };
  return { reports, read: (operation) => Promise.try(operation, new Ledger(source, 0)) };
}
