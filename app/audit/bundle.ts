// A bundle is both histories up to one signed checkpoint, as plain files that can be audited anywhere.
import * as v from "valibot";
import type { Gate } from "../../gate/admit/gate.ts";
import { auditChain } from "../../gate/evidence/audit_chain.ts";
import { gateHead } from "../../gate/evidence/audit_gate.ts";
import { JournalCursor } from "../../gate/evidence/journaled_calls.ts";
import { eventOfLine } from "../../gate/evidence/windows.ts";
import { linesOf, recordsOf } from "../../gate/model/record.ts";
import { isoSecond } from "../../host/clock.ts";
import { Failure, unlessMissing } from "../../host/failure.ts";
import { printLines } from "../../host/output.ts";
import { processEnv } from "../../host/paths.ts";
import { createPrivate, makePrivateDir, writeAll } from "../../host/private_files.ts";
import { readInput } from "../../host/read_input.ts";
import { readLines } from "../../host/read_lines.ts";
import { type Checkpoint, parseCheckpoints, signCheckpoint } from "../../seal/checkpoint.ts";
import { verifySignature } from "../../seal/ed25519.ts";
import { canonical, isObject, parseStrict } from "../../seal/json.ts";
import { upgradeLog } from "../../shuttle/keys/adopt.ts";
import { listKeys } from "../../shuttle/keys/manage_keys.ts";
import { attestingKey } from "../../shuttle/keys/operator.ts";
import { keyList } from "../../shuttle/keys/registration.ts";
import { FileLog } from "../../shuttle/log/file/file_log.ts";
import { logLines } from "../../shuttle/log/run_log.ts";
import { gateFinder } from "../join/guard_moves.ts";
import { logPlace } from "../join/sound_run.ts";
import { openShuttle } from "../open_shuttle.ts";
import { ACKNOWLEDGEMENTS_FILE } from "./acknowledgements.ts";
import { type Audit, audit, auditHistories, type AuditOptions, type Histories } from "./audit.ts";
import { type Boundary, readBoundary, signBoundary } from "./boundary.ts";
import { bundledJournal, JOURNAL_FILE, journalLines } from "./bundled_journal.ts";
import { refuseFindings } from "./checkpoint.ts";
import { currentHeads } from "./current_heads.ts";
import { requireUtf8Bundle } from "./require_utf8_bundle.ts";
import { type EvidenceChecks, walkEvidence } from "./walk_evidence.ts";

const TYPE = "heddle-bundle";
const VERSION = 1;
/** The version of a bundle that starts at a boundary, which a program that knows only version 1 could not audit. */
const PARTIAL_VERSION = 2;
const MAX_SMALL_FILE_BYTES = 1 << 16;
const FILES = {
  manifest: "bundle.json",
  checkpoint: "checkpoint.json",
  gate: "evidence.jsonl",
  workflows: "runs.jsonl",
  keys: "claimed-keys.json",
  boundary: "boundary.jsonl",
};
/** Half of a surrogate pair has no canonical form. */
const TEXT = v.pipe(v.string(), v.check((text) => text.isWellFormed()));
const MANIFEST = v.object({
  type: v.literal(TYPE),
  version: v.picklist([VERSION, PARTIAL_VERSION]),
  namespace: TEXT,
  host: TEXT,
  log_dir: TEXT,
  signature: v.string(),
});

type Manifest = v.InferOutput<typeof MANIFEST>;

/**
 * Audits, then writes a bundle to a new or empty directory and returns its checkpoint. With `sinceTs`, or once segment
 * files have been removed, the gate's evidence starts at a signed boundary after record `afterSeq`.
 * @throws {Failure} `bad_request` when the directory is not empty; `audit_failed` on a finding, unless `force` is set.
 */
