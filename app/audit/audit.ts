import type { JournaledCall } from "../../gate/evidence/journaled_calls.ts";
import type { GateEvent } from "../../gate/model/events.ts";
import { Failure } from "../../host/failure.ts";
import { type Env, processEnv } from "../../host/paths.ts";
import { type Checkpoint, isCheckpointValid } from "../../seal/checkpoint.ts";
import { knownOperatorKeys, operatorKeysOf } from "../../shuttle/keys/operator.ts";
import type { Registration } from "../../shuttle/keys/registration.ts";
import { OPERATOR } from "../../shuttle/keys/signing_key.ts";
import { fateOf } from "../../shuttle/log/file/closed_log.ts";
import type { RunLog, ShowProgress } from "../../shuttle/log/run_log.ts";
import { auditAnyLog } from "../../shuttle/runs/audit_any_log.ts";
import { auditNewRecords } from "../../shuttle/runs/audit_new_records.ts";
import type { LogAudit, LogAuditOptions } from "../../shuttle/runs/audit_records.ts";
import { type LogPlace, logPlace } from "../join/sound_run.ts";
import { openShuttle } from "../open_shuttle.ts";
import { type Acknowledgement, readAcknowledgements } from "./acknowledgements.ts";
import { auditEvidence, evidenceAfter, storedCalls } from "./audit_evidence.ts";
import { type Boundary, withoutRuns } from "./boundary.ts";
import { CHECKS } from "./checks.ts";
import { CrossCheck, type JoinAudit } from "./cross_check.ts";
import { count } from "./describe_audit.ts";
import { type Finding, Findings, type NamedFinding, type Report } from "./findings.ts";
import { PolicyHistory } from "./policy_history.ts";
import type { EvidenceAudit, EvidenceChecks } from "./walk_evidence.ts";

export type { Finding };

/** How many stored rows of each kind a resumed audit compares. That is all of them in most stores, and takes 0.1 s. */
const RESUMED_ROWS = 5000;

/** What the gate's evidence and the workflow log are checked against, and how. */
export interface AuditOptions {
  /** The public keys of each agent and approver. Without them, signers are not checked. */
  registrations?: readonly Registration[];
  checkpoints?: readonly Checkpoint[];
  env?: Env;
  /** Audit this host's own log, even one that has been closed, and not the shared one. */
  isLocal?: boolean;
  progress?: ShowProgress;
  /** Called with each run once it has been checked. */
  visitRun?: LogAuditOptions["visit"];
  /** Called with each finding. When this is set, the audit continues past a break in the gate's chain. */
  onEachFinding?(finding: NamedFinding): void;
  /** Where an earlier, successful audit of this store ended. Records up to there are not checked again. */
  resume?: Boundary;
  /** Asks for a boundary after the evidence record with this number, or after the last one. */
  boundaryAt?: number | "end";
  /** Set when the result will be signed, so that no acknowledgement counts unless this machine's operator gave it. */
  isForSigning?: boolean;
}

/** An audit's result. `gate` or `workflows` is absent if that history does not exist. */
export interface Audit {
  /** Without registrations the best is `consistent`. With them it is `verified`, or `partial` if there are `limits`. */
  result: "verified" | "partial" | "consistent" | "failed";
  gate?: EvidenceAudit;
  workflows?: LogAudit;
  joined?: JoinAudit;
  /** One line from each check that reports what it covered, such as who signed approvals. */
  summaries: string[];
  /** What was not checked, or was accepted only because the operator signed for it. */
  limits: string[];
  acknowledged: Acknowledgement[];
  /** The boundary that `boundaryAt` asked for, if the audit got that far. */
  boundary?: Boundary;
  /** The first findings. `findingCount` counts all of them. */
  findings: Finding[];
  findingCount: number;
}

/** Where the two histories are read from: the live state, or a bundle. */
export interface Histories {
  log: RunLog;
  stateDir: string;
  /** The key directory. Absent for a bundle, which must not be checked against this machine's keys. */
  keyDir?: string;
  /** The operator's keys as this machine knows them. */
  ownKeys?(): Promise<string[]>;
  namespace: string;
  /** Where the log was when the gate read it. */
  place: LogPlace;
  bundleDir?: string;
  /** Where each history must end, if that is known. */
  ends?: Pick<Checkpoint, "gate" | "workflows">;
  /** A finding to report if the fields above cannot be trusted, as when a bundle's manifest was edited. */
  manifestProblem?: string;
  auditEvidence(checks: EvidenceChecks): Promise<EvidenceAudit | undefined>;
  evidenceAfter(seq: number): AsyncIterable<GateEvent>;
  journaledCalls(throughSeq: number): AsyncIterable<JournaledCall>;
}

/**
 * Audits the gate's evidence and the workflow log, whichever exist.
 * @throws {Failure} `not_found` when neither does, since an audit of nothing must not pass.
 */
export async function audit(options: AuditOptions = {}): Promise<Audit> {
  const { env = processEnv, isLocal } = options;
  using shuttle = openShuttle({ env, isLocal });
  const { log, settings: { stateDir, keyDir, namespace } } = shuttle;
  const fate = log.shared ? undefined : fateOf(stateDir);
  if (fate?.startsWith("moved")) {
    throw new Failure(
      "bad_request",
      `${log.name} was ${fate}; audit it there, with HEDDLE_STORE set and without --local`,
    );
  }
  return await auditHistories({
    ...{ log, stateDir, keyDir, namespace, place: logPlace(log) },
    // An audit needs no private key, and may not be able to read this one.
    ownKeys: () => knownOperatorKeys(shuttle).catch(() => []),
    auditEvidence: (checks) => auditEvidence({ ...checks, env }),
    evidenceAfter: (seq) => evidenceAfter(env, seq),
    journaledCalls: (throughSeq) => storedCalls(env, { afterSeq: options.resume?.gate.records, throughSeq }),
  }, options);
}

