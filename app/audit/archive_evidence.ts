// Archives and detaches evidence with the operator's key. Acknowledged findings do not stop either.
import type { Gate } from "../../gate/admit/gate.ts";
import { detachSegments } from "../../gate/controls/segments.ts";
import { archive, type Archived, type ArchiveOptions } from "../../gate/recovery/archive.ts";
import { archiveDirOf } from "../../gate/store/settings.ts";
import { Failure } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import { writePrivate } from "../../host/private_files.ts";
import { attestingKey, knownOperatorKeys } from "../../shuttle/keys/operator.ts";
import { openShuttle } from "../open_shuttle.ts";
import { readAcknowledgements } from "./acknowledgements.ts";
import { audit, type AuditOptions } from "./audit.ts";

import { boundaryName } from "./audit_segments.ts";
import { signBoundary } from "./boundary.ts";
import { refuseFindings } from "./checkpoint.ts";
import { Findings } from "./findings.ts";
import { excuseBy } from "./walk_evidence.ts";

/**
 * Moves old evidence to segments that the operator's key signs.
 * @throws {Failure} as {@link archive} does.
 */
export async function archiveEvidence(
  gate: Gate,
  options: Omit<ArchiveOptions, "key" | "excuse"> & { env?: Env },
): Promise<Archived> {
  using shuttle = openShuttle({ env: options.env });
  const findings = new Findings();
  const checks = { keys: await knownOperatorKeys(shuttle), report: () => false };
  for (const { finding } of await readAcknowledgements(shuttle.log, checks)) {
    findings.acknowledgedIds.add(finding);
  }
  return await archive(gate, {
    ...options,
    key: () => attestingKey(shuttle),
    excuse: excuseBy(findings.reporter("gate")),
  });
}

/**
 * Audits, then signs a boundary after the segments that end before `beforeTs`, so that their files can be removed.
 * Returns those segments' paths (without extensions) and the boundary's path. It deletes nothing.
 * @throws {Failure} `audit_failed` on a finding, which the boundary would hide.
 */
export async function detachEvidence(
  gate: Gate,
  options: Pick<AuditOptions, "env" | "progress"> & { beforeTs: number },
): Promise<{ throughSeq: number; paths: string[]; boundaryPath: string } | undefined> {
  const all = await Array.fromAsync(gate.reports.rows("segment"));
  const firstKept = all.findIndex(({ lastTs }) => lastTs >= options.beforeTs);
  const segments = (firstKept === -1 ? all : all.slice(0, firstKept)).filter(({ detached }) => !detached);
  const last = segments.at(-1);
  if (last === undefined) return undefined;
  const found = await audit({ ...options, isForSigning: true, boundaryAt: last.lastSeq });
  refuseFindings(found, { what: "nothing was detached", canForce: false });
  const { boundary } = found;
  if (boundary === undefined || boundary.gate.records <= boundary.migrated) {
    throw new Failure(
      "bad_request",
      `cannot start audits after record ${last.lastSeq}, which is lost or came from DeadBolt; give a later time`,
    );
  }
  const archiveDir = archiveDirOf(gate.settings);
  // The boundary goes in the newest segment's directory, which every host of a shared store can read.
  const boundaryPath = `${all.at(-1)?.dir ?? archiveDir}/${boundaryName(boundary.gate.id, last.lastSeq)}`;
  using shuttle = openShuttle({ env: options.env });
  const key = await attestingKey(shuttle);
  writePrivate(boundaryPath, await signBoundary(boundary, key), { replace: true });
  await gate.control((ledger) => detachSegments(ledger, segments.map(({ firstSeq }) => firstSeq), last.lastSeq));
  return {
    throughSeq: last.lastSeq,
    boundaryPath,
    paths: segments.map(({ dir, name }) => `${dir ?? archiveDir}/${name}`),
  };
}
