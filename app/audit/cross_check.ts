// Checks the two histories against each other: the evidence is read first, then each run of the log.
import { lists } from "../../gate/decide/permits.ts";
import { type GateEvent, type PayloadOf, runsNamedBy } from "../../gate/model/events.ts";
import { isFinished, type Run } from "../../shuttle/model/run.ts";
import { approvalsOf, type LogPlace, soundRun } from "../join/sound_run.ts";

/** Counts of what the two histories agree on. */
export interface JoinAudit {
  runs: number;
  /** Steps that a person approved. */
  approvals: number;
  /** Calls that were allowed by the state of a run. */
  calls: number;
  /** Runs that the gate knows and that are in other logs, so were not checked. */
  elsewhere: number;
}

/** The events that the log cannot confirm or contradict. A new kind does not compile until it is handled or listed. */
type SaysNothingOfRuns =
  | ("state" | "archive" | "archive_detach" | "prune" | "acknowledge")
  | `${"" | "supervisor_"}credential_${"issue" | "revoke"}`
  | `action_${"requirement" | "approve" | "consume" | "revoke"}`
  | `pin_${"set" | "withhold" | "accept"}`
  | ("tool_attempt" | "purpose_exceeded" | "call_outcome" | "spend" | "move_deny")
  | ("lease" | "supervisor_renew" | "policy" | "policy_apply" | "bind" | "unbind")
  | ("pause" | "resume" | "clip" | "kill" | "halt" | "unhalt")
  | ("approve" | "review_open" | "review_lapse" | "migration" | "restore" | "journal_forget");

/** The calls that were allowed at one record of a run. */
interface Use {
  count: number;
  /** The first evidence record of each tool. */
  tools: Map<string, number>;
}

/** Compares the evidence with the workflow log. Its memory grows with the gated runs, not with the calls. */
export class CrossCheck {
  /** In a resumed audit, the runs that the new events name. The log's other old runs are not read. */
  readonly namedRuns: Set<string> = new Set();
  /** The starts of the runs that have finished, and that the gate has seen to their end. */
  readonly settledStarts: Set<string> = new Set();
  readonly #onFinding: (problem: string) => void;
  readonly #resumedAfter: number | undefined;
  readonly #audit: JoinAudit = { runs: 0, approvals: 0, calls: 0, elsewhere: 0 };
  /** The last `run_head` of each run, by the hash of its start. */
  readonly #heads = new Map<string, PayloadOf<"run_head">>();
  /** In a resumed audit, the starts of the runs whose earlier heads the boundary has kept. */
  readonly #carried = new Set<string>();
  /** The starts of the runs that the gate knows to be cancelled, though no head says so. */
  readonly #cancelled = new Set<string>();
  readonly #uses = new Map<string, Use>();
  readonly #approvedReviews = new Set<string>();
  /** The digest of each move that a person approved, by the cid of its admission. */
  readonly #admissions = new Map<string, string>();
  readonly #claimed: (ReturnType<typeof approvalsOf>[number] & { run: string })[] = [];
  /** The first run that was started under each gate, by the gate's id. */
  readonly #firstRuns = new Map<string, string>();
  /**
   * Whether the log contains each run up to the head that the gate saw. Only then is a call that names an unknown
   * record a finding.
   */
  #sawEveryRecord = true;

  /** `resumedAfter` is set when an earlier audit has checked the gate's records up to that one. */
  constructor(onFinding: (problem: string) => void, resumedAfter?: number) {
    this.#resumedAfter = resumedAfter;
    this.#onFinding = onFinding;
  }

