import { type Clock, isoSecond, systemClock } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import { processEnv } from "../../host/paths.ts";
import { type ChainHead, type Checkpoint, signCheckpoint } from "../../seal/checkpoint.ts";
import { upgradeLog } from "../../shuttle/keys/adopt.ts";
import { operatorKey } from "../../shuttle/keys/operator.ts";
import { openShuttle } from "../open_shuttle.ts";
import { type Audit, audit, type AuditOptions } from "./audit.ts";

/**
 * Audits both histories, then signs where they stand with the operator's key, which is made on first use.
 * @throws {Failure} `audit_failed` on a finding, unless `force` is set: a signature would lend it credit. `no_key`
 * when the operator's key is lost.
 */
export async function checkpoint(
  options: Pick<AuditOptions, "env" | "progress"> & { force?: boolean; clock?: Clock } = {},
): Promise<Checkpoint> {
  const { env = processEnv, clock = systemClock } = options;
  using shuttle = openShuttle({ env, clock });
  await upgradeLog(shuttle);
  const found = await audit(options);
  refuseFindings(found, { what: "no checkpoint was signed", force: options.force });
  const { gate, workflows } = found;
  const facts = { at: isoSecond(clock()), gate: headOf(gate), workflows: headOf(workflows) };
  return await signCheckpoint(facts, await operatorKey(shuttle.settings));
}

/**
 * Stops short of signing what an audit has found fault with.
 * @throws {Failure} `audit_failed`, unless `force` is set.
 */
export function refuseFindings(
  { findings: [finding] }: Audit,
  { what, force }: { what: string; force?: boolean },
): void {
  if (finding === undefined || force) return;
  throw new Failure(
    "audit_failed",
    `${what}, because the audit fails: ${finding.problem}\n` +
      "`heddle audit` lists every finding; --force signs the histories as they stand",
  );
}

function headOf(half: ChainHead | undefined): ChainHead | null {
  return half === undefined ? null : { id: half.id, records: half.records, head: half.head };
}
