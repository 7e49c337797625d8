import type { GateEvent } from "../../gate/model/events.ts";
import { Failure } from "../../host/failure.ts";
import { type Env, processEnv } from "../../host/paths.ts";
import { type Checkpoint, isCheckpointValid } from "../../seal/checkpoint.ts";
import type { Registration } from "../../shuttle/keys/registration.ts";
import { OPERATOR } from "../../shuttle/keys/signing_key.ts";
import type { ShowProgress } from "../../shuttle/log/log.ts";
import { auditLog, type LogAudit, type LogAuditOptions } from "../../shuttle/runs/audit_log.ts";
import { settingsFrom } from "../../shuttle/shuttle.ts";
import { type LogPlace, logPlace } from "../join/sound_run.ts";
import { auditEvidence, evidenceAfter, type EvidenceAudit, type EvidenceChecks } from "./audit_evidence.ts";
import { CHECKS } from "./checks.ts";
import { CrossCheck, type JoinAudit } from "./cross_check.ts";

/** What the two histories are held against. */
export interface AuditOptions {
  /** Whose keys are whose. Without them, signers go unchecked. */
  registrations?: readonly Registration[];
  checkpoints?: readonly Checkpoint[];
  env?: Env;
  progress?: ShowProgress;
  /** Sees each run once it has been checked. */
  visitRun?: LogAuditOptions["visit"];
}

/** One thing that is wrong, and in which part. */
export interface Finding {
  part: "gate" | "workflows" | "joined" | "checkpoint";
  problem: string;
}

/** What an audit found. A half that does not exist is absent. */
export interface Audit {
  /** `verified` needs registrations; without them the best is `consistent`. */
  result: "verified" | "consistent" | "failed";
  gate?: EvidenceAudit;
  workflows?: LogAudit;
  joined?: JoinAudit;
  /** What other checks covered, such as who signed approvals. */
  summaries: string[];
  /** The first {@link MAX_FINDINGS} of `findingCount`. */
  findings: Finding[];
  findingCount: number;
}

/** Enough to act on. A log signed under another namespace has one for every run. */
const MAX_FINDINGS = 200;

/** Where the two histories are read from: the live state, or a bundle. */
export interface Histories {
  stateDir: string;
  /** Absent for a bundle, which this machine's keys say nothing of. */
  keyDir?: string;
  namespace: string;
  /** Where the log was when the gate read it. */
  place: LogPlace;
  bundleDir?: string;
  /** Where each must end, if that is known. */
  ends?: Pick<Checkpoint, "gate" | "workflows">;
  /** Why the fields above cannot be relied on, if that is so. */
  doubt?: string;
  auditEvidence(checks: EvidenceChecks): Promise<EvidenceAudit | undefined>;
  evidenceAfter(seq: number): AsyncIterable<GateEvent>;
}

/**
 * Audits the gate's evidence and the workflow log, whichever exist.
 * @throws {Failure} `not_found` when neither does, since an audit of nothing must not pass.
 */
export function audit(options: AuditOptions = {}): Promise<Audit> {
  const { env = processEnv } = options;
  const { stateDir, keyDir, namespace } = settingsFrom(env);
  return auditHistories({
    ...{ stateDir, keyDir, namespace, place: logPlace(stateDir) },
    auditEvidence: (checks) => auditEvidence({ ...checks, env }),
    evidenceAfter: (seq) => evidenceAfter(env, seq),
  }, options);
}

/** Audits each history by itself, against the checkpoints, and against the other. */
export async function auditHistories(histories: Histories, options: AuditOptions): Promise<Audit> {
  const { registrations, progress } = options;
  const { stateDir, keyDir, namespace, place, ends } = histories;
  const findings: Finding[] = [];
  let findingCount = 0;
  const reporter = (part: Finding["part"]) => (problem: string): void => {
    if (findingCount++ < MAX_FINDINGS) findings.push({ part, problem });
  };

  if (histories.doubt !== undefined) reporter("checkpoint")(histories.doubt);
  const checkpoints = await soundCheckpoints(options, reporter("checkpoint"));
  const checks = (half: "gate" | "workflows") => {
    return { progress, anchors: checkpoints.flatMap((saved) => saved[half] ?? []), onFinding: reporter(half) };
  };
  const crossCheck = new CrossCheck(reporter("joined"));
  const { bundleDir } = histories;
  const more = CHECKS.map(({ part, start }) => start({ onFinding: reporter(part), registrations, bundleDir }));
  const gate = await histories.auditEvidence({
    ...checks("gate"),
    visit(event) {
      crossCheck.onEvent(event);
      let waiting: Promise<void> | undefined;
      for (const check of more) {
        const result = check.onEvent?.(event);
        if (result instanceof Promise) waiting = Promise.all([waiting, result]).then(() => {});
      }
      return waiting;
    },
    async after(evidence) {
      for (const check of more) await check.afterEvidence?.(evidence);
    },
  });
  const visit: LogAuditOptions["visit"] = (run, entries) => {
    crossCheck.onRun(run);
    for (const check of more) check.onRun?.(run);
    options.visitRun?.(run, entries);
  };
  const oldAnchors = checkpoints.flatMap((saved) => saved.definitions === undefined && saved.workflows || []);
  const trust = { registrations, keyDir, oldAnchors };
  const workflows = await auditLog(stateDir, { ...checks("workflows"), namespace, ...trust, visit });
  const later = (): AsyncIterable<GateEvent> => histories.evidenceAfter(gate?.records ?? 0);
  const joined = await crossCheck.finish(place, { storeId: gate?.id, later });
  for (const check of more) await check.finish?.();
  for (const [half, found] of [["gate", gate], ["workflows", workflows]] as const) {
    const end = ends && (ends[half]?.records ?? 0);
    if ((found?.records ?? 0) > (end ?? Infinity)) {
      reporter(half)(`records were added after the ${end} that were signed`);
    }
  }
  if (gate === undefined && workflows === undefined && findingCount === 0) {
    throw new Failure(
      "not_found",
      `there is nothing to audit: no gate store, and no records in ${stateDir}/runs.jsonl`,
    );
  }
  const isVouched = registrations !== undefined && !workflows?.unvouched;
  const result = findingCount > 0 ? "failed" : isVouched ? "verified" : "consistent";
  const summaries = more.flatMap((check) => check.summary?.() ?? []);
  return { result, gate, workflows, joined, summaries, findings, findingCount };
}

async function soundCheckpoints(options: AuditOptions, onFinding: (problem: string) => void): Promise<Checkpoint[]> {
  const sound: Checkpoint[] = [];
  for (const checkpoint of options.checkpoints ?? []) {
    const signer = options.registrations?.filter(({ agent, key }) => agent === OPERATOR && key === checkpoint.key);
    const records = checkpoint.workflows?.records ?? 0;
    const name = `the checkpoint of ${checkpoint.at}`;
    if (!await isCheckpointValid(checkpoint)) onFinding(`${name} does not verify: it was edited`);
    else if (signer?.some(({ retiredAtSeq = Infinity }) => retiredAtSeq < records)) {
      onFinding(`${name} is signed by a key of the operator that had been retired by then`);
    } else if (signer?.length === 0) {
      onFinding(
        `${name} is signed by a key that is not given for '${OPERATOR}'; \`keys init ${OPERATOR}\` prints theirs`,
      );
    } else sound.push(checkpoint);
  }
  return sound;
}