export async function writeBundle(
  dir: string,
  options: Pick<AuditOptions, "env" | "progress"> & { force?: boolean; sinceTs?: number; journal?: boolean } = {},
): Promise<Checkpoint & { afterSeq: number }> {
  const { env = processEnv } = options;
  const existing = unlessMissing(() => Deno.statSync(dir));
  if (existing !== undefined && (!existing.isDirectory || [...Deno.readDirSync(dir)].length > 0)) {
    throw new Failure("bad_request", `'${dir}' is not an empty directory; name a new one`);
  }
  using shuttle = openShuttle(options);
  await upgradeLog(shuttle);
  using finder = gateFinder(env);
  const boundaryAt = options.sinceTs === undefined ? 0 : await lastSeqBefore(await finder.find(), options.sinceTs);
  const found = await audit({ ...options, isForSigning: true, boundaryAt });
  const { boundary } = found;
  const afterSeq = boundary?.gate.records ?? 0;
  // A boundary would hide a finding from before it.
  refuseFindings(found, { what: "no bundle was written", force: options.force, canForce: boundaryAt === 0 });
  const { log, settings: { namespace } } = shuttle;
  const gate = await finder.find();
  const heads = await currentHeads(log, gate);
  const key = await attestingKey(shuttle);
  const checkpoint = await signCheckpoint({ at: isoSecond(shuttle.clock()), ...heads }, key);

  makePrivateDir(dir);
  async function write(name: string, lines: Iterable<string> | AsyncIterable<string>): Promise<void> {
    using file = createPrivate(`${dir}/${name}`);
    await printLines(lines, (text) => writeAll(file, text));
    file.syncSync();
  }
  async function* evidence(): AsyncGenerator<string> {
    if (gate === undefined || !heads.gate?.records || heads.gate.records === afterSeq) return;
    for await (const line of linesOf(gate.reports.evidence({ afterSeq, onBadSegment() {} }))) {
      yield line;
      if (line.startsWith(`{"cid":"${heads.gate.head}"`)) return;
    }
  }
  await write(FILES.gate, evidence());
  if (options.journal && gate !== undefined) {
    await write(JOURNAL_FILE, journalLines(gate, { afterSeq, throughSeq: heads.gate?.records ?? 0 }));
  }
  await write(FILES.workflows, logLines(log, heads.workflows?.records ?? 0));
  await write(FILES.keys, [JSON.stringify(keyList(await listKeys(shuttle)))]);
  if (boundary !== undefined) await write(FILES.boundary, [(await signBoundary(boundary, key)).trimEnd()]);
  if (found.acknowledged.length > 0) {
    await write(
      ACKNOWLEDGEMENTS_FILE,
      found.acknowledged.map((each) => JSON.stringify(each)),
    );
  }
  await write(FILES.checkpoint, [JSON.stringify(checkpoint)]);
  // The manifest is written last, so that an unfinished bundle is not mistaken for a complete one.
  const { host, logDir } = logPlace(log);
  const manifest = {
    type: TYPE,
    version: boundary ? PARTIAL_VERSION : VERSION,
    namespace,
    host,
    log_dir: logDir,
  } as const;
  const signature = await key.sign(manifestMessage(manifest, checkpoint));
  await write(FILES.manifest, [JSON.stringify({ ...manifest, signature })]);
  return { ...checkpoint, afterSeq };
}

/**
 * Returns the number of the last record before a time, or 0 if it came from DeadBolt, since no boundary can follow such
 * a record.
 */
async function lastSeqBefore(gate: Gate | undefined, sinceTs: number): Promise<number> {
  if (gate === undefined) return 0;
  const { seq: headSeq } = await gateHead(gate);
  for await (const { seq, kind, ts } of recordsOf(gate.reports.evidence({ sinceTs }))) {
    return ts !== undefined || kind === "migration" ? 0 : seq - 1;
  }
  return headSeq;
}

/**
 * Audits a bundle, using only its files and `options`. Both histories must end at the bundle's checkpoint.
 * @throws {Failure} when one of its files is missing or malformed, or it contains no records.
 */
