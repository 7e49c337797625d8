// Scripts define a workflow again before each start, so finding one version must not cost more as they pile up.
import type { JsonObject } from "../../seal/json.ts";
import { sha256Hex } from "../../seal/sha256.ts";
import { encodeLine } from "../model/encode_line.ts";
import { type DefineRecord, isDefineRecord } from "../model/record.ts";
import { definitionSeal, recordHash } from "../model/seal_record.ts";
import { toWorkflow, type Workflow } from "../model/workflow.ts";
import type { LogIndex } from "./log_index.ts";

const MAX_CACHED = 1000;
const LATEST = "FROM defines WHERE name = ? AND seq <= ? ORDER BY seq DESC LIMIT 1";

/** What two records of one version share: all but the time, and of a seal only who made it. */
export function contentOf(record: DefineRecord): string {
  return sha256Hex(encodeLine({ ...record, at: null, seal: definitionSeal(record)?.key ?? record.seal }));
}

/** Indexes a definition, and tells whether it is a new version. */
export function noteDefine(index: LogIndex, seq: number, record: DefineRecord): boolean {
  const content = contentOf(record);
  const last = index.get<{ content: string; original: number }>(`SELECT content, original ${LATEST}`, record.name, seq);
  const original = last?.content === content ? last.original : seq;
  index.run(
    "INSERT INTO defines VALUES (?, ?, ?, ?, ?)",
    record.name,
    seq,
    recordHash(record, null),
    content,
    original,
  );
  return original === seq;
}

/** The versions of the workflows in one state of a log. The index only says where to read. */
export class Versions {
  readonly #index: LogIndex;
  readonly #recordAt: (seq: number) => JsonObject | undefined;
  readonly #found = new Map<string, readonly Workflow[]>();

  constructor(index: LogIndex, recordAt: (seq: number) => JsonObject | undefined) {
    this.#index = index;
    this.#recordAt = recordAt;
  }

  /** Every version of a workflow, newest first. */
  all(name: string): readonly Workflow[] {
    return this.#select("SELECT seq FROM defines WHERE name = ? AND seq = original ORDER BY seq DESC", name);
  }

  /** The version that was the newest at a place in the log, or is now. */
  newest(name: string, seq: number = Number.MAX_SAFE_INTEGER): Workflow | undefined {
    return this.#select(`SELECT original AS seq ${LATEST}`, name, seq)[0];
  }

  /** The version that a seal names. */
  withDigest(name: string, digest: string): Workflow | undefined {
    const sql = "SELECT seq FROM defines INDEXED BY defines_by_digest WHERE name = ? AND digest = ? LIMIT 1";
    return this.#select(sql, name, digest).find((version) => version.digest === digest);
  }

  /** The versions that a run may follow: the one that its seal names, or with no seal any. */
  candidates(name: string, digest: string | undefined): readonly Workflow[] {
    if (digest === undefined) return this.all(name);
    const version = this.withDigest(name, digest);
    return version === undefined ? [] : [version];
  }

  /** The seqs of a version's first and last records, where it was last brought in before a seq. */
  placesOf({ name, digest }: Workflow, beforeSeq: number = Number.MAX_SAFE_INTEGER): number[] {
    const sql = `SELECT original FROM defines INDEXED BY defines_by_digest WHERE name = ? AND digest = ? AND seq < ?
      ORDER BY seq DESC LIMIT 1`;
    const first = this.#index.get<{ original: number }>(sql, name, digest, beforeSeq)?.original ?? -1;
    const lastSql = "SELECT seq FROM defines WHERE name = ? AND original = ? ORDER BY seq DESC LIMIT 1";
    const last = this.#index.get<{ seq: number }>(lastSql, name, first)?.seq;
    return last === undefined ? [] : [...new Set([first, last])];
  }

  /** The seq of the first record of each version of every workflow, in order. */
  firstPlaces(): number[] {
    const sql = "SELECT seq FROM defines WHERE seq = original ORDER BY seq";
    return this.#index.all<{ seq: number }>(sql).map(({ seq }) => seq);
  }

  /** How many versions a workflow has. */
  count(name: string): number {
    const sql = "SELECT count(*) AS count FROM defines WHERE name = ? AND seq = original";
    return this.#index.get<{ count: number }>(sql, name)?.count ?? 0;
  }

  #select(sql: string, name: string, ...more: (string | number)[]): readonly Workflow[] {
    if (this.#found.size > MAX_CACHED) this.#found.clear();
    return this.#found.getOrInsertComputed(
      JSON.stringify([name, ...more]),
      () =>
        this.#index.all<{ seq: number }>(sql, name, ...more).map(({ seq }) => this.#recordAt(seq) ?? {})
          .filter(isDefineRecord).filter((record) => record.name === name).map(toWorkflow),
    );
  }
}
