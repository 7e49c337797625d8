// Moves old evidence out of the store. Each step can be repeated, so after a crash it is simply run again.
import { Failure, messageOf } from "../../host/failure.ts";
import { tryLockFile } from "../../host/file_lock.ts";
import { absolute } from "../../host/paths.ts";
import { makePrivateDir } from "../../host/private_files.ts";
import type { SigningKey } from "../../seal/ed25519.ts";
import type { Gate } from "../admit/gate.ts";
import type { ChainOptions } from "../evidence/audit_chain.ts";
import { auditGate, gateHead } from "../evidence/audit_gate.ts";
import { checkSegment } from "../evidence/check_segment.ts";
import { firstSeqOf, timeOfBlock } from "../model/record.ts";
import type { Segment } from "../model/rows.ts";
import { readSegmentFile } from "../store/archive/segment_file.ts";
import { archiveDirOf } from "../store/settings.ts";
import { hookAgentOf, pruneRows } from "./prune_rows.ts";
import type { Trim } from "./trim.ts";
import { writeSegments } from "./write_segments.ts";

/** About what can be rewritten in a second. */
const MAX_REWRITE_BYTES = 64 << 20;

/** What to archive, and how. */
export interface ArchiveOptions
  extends Pick<ChainOptions, "excuse">, Partial<Pick<Trim, "compact" | "maxRewriteBytes">> {
  /** Evidence from before this Unix second is moved. */
  beforeTs: number;
  /** The directory to write to, if not the store's own archive directory. */
  dir?: string;
  /** Returns the key that signs manifests. Called only if there is something to archive. */
  key(): Promise<SigningKey>;
  progress?(label: string, total: number): Disposable & { update(done: number): void };
}

/** What a run of `archive` did. */
export interface Archived {
  records: number;
  segments: number;
  /** The size of those segments. */
  bytes: number;
  dir: string;
  /** How many dead conversation leases were deleted, and how many other rows. */
  leases: number;
  rows: number;
  /** Whether the store keeps much free space, which new records will use. */
  keepsFreeSpace: boolean;
}

/**
 * Archives old evidence, deletes it from the store and the JSONL file, and deletes the rows that ended before it.
 * @throws {Failure} `audit_failed` when that evidence is not intact; `conflict` when it is being archived already.
 */
export async function archive(gate: Gate, options: ArchiveOptions): Promise<Archived> {
  const { settings } = gate;
  const archiveDir = archiveDirOf(settings);
  const dir = options.dir === undefined ? undefined : absolute(options.dir);
  for (const path of [archiveDir, dir ?? archiveDir]) makeDirectory(path);
  using _lock = lockArchive(archiveDir);
  const { storeId } = await gateHead(gate);
  const segments = await Array.fromAsync(gate.reports.rows("segment"));
  const archivedSeq = segments.at(-1)?.lastSeq ?? 0;
  const hooked = new Set<string>();
  const throughSeq = await checkOldEvidence(gate, { ...options, last: segments.at(-1), hooked });
  const done = { records: throughSeq - archivedSeq, segments: 0, bytes: 0, dir: dir ?? archiveDir, leases: 0, rows: 0 };
  if (throughSeq > archivedSeq) {
    await requireLastSegment(segments, { storeId, archiveDir, excuse: options.excuse });
    const key = await options.key();
    const { leases, others } = await pruneRows(gate, { ts: options.beforeTs, seq: throughSeq, hooked });
    using bar = options.progress?.("archiving", done.records);
    const onProgress = (seq: number): void => bar?.update(seq - archivedSeq);
    const { count, bytes } = await writeSegments(gate, { storeId, segments, throughSeq, dir, key, onProgress });
    Object.assign(done, { segments: count, bytes, leases, rows: others });
  }
  const trim = {
    throughSeq,
    compact: options.compact ?? false,
    maxRewriteBytes: options.maxRewriteBytes ?? MAX_REWRITE_BYTES,
    // After a crash or a restore, the store may have the only intact copy of records that were archived long ago.
    async confirmCopies(firstSeq: number): Promise<void> {
      for await (const segment of gate.reports.rows("segment")) {
        if (segment.lastSeq >= firstSeq && !segment.detached) readSegmentFile(segment, archiveDir, "records");
      }
    },
  };
  const keepsFreeSpace = settings.storeUrl === undefined
    ? await (await import("./trim_sqlite.ts")).trimSqlite(settings, trim)
    : await (await import("./trim_postgres.ts")).trimPostgres(settings.storeUrl, trim).then(() => false);
  return { ...done, keepsFreeSpace };
}

function makeDirectory(path: string): void {
  try {
    makePrivateDir(path);
    if (!Deno.statSync(path).isDirectory) throw new Error("it is not a directory");
  } catch (error) {
    throw new Failure("bad_request", `cannot keep segments in '${path}': ${messageOf(error)}`);
  }
}

/**
 * Checks that this host can read the last segment. Otherwise it would start a second archive that no other host could
 * read.
 */
async function requireLastSegment(
  segments: readonly Segment[],
  { excuse, ...place }: Pick<ChainOptions, "storeId" | "excuse"> & { archiveDir: string },
): Promise<void> {
  const last = segments.at(-1);
  if (last === undefined || last.detached) return;
  const bad = await checkSegment(last, { ...place, previous: segments.at(-2), keys: undefined });
  if (bad === undefined || excuse?.({ seq: last.firstSeq, problem: bad.text }, bad.text)) return;
  throw new Failure("audit_failed", `nothing was archived, because ${bad.text}`);
}

function lockArchive(archiveDir: string): Disposable {
  const lock = tryLockFile(`${archiveDir}/.lock`);
  if (lock === undefined) throw new Failure("conflict", "another `archive` is running on this store; let it finish");
  return lock;
}

/**
 * Verifies the chain of the records to archive, and adds the agents that hooks serve to `hooked`. Returns the seq of
 * the last of those records.
 */
async function checkOldEvidence(
  gate: Gate,
  { beforeTs, last, hooked, excuse, progress }: ArchiveOptions & { last: Segment | undefined; hooked: Set<string> },
): Promise<number> {
  const afterSeq = last?.lastSeq ?? 0;
  let untilSeq = afterSeq;
  for await (const block of gate.reports.evidence({ afterSeq })) {
    if (timeOfBlock(block) >= beforeTs) break;
    // Never end on one of DeadBolt's records (their lines end in `ts`): only the migration record after them proves
    // them.
    if (block.lines.endsWith("]}\n") && firstSeqOf(block) > afterSeq) untilSeq = block.seq;
  }
  if (untilSeq === afterSeq) return afterSeq;
  using bar = progress?.("checking evidence", untilSeq - afterSeq);
  const { finding } = await auditGate(gate, {
    ...{ from: last && { seq: last.lastSeq, cid: last.head }, untilSeq, excuse },
    visit({ seq }, _line, event): void {
      bar?.update(seq - afterSeq);
      const agentId = event && hookAgentOf(event);
      if (agentId !== undefined) hooked.add(agentId);
    },
  });
  if (finding === undefined) return untilSeq;
  const advice = "`heddle acknowledge` accepts a finding";
  throw new Failure(
    "audit_failed",
    `nothing was archived, because record ${finding.seq} ${finding.problem}; ${advice}`,
  );
}
