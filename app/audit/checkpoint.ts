import { type Clock, isoSecond, systemClock } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import { processEnv } from "../../host/paths.ts";
import { type ChainHead, type Checkpoint, signCheckpoint } from "../../seal/checkpoint.ts";
import { upgradeLog } from "../../shuttle/keys/adopt.ts";
import { attestingKey, operatorKeysOf, writeUnlessDenied } from "../../shuttle/keys/operator.ts";
import { noteJob } from "../../shuttle/runs/job_times.ts";
import { openShuttle } from "../open_shuttle.ts";
import { type Audit, audit, type AuditOptions } from "./audit.ts";
import { type Boundary, readBoundary, signBoundary } from "./boundary.ts";

/** Where the last checkpoint's audit ended, beside the workflow log. It can be deleted at any time. */
const AUDITED_FILE = "audited.jsonl";
const NO_GATE: Boundary = { gate: { id: "", records: 0, head: "" }, migrated: 0, body: "" };

/**
 * Audits both histories, then signs their heads with the operator's key, which is created on first use. Unless `full`
 * is set, it checks only the records added since the last checkpoint: the new head's hash covers the old records as
 * they were then.
 * @throws {Failure} `audit_failed` on a finding, unless `force` is set, because a signature would make a faulty history
 * look trustworthy; `no_key` when the operator's key is lost.
 */
export async function checkpoint(
  options: Pick<AuditOptions, "env" | "progress"> & { force?: boolean; full?: boolean; clock?: Clock } = {},
): Promise<Checkpoint> {
  const { env = processEnv, clock = systemClock } = options;
  using shuttle = openShuttle({ env, clock });
  await upgradeLog(shuttle);
  const { settings } = shuttle;
  const path = `${settings.stateDir}/${AUDITED_FILE}`;
  const last = options.full ? undefined : await readBoundary(path, await operatorKeysOf(settings));
  const resume = typeof last === "object" ? last : undefined;
  const asked = { ...options, isForSigning: true, boundaryAt: "end" } as const;
  let found = await audit({ ...asked, resume });
  // Only a full audit can say what is wrong. A history that does not continue may also be valid, as after a restore.
  const hasResumed = (found.gate?.boundary ?? 0) === resume?.gate.records;
  if (resume !== undefined && (found.findingCount > 0 || !hasResumed)) found = await audit(asked);
  refuseFindings(found, { what: "no checkpoint was signed", force: options.force });
  const facts = { at: isoSecond(clock()), gate: headOf(found.gate), workflows: headOf(found.workflows) };
  const key = await attestingKey(shuttle);
  if (found.findingCount === 0) {
    const reached = { ...found.boundary ?? NO_GATE, workflows: facts.workflows ?? undefined };
    writeUnlessDenied(path, await signBoundary(reached, key));
  }
  await noteJob(shuttle, "checkpoint");
  return await signCheckpoint(facts, key);
}

/**
 * Refuses to sign a history whose audit has findings.
 * @throws {Failure} `audit_failed`, unless `force` is set.
 */
export function refuseFindings(
  { findings: [finding] }: Audit,
  { what, force, canForce = true }: { what: string; force?: boolean; canForce?: boolean },
): void {
  if (finding === undefined || (force && canForce)) return;
  throw new Failure(
    "audit_failed",
    `${what}, because the audit fails: ${finding.problem}\n` +
      "`heddle audit` lists every finding, and `heddle acknowledge` accepts one" +
      (canForce ? "; --force signs the histories as they stand" : ""),
  );
}

function headOf(half: ChainHead | undefined): ChainHead | null {
  return half === undefined ? null : { id: half.id, records: half.records, head: half.head };
}
