// Reading for reports, a page at a time and outside any transaction.
import { type EvidenceBlock, toBlock } from "../../model/record.ts";
import { type Kind, parseRow, type Row } from "../../model/rows.ts";
import type { EvidenceRange } from "../archive/read_evidence.ts";
import type { StoredText, Subtree } from "../backend.ts";
import type { PostgresLink } from "./link.ts";
import type { ResultRows, Statement } from "./session.ts";
import { isStorable } from "./statements.ts";

const PAGE_ROWS = 1024;
const PAGE_BYTES = 4 << 20;

/**
 * Limits a query to one page: at most `PAGE_ROWS` rows, and about `PAGE_BYTES` of the column `text`. The sizes are
 * measured without reading the text.
 */
export function pageOf(query: string, { key, text }: { key: string; text: string }): string {
  return `SELECT * FROM (
    SELECT *, sum(octet_length(${text})) OVER (ORDER BY ${key}) - octet_length(${text}) AS bytes_before
    FROM (${query} ORDER BY ${key} LIMIT ${PAGE_ROWS}) candidates) page
    WHERE bytes_before < ${PAGE_BYTES} ORDER BY ${key}`;
}

const BY_SEQ = { key: "seq", text: "lines" };
const ROWS = pageOf("SELECT id, json, owner FROM state WHERE kind = $1::text AND id > $2::text", {
  key: "id",
  text: "json",
});
const BLOCKS_BETWEEN = pageOf("SELECT * FROM evidence WHERE seq > $1::bigint AND seq <= $2::bigint", BY_SEQ);
const BLOCKS_AMONG = pageOf("SELECT * FROM evidence WHERE seq = ANY ($1::bigint[])", BY_SEQ);
const SEQS_OF = `
  SELECT array_agg(seq::float8) FROM unnest($1::text[]) agent,
    LATERAL (SELECT seq FROM evidence WHERE agent_id = agent AND seq > $2::bigint OFFSET 0) blocks`;

/** Every row of a kind, in order of id. */
export async function* readRows<K extends Kind>(link: PostgresLink, kind: K): AsyncGenerator<Row<K>> {
  for await (const { id, json } of readStoredRows((statement) => select(link, statement), kind)) {
    yield parseRow(kind, id, json);
  }
}

/** Yields every row of a kind without validating it, using `run` to run each statement. */
export async function* readStoredRows(
  run: (statement: Statement) => Promise<ResultRows>,
  kind: Kind,
  afterId = "",
): AsyncGenerator<StoredText> {
  for (let after = afterId, page; (page = await run([ROWS, kind, after])).length > 0;) {
    for (const [id, json, owner] of page) {
      yield { id: after = String(id), json: String(json), owner: owner?.toString() };
    }
  }
}

/** The first block that ends after a record. */
export async function readBlockAfter(link: PostgresLink, seq: number): Promise<EvidenceBlock | undefined> {
  return (await select(link, ["SELECT * FROM evidence WHERE seq > $1::bigint ORDER BY seq LIMIT 1", seq])).map(
    toBlock,
  )[0];
}

/** The blocks in a short range. */
export async function readBlocksIn(link: PostgresLink, range: EvidenceRange): Promise<EvidenceBlock[]> {
  const { afterSeq, throughSeq, agentIds, containing = [""] } = range;
  const last = "coalesce((SELECT min(seq) FROM evidence WHERE seq >= $2::bigint), $2::bigint)";
  const isIn = `seq > $1::bigint AND seq <= ${last} AND lines ILIKE ANY ($3::text[])`;
  const values = [afterSeq, throughSeq, containing.map((text) => `%${text.replaceAll("\\", "_")}%`)];
  const ofAgents = `SELECT blocks.* FROM unnest($4::text[]) agent,
    LATERAL (SELECT * FROM evidence WHERE agent_id = agent AND ${isIn} OFFSET 0) blocks ORDER BY seq`;
  const statement: Statement = agentIds === undefined
    ? [`SELECT * FROM evidence WHERE ${isIn} ORDER BY seq`, ...values]
    : [ofAgents, ...values, [...new Set(agentIds)].filter(isStorable)];
  return (await select(link, statement)).map(toBlock);
}

/** The live evidence in order, up to the head at the time of the call. */
export async function* readBlocks(
  link: PostgresLink,
  agentIds: readonly string[] | undefined,
  afterSeq: number,
): AsyncGenerator<EvidenceBlock> {
  if (agentIds !== undefined) return yield* blocksOf(link, agentIds, afterSeq);
  const headSeq = Number((await select(link, ["SELECT max(seq) FROM evidence"]))[0]?.[0]);
  for (let seq = afterSeq; seq < headSeq;) {
    const page = (await select(link, [BLOCKS_BETWEEN, seq, headSeq])).map(toBlock);
    yield* page;
    seq = page.at(-1)?.seq ?? headSeq;
  }
}

async function* blocksOf(
  link: PostgresLink,
  agentIds: readonly string[],
  afterSeq: number,
): AsyncGenerator<EvidenceBlock> {
  const found = (await select(link, [SEQS_OF, [...new Set(agentIds)].filter(isStorable), afterSeq]))[0]?.[0];
  const seqs = Float64Array.from(Array.isArray(found) ? found : []).sort();
  for (let at = 0; at < seqs.length;) {
    const page = await select(link, [BLOCKS_AMONG, [...seqs.subarray(at, at + PAGE_ROWS)]]);
    const blocks = page.map(toBlock);
    yield* blocks;
    // Some may have been archived meanwhile, which the caller detects.
    const last = blocks.at(-1);
    at = last === undefined ? at + PAGE_ROWS : seqs.indexOf(last.seq, at) + 1;
  }
}

/** Runs one statement by itself. */
export function select(link: PostgresLink, statement: Statement): Promise<ResultRows> {
  return link.use((session) => session.run(statement));
}

// Each lease has one parent, so any cycle must pass through the top.
const COUNT_SUBTREE = `
  WITH RECURSIVE below(id, is_swarm) AS (
    SELECT id, json LIKE '%"swarmTaskId":%' FROM state WHERE kind = 'lease' AND id = $1::text
    UNION ALL SELECT child.* FROM below, LATERAL (
      SELECT id, json LIKE '%"swarmTaskId":%' FROM state WHERE kind = 'lease' AND owner = below.id AND id <> $1::text
      OFFSET 0) child)
  SELECT count(*), count(*) FILTER (WHERE is_swarm) FROM (SELECT * FROM below LIMIT $2::bigint) counted`;

/** Counts a lease and its descendants, stopping at `limit`. */
export async function countSubtree(link: PostgresLink, agentId: string, limit?: number): Promise<Subtree> {
  const [leases = 0, swarm = 0] =
    isStorable(agentId) && (await select(link, [COUNT_SUBTREE, agentId, limit ?? null]))[0] || [];
  return { leases: Number(leases), swarm: Number(swarm) };
}
