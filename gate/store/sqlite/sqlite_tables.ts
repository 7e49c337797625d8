import type { DatabaseSync, StatementSync } from "node:sqlite";
import { type EvidenceBlock, type Head, toBlock } from "../../model/record.ts";
import { type Kind, ownerOf, parseRow, type Row } from "../../model/rows.ts";
import type { EvidenceRange, LiveEvidence } from "../archive/read_evidence.ts";
import type { Changes, StoredText, Subtree } from "../backend.ts";

type Value = string | number | null;

const PAGE_ROWS = 256;
/** Blocks can be large, so fewer are read at a time. */
const PAGE_BLOCKS = 16;
/** How many journal entries one statement inserts. Each statement costs more than each row does. */
const INSERT_ROWS = 32;
const COLUMNS = 4;

/**
 * `evidence_by_agent` is updated once for this many records, and newer records are found by a scan. An ordinary index
 * would cost each commit a page write for every agent in it.
 */
export const LISTING_RECORDS = 4096;
const LISTED_SEQ = `(SELECT coalesce(max(seq), 0) / ${LISTING_RECORDS} * ${LISTING_RECORDS} FROM evidence)`;

/** Every statement that the gate runs on SQLite. Each is prepared when it is first needed. */
export class SqliteTables {
  readonly #db: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();

  constructor(db: DatabaseSync) {
    this.#db = db;
  }

  /** Runs a statement that returns no rows, such as `COMMIT`. */
  run(sql: string, ...values: Value[]): void {
    this.#prepare(sql).run(...values);
  }

  /** A number that changes whenever another connection commits. */
  dataVersion(): number {
    return Number(this.select("PRAGMA data_version")[0]?.[0]);
  }

  head(): Head | undefined {
    const [last] = this.select("SELECT seq, last_cid FROM evidence ORDER BY seq DESC LIMIT 1");
    return last && { seq: Number(last[0]), cid: String(last[1]) };
  }

  row<K extends Kind>(kind: K, id: string): Row<K> | undefined {
    const json = this.rowJson(kind, id);
    return json === undefined ? undefined : parseRow(kind, id, json);
  }

  rowJson(kind: Kind, id: string): string | undefined {
    const [found] = this.select("SELECT json FROM state WHERE kind = ? AND id = ?", kind, id);
    return found && String(found[0]);
  }

  ownedIds(kind: Kind, owner: string): string[] {
    const sql = "SELECT id FROM state INDEXED BY state_by_owner WHERE kind = ? AND owner = ? ORDER BY id";
    return this.select(sql, kind, owner).map(([id]) => String(id));
  }

  countSubtree(agentId: string, limit = -1): Subtree {
    // Each lease has one parent, so any cycle must pass through the top. CROSS JOIN forces the join order: any other is
    // quadratic.
    const sql = `WITH RECURSIVE below(id) AS (
        SELECT ?1 UNION ALL SELECT state.id FROM below CROSS JOIN state INDEXED BY state_by_owner
        WHERE kind = 'lease' AND owner = below.id AND state.id <> ?1 LIMIT ?2)
      SELECT count(*), count(nullif(instr(json, '"swarmTaskId":'), 0))
      FROM below CROSS JOIN state WHERE kind = 'lease' AND state.id = below.id`;
    const [leases, swarm] = this.select(sql, agentId, limit)[0] ?? [];
    return { leases: Number(leases), swarm: Number(swarm) };
  }

  *rows<K extends Kind>(kind: K): Generator<Row<K>> {
    for (const { id, json } of this.storedRows(kind)) yield parseRow(kind, id, json);
  }

  *storedRows(kind: Kind, afterId = ""): Generator<StoredText> {
    const sql = `SELECT id, json, owner FROM state WHERE kind = ? AND id > ? ORDER BY id LIMIT ${PAGE_ROWS}`;
    for (let after = afterId, page; (page = this.select(sql, kind, after)).length > 0;) {
      for (const [id, json, owner] of page) {
        yield { id: after = String(id), json: String(json), owner: owner?.toString() };
      }
    }
  }

  /** Returns the evidence table in the form that `readEvidence` needs. */
  liveEvidence(): Omit<LiveEvidence, "rows" | "archiveDir"> {
    return {
      blocks: (agentIds, seq) => agentIds === undefined ? this.blocksAfter(seq) : this.blocksOf(agentIds, seq),
      blocksIn: (range) => this.blocksIn(range),
      blockAfter: (seq) => this.blockAfter(seq),
    };
  }

  blockAfter(seq: number): EvidenceBlock | undefined {
    return this.select("SELECT * FROM evidence WHERE seq > ? ORDER BY seq LIMIT 1", seq).map(toBlock)[0];
  }

  *blocksAfter(seq: number): Generator<EvidenceBlock> {
    const sql = `SELECT * FROM evidence WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT ${PAGE_BLOCKS}`;
    const headSeq = this.head()?.seq ?? 0;
    for (let page; (page = this.select(sql, seq, headSeq).map(toBlock)).length > 0; seq = page.at(-1)?.seq ?? seq) {
      yield* page;
    }
  }