export async function auditBundle(dir: string, options: Omit<AuditOptions, "env"> = {}): Promise<Audit> {
  const manifest = readManifest(dir);
  requireUtf8Bundle(dir);
  const { namespace, host, log_dir: logDir } = manifest;
  const path = `${dir}/${FILES.checkpoint}`;
  const own = parseCheckpoints(readInput(path, MAX_SMALL_FILE_BYTES), path);
  const [{ gate = null, workflows = null } = {}] = own;
  for (const name of [FILES.gate, FILES.workflows]) {
    if (unlessMissing(() => Deno.statSync(`${dir}/${name}`))?.isFile) continue;
    throw new Failure("not_found", `the bundle '${dir}' lacks its ${name}`);
  }
  if (!gate?.records && !workflows?.records) throw new Failure("not_found", `the bundle '${dir}' holds no records`);
  using log = new FileLog(dir, { readOnly: true });
  const histories: Histories = {
    ...{ log, stateDir: dir, bundleDir: dir, namespace, place: { host, logDir }, ends: { gate, workflows } },
    manifestProblem: await isSigned(manifest, own[0])
      ? undefined
      : `${FILES.manifest} was edited, or is of another checkpoint`,
    async *evidenceAfter() {},
    async *journaledCalls(throughSeq) {
      const cursor = new JournalCursor(bundledJournal(dir));
      for (const line of readLines(`${dir}/${FILES.gate}`, { finished: true })) {
        const event = line.includes('"kind":"decision"') ? eventOfLine(line.trim()) : undefined;
        if (event?.kind === "decision" && event.seq <= throughSeq) yield { event, entry: await cursor.entryOf(event) };
      }
    },
    async auditEvidence(checks) {
      // A bundle copied through Windows may have CRLF line endings and a blank last line.
      const lines = readLines(`${dir}/${FILES.gate}`, { finished: true }).map((line) => line.trim()).filter(Boolean);
      if (gate !== null) {
        const start = manifest.version === VERSION ? undefined : await boundaryOf(dir, own[0], checks);
        return await walkEvidence(
          gate,
          { ...checks, start },
          (chain) => auditChain(lines, { ...chain, storeId: gate.id }),
        );
      }
      if (checks.anchors.length > 0 || [...lines.take(1)].length > 0) checks.onFinding("its checkpoint names no gate");
      return undefined;
    },
  };
  return await auditHistories(histories, { ...options, checkpoints: [...own, ...options.checkpoints ?? []] });
}

async function boundaryOf(
  dir: string,
  checkpoint: Checkpoint | undefined,
  checks: EvidenceChecks,
): Promise<Boundary | undefined> {
  const boundary = await readBoundary(`${dir}/${FILES.boundary}`, [checkpoint?.key ?? ""]);
  if (typeof boundary === "object" && boundary.gate.id === checkpoint?.gate?.id) return boundary;
  checks.onFinding(`${FILES.boundary} ${typeof boundary === "string" ? boundary : "is of another store"}`);
  return undefined;
}

/**
 * Returns the text that the manifest's signature covers. It includes the log's location, because that decides whether a
 * run that the gate saw is missing or belongs to another host.
 */
function manifestMessage({ namespace, host, log_dir }: Omit<Manifest, "signature">, checkpoint: Checkpoint): string {
  return `${TYPE}-v${VERSION}|${canonical([checkpoint.signature, namespace, host, log_dir])}`;
}

async function isSigned(manifest: Manifest, checkpoint: Checkpoint | undefined): Promise<boolean> {
  return checkpoint !== undefined &&
    await verifySignature(checkpoint.key, manifestMessage(manifest, checkpoint), manifest.signature);
}

function readManifest(dir: string): Manifest {
  const path = `${dir}/${FILES.manifest}`;
  if (!unlessMissing(() => Deno.statSync(dir))?.isDirectory) {
    throw new Failure("not_found", `there is no directory '${dir}'; name one that \`heddle bundle\` wrote`);
  }
  const text = readInput(path, MAX_SMALL_FILE_BYTES);
  const manifest = text.trim() === "" ? null : parseStrict(text);
  if (v.is(MANIFEST, manifest)) return manifest;
  if (isObject(manifest) && manifest.type === TYPE && Number(manifest.version) > PARTIAL_VERSION) {
    throw new Failure("newer_format", `'${dir}' is a version ${manifest.version} bundle; upgrade Heddle to read it`);
  }
  throw new Failure("bad_request", `'${path}' is not what \`heddle bundle\` writes`);
}