  /** Reads the next event of the gate's evidence. */
  readonly onEvent = (event: GateEvent): void => {
    const { seq, kind, payload } = event;
    if (this.#resumedAfter !== undefined && seq > this.#resumedAfter) {
      for (const run of runsNamedBy(payload)) this.namedRuns.add(run);
    }
    switch (kind) {
      case "run_head":
        if (seq <= (this.#resumedAfter ?? 0)) this.#carried.add(payload.start);
        return void this.#heads.set(payload.start, payload);
      case "run_cancel":
        return void this.#cancelled.add(payload.start);
      case "decision":
        return this.#noteDecision(seq, payload);
      case "review_approve":
      case "review_deny":
      case "move_admit":
        return this.#noteApproval(event);
      default:
        return void (kind satisfies SaysNothingOfRuns);
    }
  };

  /** Checks a run of the log, after all the evidence has been read. `isOld` means that an earlier audit read all of it. */
  readonly onRun = (run: Run, isOld = false): void => {
    // The boundary drops the heads of a finished run, so only a full audit can tell when the run left each state.
    const isDropped = isOld && isFinished(run) && !this.#carried.has(run.startHash ?? "");
    if (isDropped && run.trail.some(({ hash }) => this.#uses.has(hash))) {
      this.#onFinding(`run '${run.id}' had finished by the last audit, and a later record allows a call by it`);
    }
    const seen = this.#heads.get(run.startHash ?? "");
    this.#heads.delete(run.startHash ?? "");
    const isWhole = run.damage === undefined && run.trail[Number(seen?.records) - 1]?.hash === seen?.head;
    if (seen !== undefined && !isWhole) this.#sawEveryRecord = false;
    // Its damage is a finding already.
    if (run.damage !== undefined) return;
    if (run.start?.gate !== undefined) this.#firstRuns.getOrInsert(run.start.gate, run.id);
    if (this.#cancelled.has(run.startHash ?? "") && run.cancelled === undefined) {
      this.#onFinding(`run '${run.id}' was cancelled, and the log no longer says so`);
    }
    this.#claimed.push(...approvalsOf(run).map((approval) => ({ ...approval, run: run.id })));
    if (seen === undefined) return;
    if (isWhole && isFinished(run) && (seen.records === run.records || this.#cancelled.has(seen.start))) {
      this.settledStarts.add(seen.start);
    }
    if (isWhole) this.#audit.runs++;
    else this.#onFinding(`run '${run.id}' was cut off or rewritten: the gate saw ${seen.records} records of it`);
    const { tools } = soundRun(run);
    for (const { hash, state } of run.trail) {
      const use = this.#uses.get(hash);
      this.#uses.delete(hash);
      this.#audit.calls += use?.count ?? 0;
      for (const [tool, seq] of use?.tools ?? []) {
        if (lists(tools.get(state), tool)) continue;
        this.#onFinding(`record ${seq} allows '${tool}' in state '${state}', which run '${run.id}' does not bear out`);
      }
    }
  };

  /**
   * Reports whatever one history refers to and the other lacks. `later` yields the evidence written since it was read,
   * which may contain the approval of a step taken during the audit. Returns `undefined` if the histories have nothing
   * in common.
   */
  async finish(
    place: LogPlace,
    { storeId, later }: { storeId: string | undefined; later(): AsyncIterable<GateEvent> },
  ): Promise<JoinAudit | undefined> {
    for (const [gate, run] of this.#firstRuns) {
      if (gate !== storeId) this.#onFinding(`run '${run}' was started under gate ${gate}, whose evidence is not here`);
    }
    if (this.#claimed.some(({ evidenceId }) => !this.#admissions.has(evidenceId))) {
      for await (const event of later()) this.#noteApproval(event);
    }
    for (const { run, step, evidenceId, moveDigest } of this.#claimed) {
      if (this.#admissions.get(evidenceId) === moveDigest) this.#audit.approvals++;
      else this.#onFinding(`run '${run}': the gate's evidence holds no approval of this very step '${step}'`);
    }
    const unmatched = [...this.#heads.values()].filter(({ run }) =>
      this.#resumedAfter === undefined || this.namedRuns.has(run)
    );
    for (const { run, log, host, log_dir } of unmatched) {
      const isOfThisLog = (log !== undefined && log === place.log) || (host === place.host && log_dir === place.logDir);
      if (!isOfThisLog) this.#audit.elsewhere++;
      else this.#onFinding(`run '${run}', which the gate saw in this log, is gone or has another start`);
    }
    for (const { tools } of this.#sawEveryRecord && unmatched.length === 0 ? this.#uses.values() : []) {
      for (const [tool, seq] of tools) this.#onFinding(`record ${seq} allows '${tool}' by a record that is in no run`);
    }
    return Object.values(this.#audit).some((count) => count > 0) ? this.#audit : undefined;
  }

  #noteDecision(seq: number, { outcome, tool, run_heads = [] }: PayloadOf<"decision">): void {
    for (const head of outcome === "allow" && seq > (this.#resumedAfter ?? 0) ? run_heads : []) {
      const use = this.#uses.getOrInsertComputed(head, () => ({ count: 0, tools: new Map() }));
      use.count++;
      use.tools.getOrInsert(tool, seq);
    }
  }

  #noteApproval({ cid, kind, payload }: GateEvent): void {
    if (kind === "review_approve" && (payload.state ?? "approved") === "approved") {
      this.#approvedReviews.add(payload.review_id);
    } else if (kind === "review_deny") this.#approvedReviews.delete(payload.review_id);
    else if (kind === "move_admit" && this.#approvedReviews.delete(payload.review_id)) {
      this.#admissions.set(cid, payload.move_digest);
    }
  }
}
