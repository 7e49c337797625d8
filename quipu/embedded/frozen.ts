import { unlessMissing } from "../../host/failure.ts";
import { syncDir } from "../../host/private_files.ts";
import { inTransaction } from "../../host/sqlite.ts";
import type { Archive } from "../graph.ts";
import { parseNodes, toNQuads } from "../rdf.ts";
import type { Nodes } from "../vocabulary.ts";
import { type Block, checkPack, type Piece, readBlock, writePack } from "./pack.ts";
import { type GraphStore, storedRunOf, type WindowRow } from "./store.ts";

function packPath(store: GraphStore, month: string): string {
  return `${store.dir}/${month}.nq.gz`;
}

function windowAt(store: GraphStore, month: string): WindowRow | undefined {
  return store.windows().find((window) => window.month === month);
}

/** Yields each live subject of a graph as N-Quads, keyed by its run. */
export function* livePieces(store: GraphStore, graph: string, iri: string): Generator<Piece> {
  for (const { run, subject, facts } of store.nodes(graph)) {
    yield { key: run, text: toNQuads(subject, JSON.parse(facts), iri) };
  }
}

/** The number of quads in N-Quads text. */
export function countQuads(text: string): number {
  return text.split("\n").length - 1;
}

/**
 * Moves a window from the database to its pack. The rows are deleted in the commit that records the hash, and only
 * after the pack has been synced and read back. A crash before that leaves the window live, and a stray file that the
 * next freeze replaces.
 */
export function freeze(store: GraphStore, month: string): Archive {
  const pack = packPath(store, month);
  return inTransaction(store.db, () => {
    const window = windowAt(store, month);
    if (window === undefined) throw new Error(`there is no window ${month}`);
    if (window.hash !== null) {
      checkPack(pack, window.hash);
      return { pack, hash: window.hash };
    }
    let quads = 0;
    const pieces = livePieces(store, month, window.iri).map((piece) => (quads += countQuads(piece.text), piece));
    unlessMissing(() => Deno.removeSync(pack));
    const hash = writePack(pack, pieces, ({ offset, length, hash }, runs) => {
      for (const run of runs) store.run("INSERT INTO blocks VALUES (?, ?, ?, ?, ?)", month, run, offset, length, hash);
    });
    syncDir(store.dir);
    checkPack(pack, hash);
    store.run("UPDATE windows SET hash = ?, quads = ? WHERE month = ?", hash, quads, month);
    store.run("DELETE FROM nodes WHERE graph = ?", month);
    return { pack, hash };
  });
}

/** Moves a window from its pack back to the database. The pack stays until the next freeze replaces it. */
export function thaw(store: GraphStore, month: string): void {
  inTransaction(store.db, () => {
    const window = windowAt(store, month);
    if (!window?.hash) return;
    for (const text of frozenText(store, window)) store.add(month, parseNodes(text, "N-Quads"));
    store.run("DELETE FROM blocks WHERE month = ?", month);
    store.run("UPDATE windows SET hash = NULL, quads = NULL WHERE month = ?", month);
  });
}

/** Checks a frozen window's whole pack against its hash. */
export function checkFrozen(store: GraphStore, { month, hash }: WindowRow): void {
  checkPack(packPath(store, month), hash ?? "");
}

/** Yields all the N-Quads of a frozen window, a block at a time. */
export function* frozenText(store: GraphStore, window: WindowRow): Generator<string> {
  checkFrozen(store, window);
  const sql = "SELECT DISTINCT offset, length, hash FROM blocks WHERE month = ? ORDER BY offset";
  for (const block of store.all<Block>(sql, window.month)) yield readBlock(packPath(store, window.month), block);
}

/**
 * Returns a function that reads one run's subjects from its blocks. It caches the last block, since neighbouring runs
 * share one.
 */
export function frozenReader(store: GraphStore): (month: string, run: string, blocks: Block[]) => Nodes {
  let last: { hash: string; nodes: Nodes } | undefined;
  return (month, run, blocks) => {
    const found: Nodes = new Map();
    for (const block of blocks) {
      if (last?.hash !== block.hash) {
        last = { hash: block.hash, nodes: parseNodes(readBlock(packPath(store, month), block), "N-Quads") };
      }
      for (const [subject, facts] of last.nodes) if (storedRunOf(subject, facts) === run) found.set(subject, facts);
    }
    return found;
  };
}