  blocksIn({ afterSeq, throughSeq, agentIds, containing = [] }: EvidenceRange): EvidenceBlock[] {
    const last = Number(this.select("SELECT min(seq) FROM evidence WHERE seq >= ?", throughSeq)[0]?.[0] ?? throughSeq);
    const ofAgents = "agent_id IN (SELECT value FROM json_each(?3)) AND seq <= ?2";
    const listed = `SELECT seq FROM evidence_by_agent WHERE seq > ?1 AND ${ofAgents}
      UNION ALL SELECT seq FROM evidence WHERE seq > max(?1, ${LISTED_SEQ}) AND ${ofAgents}`;
    const where = agentIds === undefined ? "seq > ?1 AND seq <= ?2 AND ?3 = ''" : `seq IN (${listed})`;
    const holds = containing.map((_, at) => `lines LIKE ?${at + 4}`).join(" OR ") || "true";
    const values = [afterSeq, last, JSON.stringify(agentIds) ?? "", ...containing.map((text) => `%${text}%`)];
    return this.select(`SELECT * FROM evidence WHERE ${where} AND (${holds}) ORDER BY seq`, ...values).map(toBlock);
  }

  *blocksOf(agentIds: readonly string[], afterSeq: number): Generator<EvidenceBlock> {
    const sql = `WITH agents AS (SELECT value FROM json_each(?)) SELECT json_group_array(seq) FROM (
      SELECT seq FROM evidence_by_agent WHERE agent_id IN agents UNION ALL
      SELECT seq FROM evidence WHERE seq > ${LISTED_SEQ} AND agent_id IN agents) WHERE seq > ?`;
    const seqs = Float64Array.from(JSON.parse(String(this.select(sql, JSON.stringify(agentIds), afterSeq)[0]?.[0])));
    for (const seq of seqs.sort()) yield* this.select("SELECT * FROM evidence WHERE seq = ?", seq).map(toBlock);
  }

  firstMislisted(afterSeq: number): number | undefined {
    const isSame = "listed.seq = evidence.seq AND listed.agent_id = evidence.agent_id";
    // The listing is ordered by agent, so going from one agent to the next finds its new rows without reading the old.
    const sql = `WITH RECURSIVE agents(id) AS (SELECT min(agent_id) FROM evidence_by_agent UNION ALL
        SELECT (SELECT min(agent_id) FROM evidence_by_agent WHERE agent_id > id) FROM agents WHERE id IS NOT NULL)
      SELECT seq FROM evidence WHERE seq > ?1 AND seq <= ${LISTED_SEQ} AND agent_id IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM evidence_by_agent listed WHERE ${isSame})
      UNION ALL SELECT seq FROM agents CROSS JOIN evidence_by_agent listed
        WHERE agent_id = agents.id AND seq > ?1 AND (seq > ${LISTED_SEQ} OR NOT EXISTS (SELECT 1 FROM evidence WHERE ${isSame}))
      ORDER BY seq LIMIT 1`;
    const [first] = this.select(sql, afterSeq);
    return first && Number(first[0]);
  }

  write({ rows, evidence, journal = [] }: Changes): void {
    const put: Value[] = [];
    for (const { kind, id, row } of rows) {
      if (row === undefined) this.run("DELETE FROM state WHERE kind = ? AND id = ?", kind, id);
      else put.push(kind, id, ownerOf(kind, row) ?? null, this.#padding(kind) + JSON.stringify(row));
    }
    // A row's owner never changes.
    this.#insert("state", put, "ON CONFLICT DO UPDATE SET json = excluded.json");
    if (evidence.length > 0) this.#append(evidence);
    this.#insert("journal", journal.flatMap(({ seq, agentId, expiresAt, json }) => [seq, agentId, expiresAt, json]));
  }

  /** Inserts rows into a table of four columns, as each of these is. `values` has one row after another. */
  #insert(table: "state" | "evidence" | "journal", values: readonly Value[], onConflict = ""): void {
    for (let at = 0; at < values.length; at += INSERT_ROWS * COLUMNS) {
      const some = values.slice(at, at + INSERT_ROWS * COLUMNS);
      const more = ", (?, ?, ?, ?)".repeat(some.length / COLUMNS - 1);
      // A failure rolls back the whole transaction, so OR FAIL spares SQLite a copy of each page to undo this alone.
      this.run(`INSERT OR FAIL INTO ${table} VALUES (?, ?, ?, ?)${more} ${onConflict}`, ...some);
    }
  }

  /**
   * Returns the spaces to store before a row's JSON, which push a review's arguments into overflow pages. When SQLite
   * moves a row to another page, it can leave a copy that no delete erases. But it moves less than a quarter of a page
   * and keeps the rest in overflow pages, which a delete does overwrite.
   */
  #padding(kind: Kind): string {
    return kind === "reviewArguments" ? " ".repeat(Number(this.select("PRAGMA page_size")[0]?.[0]) / 4) : "";
  }

  #append(blocks: readonly EvidenceBlock[]): void {
    const listedSeq = Number(this.select(`SELECT ${LISTED_SEQ}`)[0]?.[0]);
    this.#insert("evidence", blocks.flatMap(({ seq, agentId, cid, lines }) => [seq, agentId ?? null, cid, lines]));
    if ((blocks.at(-1)?.seq ?? 0) < listedSeq + LISTING_RECORDS) return;
    const sql = `INSERT INTO evidence_by_agent SELECT agent_id, seq FROM evidence
      WHERE seq > ? AND seq <= ${LISTED_SEQ} AND agent_id IS NOT NULL ORDER BY agent_id, seq`;
    this.run(sql, listedSeq);
  }

  /** Runs a query, and returns each row as a list of columns. */
  select(sql: string, ...values: (string | number)[]): unknown[][] {
    return this.#prepare(sql).all(...values).map(Object.values);
  }

  #prepare(sql: string): StatementSync {
    let statement = this.#statements.get(sql);
    if (statement === undefined) {
      this.#statements.set(sql, statement = this.#db.prepare(sql));
    }
    return statement;
  }
}
