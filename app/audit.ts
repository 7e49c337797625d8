import { Failure } from "../host/failure.ts";
import { type Env, processEnv } from "../host/paths.ts";
import { type ChainHead, type Checkpoint, checkpointHolds } from "../seal/checkpoint.ts";
import { auditLog, type LogAudit } from "../shuttle/audit_log.ts";
import type { Registration } from "../shuttle/keys/registration.ts";
import { OPERATOR } from "../shuttle/keys/signing_key.ts";
import type { ShowProgress } from "../shuttle/log/log.ts";
import { settingsFrom } from "../shuttle/shuttle.ts";
import { auditEvidence, type EvidenceAudit } from "./audit_evidence.ts";

/** What the two histories are held against. */
export interface AuditOptions {
  /** Whose keys are whose. Without them, signers go unchecked. */
  registrations?: readonly Registration[];
  checkpoints?: readonly Checkpoint[];
  env?: Env;
  progress?: ShowProgress;
}

/** One thing that is wrong, and in which part. */
export interface Finding {
  part: "gate" | "workflows" | "checkpoint";
  problem: string;
}

/** What an audit found. A half that does not exist is absent. */
export interface Audit {
  /** `verified` needs registrations; without them the best is `consistent`. */
  result: "verified" | "consistent" | "failed";
  gate?: EvidenceAudit;
  workflows?: LogAudit;
  /** The first {@link MAX_FINDINGS} of `findingCount`. */
  findings: Finding[];
  findingCount: number;
}

/** Enough to act on. A log signed under another namespace has one for every run. */
export const MAX_FINDINGS = 200;

/**
 * Audits the gate's evidence and the workflow log, whichever exist.
 * @throws {Failure} `not_found` when neither does, since an audit of nothing must not pass.
 */
export async function audit(options: AuditOptions = {}): Promise<Audit> {
  const { registrations, progress, env = processEnv } = options;
  const { stateDir, namespace } = settingsFrom(env);
  const findings: Finding[] = [];
  let findingCount = 0;
  const reporter = (part: Finding["part"]) => (problem: string): void => {
    if (findingCount++ < MAX_FINDINGS) findings.push({ part, problem });
  };

  const checkpoints = await soundCheckpoints(options, reporter("checkpoint"));
  const anchors = (half: "gate" | "workflows"): ChainHead[] => checkpoints.flatMap((saved) => saved[half] ?? []);
  const gate = await auditEvidence({ env, progress, anchors: anchors("gate"), onFinding: reporter("gate") });
  const logOptions = { namespace, registrations, progress, anchors: anchors("workflows") };
  const workflows = await auditLog(stateDir, { ...logOptions, onFinding: reporter("workflows") });
  if (gate === undefined && workflows === undefined && findingCount === 0) {
    throw new Failure(
      "not_found",
      `there is nothing to audit: no gate store, and no records in ${stateDir}/runs.jsonl`,
    );
  }
  const result = findingCount > 0 ? "failed" : registrations === undefined ? "consistent" : "verified";
  return { result, gate, workflows, findings, findingCount };
}

async function soundCheckpoints(options: AuditOptions, onFinding: (problem: string) => void): Promise<Checkpoint[]> {
  const sound: Checkpoint[] = [];
  for (const checkpoint of options.checkpoints ?? []) {
    const isOperators = options.registrations?.some(({ agent, key }) => agent === OPERATOR && key === checkpoint.key);
    const name = `the checkpoint of ${checkpoint.at}`;
    if (!await checkpointHolds(checkpoint)) onFinding(`${name} does not verify: it was edited`);
    else if (isOperators === false) {
      onFinding(
        `${name} is signed by a key that is not given for '${OPERATOR}'; \`keys init ${OPERATOR}\` prints theirs`,
      );
    } else sound.push(checkpoint);
  }
  return sound;
}
