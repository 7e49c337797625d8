// Scripts define a workflow again before each start, so finding one version must not cost more as they pile up.
import type { JsonObject } from "../../../seal/json.ts";
import { type DefineRecord, isDefineRecord } from "../../model/record.ts";
import { recordHash } from "../../model/seal_record.ts";
import { toWorkflow, type Workflow } from "../../model/workflow.ts";
import { contentOf } from "../index_line.ts";
import type { Versions } from "../run_log.ts";
import type { LogIndex } from "./log_index.ts";

const MAX_CACHED = 1000;
const LATEST = "FROM defines WHERE name = ? AND seq <= ? ORDER BY seq DESC LIMIT 1";

/** Indexes a definition, and returns whether it is a new version. */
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

/**
 * The versions of the workflows in one state of a log. The index supplies only positions; records are read from the
 * log.
 */
export class FileVersions implements Versions {
  readonly #index: LogIndex;
  readonly #recordAt: (seq: number) => JsonObject | undefined;
  readonly #found = new Map<string, readonly Workflow[]>();

  constructor(index: LogIndex, recordAt: (seq: number) => JsonObject | undefined) {
    this.#index = index;
    this.#recordAt = recordAt;
  }

  names(): string[] {
    return this.#index.all<{ name: string }>("SELECT DISTINCT name FROM defines").map(({ name }) => name);
  }

  all(name: string): readonly Workflow[] {
    return this.#select("SELECT seq FROM defines WHERE name = ? AND seq = original ORDER BY seq DESC", name);
  }

  newest(name: string, seq: number = Number.MAX_SAFE_INTEGER): Workflow | undefined {
    return this.#select(`SELECT original AS seq ${LATEST}`, name, seq)[0];
  }

  withDigest(name: string, digest: string): Workflow | undefined {
    const sql = "SELECT seq FROM defines INDEXED BY defines_by_digest WHERE name = ? AND digest = ? LIMIT 1";
    return this.#select(sql, name, digest).find((version) => version.digest === digest);
  }

  placesOf({ name, digest }: Workflow, beforeSeq: number = Number.MAX_SAFE_INTEGER): number[] {
    const sql = `SELECT original FROM defines INDEXED BY defines_by_digest WHERE name = ? AND digest = ? AND seq < ?
      ORDER BY seq DESC LIMIT 1`;
    const first = this.#index.get<{ original: number }>(sql, name, digest, beforeSeq)?.original ?? -1;
    const lastSql = "SELECT seq FROM defines WHERE name = ? AND original = ? ORDER BY seq DESC LIMIT 1";
    const last = this.#index.get<{ seq: number }>(lastSql, name, first)?.seq;
    return last === undefined ? [] : [...new Set([first, last])];
  }

  firstPlaces(): number[] {
    const sql = "SELECT seq FROM defines WHERE seq = original ORDER BY seq";
    return this.#index.all<{ seq: number }>(sql).map(({ seq }) => seq);
  }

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
