// Turns lines into the rows that store and index them. The caller holds the lock.
import type { JsonObject } from "../../../seal/json.ts";
import { isDefineRecord, UNREADABLE } from "../../model/record.ts";
import { isFinished, type Run } from "../../model/run.ts";
import { isWaiting, summaryOf } from "../../model/run_summary.ts";
import { recordHash } from "../../model/seal_record.ts";
import { contentOf, nextHead, runOfLine, signerOf } from "../index_line.ts";
import type { LogHead, Signer } from "../run_log.ts";
import { type Statement, storable } from "./database.ts";

/** A line to append. `run` is the state of its run after this line, if that is known. */
export interface NewLine {
  text: string;
  record: JsonObject;
  run?: Run;
}

/** The last definition of each workflow, by name. `original` is the seq of the first record of its version. */
export type LastDefines = Map<string, { content: string; original: number }>;

const from = (table: string): string =>
  `INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::${table}, $1::json)`;
const KEPT = ["mark", "records", "head", "workflow", "month", "finished", "waiting", "summary"];
const WRITE_RUNS = `${from("runs")} ON CONFLICT (id) DO UPDATE SET lines = runs.lines + excluded.lines,
  fresh = excluded.fresh, unsettled = excluded.unsettled,
  ${KEPT.map((column) => `${column} = coalesce(excluded.${column}, runs.${column})`).join()}`;
// A new version can change how an unsealed run replays.
const UNSETTLE = "UPDATE runs SET fresh = false WHERE unsettled AND workflow = ANY ($1::text[])";

function runColumns(run: Run): object {
  const summary = summaryOf(run);
  const isIntact = run.damage === undefined;
  return {
    ...{ fresh: true, unsettled: run.unsealed > 0 || !isIntact, summary: JSON.stringify(summary) },
    ...{ workflow: storable(summary.workflow), month: run.window && storable(run.window) },
    ...{ finished: isFinished(run), waiting: isWaiting(run) || !isIntact },
    ...isIntact && { records: run.records, head: run.head },
  };
}

/** Returns the statement that stores the summaries of replayed runs. */
export function rememberRuns(runs: readonly Run[]): Statement {
  return [WRITE_RUNS, JSON.stringify(runs.map((run) => ({ id: storable(run.id), lines: 0, ...runColumns(run) })))];
}

/** Returns the statements that append lines after the head `place`, and the new head. It updates `lastDefines`. */
export function appendRows(
  lines: readonly NewLine[],
  place: LogHead,
  lastDefines: LastDefines = new Map(),
): { statements: Statement[]; end: LogHead } {
  let { records: seq, head } = place;
  const [rows, defines, defined]: [object[], object[], string[]] = [[], [], []];
  const signers = new Map<string, Signer>();
  const runs = new Map<string, { lines: number }>();
  for (const { text, record, run } of lines) {
    head = nextHead(head, text);
    const named = runOfLine(record, text);
    const id = named && storable(named);
    let kind = record.type === "key" || (record.type === UNREADABLE && id === undefined) ? record.type : undefined;
    if (isDefineRecord(record)) {
      const [name, content] = [storable(record.name), contentOf(record)];
      const last = lastDefines.get(name);
      const original = last?.content === content ? last.original : seq;
      lastDefines.set(name, { content, original });
      defines.push({ name, seq, digest: recordHash(record, null), content, original });
      if (original === seq) kind = "version", defined.push(name);
    }
    const signer = signerOf(record);
    if (signer !== undefined) {
      const [agent, key] = [storable(signer.agent), storable(signer.key)];
      signers.getOrInsert(key + agent, { agent, key, seq });
    }
    if (id !== undefined) {
      const row = { id, lines: (runs.get(id)?.lines ?? 0) + 1, mark: head, fresh: false, unsettled: false };
      runs.set(id, { ...row, ...run && runColumns(run) });
    }
    rows.push({ seq: seq++, head, run: id, kind, text });
  }
  const write = (sql: string, values: object[]): Statement[] =>
    values.length > 0 ? [[sql, JSON.stringify(values)]] : [];
  const statements: Statement[] = [
    ...write(from("run_lines"), rows),
    ...write(from("run_defines"), defines),
    ...write(`${from("run_signers")} ON CONFLICT DO NOTHING`, [...signers.values()]),
    ...write(WRITE_RUNS, [...runs.values()]),
  ];
  if (defined.length > 0) statements.push([UNSETTLE, defined]);
  return { statements, end: { records: seq, head } };
}
