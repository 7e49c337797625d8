import { gateSettings } from "../../gate/store/settings.ts";
import { isoSecond, systemClock } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import { osUser } from "../../host/os_user.ts";
import { processEnv } from "../../host/paths.ts";
import { attestingKey } from "../../shuttle/keys/operator.ts";
import { openGate } from "../open_gate.ts";
import { openShuttle } from "../open_shuttle.ts";
import { type Acknowledgement, addAcknowledgements } from "./acknowledgements.ts";
import { audit, type AuditOptions } from "./audit.ts";
import type { NamedFinding } from "./findings.ts";

/** How many characters of a finding's id are shown, and must be given to acknowledge it. */
export const ID_CHARS = 12;

/** Audits, and returns every unacknowledged finding, including those after a break in the chain. */
export async function openFindings(options: AuditOptions): Promise<{ findings: NamedFinding[]; hasGate: boolean }> {
  const findings = new Map<string, NamedFinding>();
  const { gate } = await audit({ ...options, onEachFinding: (finding) => findings.set(finding.id, finding) });
  return { findings: [...findings.values()], hasGate: gate !== undefined };
}

/**
 * Signs the operator's acceptance of some findings, and records it in the gate's evidence. If that write fails, the
 * acknowledgements still count and `unrecorded` says why.
 * @throws {Failure} `not_found` when an id names no open finding, or there is none.
 */
export async function acknowledge(
  { ids, reason }: { ids: readonly string[] | "all"; reason: string },
  options: AuditOptions,
): Promise<{ signed: Acknowledgement[]; unrecorded?: string }> {
  const { env = processEnv } = options;
  const { findings, hasGate } = await openFindings(options);
  const chosen = ids === "all" ? findings : [...new Set(ids)].map((id) => {
    const found = findings.find((finding) => id.length >= ID_CHARS && finding.id.startsWith(id.toLowerCase()));
    if (found !== undefined) return found;
    throw new Failure("not_found", `no open finding has the id '${id}'; \`heddle acknowledge\` lists them`);
  });
  if (chosen.length === 0) throw new Failure("not_found", "the audit has no finding to acknowledge");
  using shuttle = openShuttle({ env });
  const when = { reason, by: `user:${osUser()}`, at: isoSecond(systemClock()) };
  const fields = chosen.map(({ id, part, problem }) => ({
    finding: id,
    part,
    problem: problem.toWellFormed(),
    ...when,
  }));
  const signed = await addAcknowledgements(shuttle.log, fields, await attestingKey(shuttle));
  if (!hasGate) return { signed };
  try {
    await using gate = await openGate(gateSettings({}, env), { existing: true });
    await gate.control((ledger) => {
      for (const { finding, problem, key, signature } of signed) {
        ledger.record("acknowledge", { finding, problem, reason, key, signature });
      }
    });
    return { signed };
  } catch (error) {
    if (error instanceof Failure) return { signed, unrecorded: error.message };
    throw error;
  }
}