/** Audits each history by itself, against the checkpoints, and against the other. */
export async function auditHistories(histories: Histories, options: AuditOptions): Promise<Audit> {
  const { registrations, progress, resume } = options;
  const resumedAfter = resume?.gate.records;
  const { log, stateDir, keyDir, namespace, place, ends } = histories;
  const findings = new Findings(options.onEachFinding);
  const reporter = (part: Finding["part"]): Report => findings.reporter(part);
  const keys = registrations && await operatorKeysOf({ keyDir: "" }, registrations);
  // If the auditor gave no keys, checking against this machine's operator keys is better than accepting any signer.
  const signers = keys ?? await ownKeys(histories, options);
  const acknowledged = await readAcknowledgements(log, { keys: signers, report: reporter("checkpoint") });
  for (const { finding } of acknowledged) findings.acknowledgedIds.add(finding);

  if (histories.manifestProblem !== undefined) reporter("checkpoint")(histories.manifestProblem);
  const checkpoints = await validCheckpoints(options, reporter("checkpoint"));
  const checks = (half: "gate" | "workflows") => {
    return { progress, anchors: checkpoints.flatMap((saved) => saved[half] ?? []), onFinding: reporter(half) };
  };
  const crossCheck = new CrossCheck(reporter("joined"), resumedAfter);
  const { bundleDir, journaledCalls } = histories;
  const policy = new PolicyHistory();
  const more = CHECKS.map(({ part, start }) =>
    start({ onFinding: reporter(part), policy, registrations, bundleDir, journaledCalls, resumedAfter })
  );
  let boundary: Boundary | undefined;
  const gate = await histories.auditEvidence({
    ...{ ...checks("gate"), keys, start: resume, maxRows: resume && RESUMED_ROWS, boundaryAt: options.boundaryAt },
    onBoundary: (reached) => boundary = reached,
    visit(event) {
      crossCheck.onEvent(event);
      policy.onEvent(event);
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
    const audited = resume?.workflows;
    crossCheck.onRun(run, audited && Iterator.from(entries).every(({ seq }) => seq < audited.records));
    for (const check of more) check.onRun?.(run);
    options.visitRun?.(run, entries);
  };
  const oldAnchors = checkpoints.flatMap((saved) => saved.definitions === undefined && saved.workflows || []);
  const logChecks = { ...checks("workflows"), namespace, registrations, keyDir, oldAnchors, visit };
  const workflows = resume?.workflows === undefined
    ? await auditAnyLog(log, stateDir, logChecks)
    : await auditNewRecords(log, { stateDir, audited: resume.workflows, runs: crossCheck.namedRuns }, logChecks);
  // An audit that starts from any other boundary reads every run again, and needs the events of all.
  if (boundary !== undefined && options.boundaryAt === "end") {
    boundary = withoutRuns(boundary, crossCheck.settledStarts);
  }
  const later = (): AsyncIterable<GateEvent> => histories.evidenceAfter(gate?.records ?? 0);
  const joined = await crossCheck.finish({ ...place, log: workflows?.id }, { storeId: gate?.id, later });
  for (const check of more) await check.finish?.();
  for (const [half, found] of [["gate", gate], ["workflows", workflows]] as const) {
    const end = ends && (ends[half]?.records ?? 0);
    if ((found?.records ?? 0) > (end ?? Infinity)) {
      reporter(half)(`records were added after the ${end} that were signed`);
    }
  }
  if (gate === undefined && workflows === undefined && findings.count === 0) {
    throw new Failure(
      "not_found",
      `there is nothing to audit: no gate store, and no records in ${log.name}`,
    );
  }
  const isVouched = registrations !== undefined && !workflows?.unvouched;
  const limits = [...limitsOf({ gate, joined, acknowledged }), ...more.flatMap((check) => check.limit?.() ?? [])];
  const result = findings.count > 0 ? "failed" : !isVouched ? "consistent" : limits.length > 0 ? "partial" : "verified";
  const summaries = more.flatMap((check) => check.summary?.() ?? []);
  return {
    result,
    gate,
    workflows,
    joined,
    summaries,
    limits,
    acknowledged,
    boundary,
    findings: findings.listed,
    findingCount: findings.count,
  };
}

/**
 * Returns this machine's operator keys, if it has any. An auditor's machine has no operator's key, and then signers go
 * unchecked.
 */
async function ownKeys(histories: Histories, { isForSigning }: AuditOptions): Promise<string[] | undefined> {
  const keys = await histories.ownKeys?.();
  return keys?.length || isForSigning ? keys : undefined;
}

function limitsOf({ gate, joined, acknowledged }: Pick<Audit, "gate" | "joined" | "acknowledged">): string[] {
  return [
    gate?.boundary
      ? `the gate's first ${count(gate.boundary, "record")} not checked, but vouched for by a signed boundary`
      : [],
    joined?.elsewhere ? `${count(joined.elsewhere, "run")} in other logs not checked` : [],
    acknowledged.length > 0 ? `${count(acknowledged.length, "finding")} acknowledged` : [],
  ].flat();
}

async function validCheckpoints(options: AuditOptions, onFinding: (problem: string) => void): Promise<Checkpoint[]> {
  const valid: Checkpoint[] = [];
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
    } else valid.push(checkpoint);
  }
  return valid;
}
