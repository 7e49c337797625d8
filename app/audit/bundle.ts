// A bundle is both histories up to one signed checkpoint, as plain files that can be audited anywhere.
import * as v from "valibot";
import { auditChain } from "../../gate/evidence/audit_chain.ts";
import { linesOf } from "../../gate/model/record.ts";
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
import { operatorKey } from "../../shuttle/keys/operator.ts";
import { keyList } from "../../shuttle/keys/registration.ts";
import { gateFinder } from "../join/guard_moves.ts";
import { logPlace } from "../join/sound_run.ts";
import { openShuttle } from "../open_shuttle.ts";
import { type Audit, audit, auditHistories, type AuditOptions, type Histories } from "./audit.ts";
import { evidenceAudit } from "./audit_evidence.ts";
import { refuseFindings } from "./checkpoint.ts";
import { currentHeads } from "./current_heads.ts";

const TYPE = "heddle-bundle";
const VERSION = 1;
const MAX_SMALL_FILE_BYTES = 1 << 16;
const FILES = {
  manifest: "bundle.json",
  checkpoint: "checkpoint.json",
  gate: "evidence.jsonl",
  workflows: "runs.jsonl",
  keys: "claimed-keys.json",
};
/** Half of a surrogate pair has no canonical form. */
const TEXT = v.pipe(v.string(), v.check((text) => text.isWellFormed()));
const MANIFEST = v.object({
  type: v.literal(TYPE),
  version: v.literal(VERSION),
  namespace: TEXT,
  host: TEXT,
  log_dir: TEXT,
  signature: v.string(),
});

type Manifest = v.InferOutput<typeof MANIFEST>;

/**
 * Audits, then writes a bundle to a new or empty directory. Gives its checkpoint.
 * @throws {Failure} `bad_request` when the directory holds something; `audit_failed` on a finding, unless `force` is set.
 */
export async function writeBundle(
  dir: string,
  options: Pick<AuditOptions, "env" | "progress"> & { force?: boolean } = {},
): Promise<Checkpoint> {
  const { env = processEnv } = options;
  const existing = unlessMissing(() => Deno.statSync(dir));
  if (existing !== undefined && (!existing.isDirectory || [...Deno.readDirSync(dir)].length > 0)) {
    throw new Failure("bad_request", `'${dir}' is not an empty directory; name a new one`);
  }
  using shuttle = openShuttle(options);
  await upgradeLog(shuttle);
  refuseFindings(await audit(options), { what: "no bundle was written", force: options.force });
  using finder = gateFinder(env);
  const { log, settings: { stateDir, namespace } } = shuttle;
  const gate = await finder.find();
  const heads = await currentHeads(log, gate);
  const key = await operatorKey(shuttle.settings);
  const checkpoint = await signCheckpoint({ at: isoSecond(shuttle.clock()), ...heads }, key);

  makePrivateDir(dir);
  async function write(name: string, lines: Iterable<string> | AsyncIterable<string>): Promise<void> {
    using file = createPrivate(`${dir}/${name}`);
    await printLines(lines, (text) => writeAll(file, text));
    file.syncSync();
  }
  async function* evidence(): AsyncGenerator<string> {
    if (gate === undefined || !heads.gate?.records) return;
    for await (const line of linesOf(gate.reports.evidence())) {
      yield line;
      if (line.startsWith(`{"cid":"${heads.gate.head}"`)) return;
    }
  }
  await write(FILES.gate, evidence());
  await write(FILES.workflows, log.entries().take(heads.workflows?.records ?? 0).map(({ text }) => text));
  await write(FILES.keys, [JSON.stringify(keyList(await listKeys(shuttle)))]);
  await write(FILES.checkpoint, [JSON.stringify(checkpoint)]);
  // It goes last, so that a bundle that was not finished is none.
  const { host, logDir } = logPlace(stateDir);
  const manifest = { type: TYPE, version: VERSION, namespace, host, log_dir: logDir } as const;
  const signature = await key.sign(manifestMessage(manifest, checkpoint));
  await write(FILES.manifest, [JSON.stringify({ ...manifest, signature })]);
  return checkpoint;
}

/**
 * Audits a bundle, and reads nothing else but what the options give. Both histories must end at its checkpoint.
 * @throws {Failure} when a file of it is missing or malformed, or it holds no record.
 */
export async function auditBundle(dir: string, options: Omit<AuditOptions, "env"> = {}): Promise<Audit> {
  const manifest = readManifest(dir);
  const { namespace, host, log_dir: logDir } = manifest;
  const path = `${dir}/${FILES.checkpoint}`;
  const own = parseCheckpoints(readInput(path, MAX_SMALL_FILE_BYTES), path);
  const [{ gate = null, workflows = null } = {}] = own;
  for (const name of [FILES.gate, FILES.workflows]) {
    if (unlessMissing(() => Deno.statSync(`${dir}/${name}`))?.isFile) continue;
    throw new Failure("not_found", `the bundle '${dir}' lacks its ${name}`);
  }
  if (!gate?.records && !workflows?.records) throw new Failure("not_found", `the bundle '${dir}' holds no records`);
  const histories: Histories = {
    ...{ stateDir: dir, bundleDir: dir, namespace, place: { host, logDir }, ends: { gate, workflows } },
    doubt: await isSigned(manifest, own[0]) ? undefined : `${FILES.manifest} was edited, or is of another checkpoint`,
    async *evidenceAfter() {},
    async auditEvidence(checks) {
      // A bundle that has come by way of Windows may have other line ends, and a blank last line.
      const lines = readLines(`${dir}/${FILES.gate}`, { finished: true }).map((line) => line.trim()).filter(Boolean);
      if (gate !== null) {
        return await evidenceAudit(gate, checks, (chain) => auditChain(lines, { ...chain, storeId: gate.id }));
      }
      if (checks.anchors.length > 0 || [...lines.take(1)].length > 0) checks.onFinding("its checkpoint names no gate");
      return undefined;
    },
  };
  return await auditHistories(histories, { ...options, checkpoints: [...own, ...options.checkpoints ?? []] });
}

/** The place of the log decides whether a run that the gate saw is missing or is another host's, so it is signed. */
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
  if (isObject(manifest) && manifest.type === TYPE && Number(manifest.version) > VERSION) {
    throw new Failure("newer_format", `'${dir}' is a version ${manifest.version} bundle; upgrade Heddle to read it`);
  }
  throw new Failure("bad_request", `'${path}' is not what \`heddle bundle\` writes`);
}
