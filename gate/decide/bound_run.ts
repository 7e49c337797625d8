// Decides what a workflow run lets an agent do. The run is checked against what the gate has recorded of it.
import type { Row } from "../model/rows.ts";
import { type Denial, deny } from "../model/verdict.ts";
import { lists } from "./permits.ts";
import { refuseUnvouched, type RuledCall, type StateTerms } from "./state_rules.ts";

/** The rule of a denial by the state of a valid run. */
export const RUN_RULE = "gate:run";
/** The rule of a denial by a run that cannot be read or verified. */
export const BINDING_RULE = "gate:binding";

const MAX_NAMED_STATES = 8;

/** What links an agent to runs: a binding to one run, or a pinned workflow, in which case each call names its run. */
export type Tie = Row<"binding"> | Row<"workflow">;

/** A run whose seals verify, as it was just read from its log. */
export interface SoundRun {
  readonly problem?: undefined;
  readonly state: string;
  readonly hasEnded: boolean;
  /** Each of its records, in order. */
  readonly trail: readonly { readonly hash: string }[];
  /** The steps that, according to the log, a person approved. */
  readonly approvals: readonly { readonly moveDigest: string; readonly evidenceId: string }[];
  /** The tools of each state in which the run can be open. */
  readonly tools: ReadonlyMap<string, readonly string[]>;
  /** Set when its state has rules. */
  readonly terms?: StateTerms;
}

/** A run as read from its log, or the problem that makes it unusable. */
export type RunFacts = (SoundRun | { readonly problem: string }) & {
  /** The hash of its first record. */
  readonly start?: string;
  readonly isCancelled?: boolean;
  /** Whether the problem is the caller's fault: the call named no run of the pinned workflow. */
  readonly isMisnamed?: boolean;
  /** Whether the run is made up, for a policy test. */
  readonly isSupposed?: boolean;
};

/** Reads a run from its log and checks it against a tie. A fault in the log is returned as a `problem`, not thrown. */
export type RunReader = (tie: Tie, run: string) => Promise<RunFacts>;

/** A run that applies to a call: what its log says now, and what the gate has recorded of it. */
export interface BoundRun {
  /** The agent whose tie it is: the caller or an ancestor. */
  readonly agentId: string;
  readonly tie: Tie;
  readonly run: string;
  readonly facts: RunFacts;
  readonly known: Row<"run">;
  /** Set when the run's state has rules. */
  readonly ruled?: RuledCall;
}

/** Whether a tie is a pin on a workflow. */
export function isPin(tie: Tie): tie is Row<"workflow"> {
  return "runFrom" in tie;
}

/**
 * Returns a run's facts if it is the run that the gate knows and has only grown since. Otherwise returns the problem.
 */
export function verifyAgainstKnownHead({ facts, known }: Pick<BoundRun, "facts" | "known">): RunFacts {
  if (facts.problem !== undefined) return facts;
  const { trail, approvals } = facts;
  if (trail[0]?.hash !== known.id) return { problem: "another run has taken its id" };
  if (known.cancelled && !facts.hasEnded) return { problem: "it was cancelled, and its log no longer says so" };
  if (trail.length < known.records) {
    return { problem: `it was shortened: it has ${trail.length} records, and had ${known.records}` };
  }
  if (trail[known.records - 1]?.hash !== known.head) {
    return { problem: `it was rewritten within its first ${known.records} records` };
  }
  const isAdmitted = approvals.every(({ moveDigest, evidenceId }) => known.admitted[moveDigest] === evidenceId);
  return isAdmitted ? facts : { problem: "it holds an approval that this gate never gave" };
}

/** Returns the denial if a run does not grant `tool`. Without `tool`, returns one if the run grants no tool at all. */
export function refuseByRun(bound: BoundRun, tool?: string): Denial | undefined {
  const facts = verifyAgainstKnownHead(bound);
  const { run, ruled } = bound;
  if (facts.problem !== undefined) return refuseUnusable(bound, facts.problem, tool);
  const { state, hasEnded, tools } = facts;
  if (hasEnded) return deny("purpose_exceeded", RUN_RULE, `run '${run}' has ended, in state '${state}'`);
  const grantsTool = (granted: readonly string[] = []): boolean =>
    tool === undefined ? granted.length > 0 : lists(granted, tool);
  if (grantsTool(tools.get(state))) return ruled && refuseUnvouched(ruled);
  const needed = [...tools].filter(([, granted]) => grantsTool(granted)).slice(0, MAX_NAMED_STATES);
  const what = tool === undefined ? "any tool" : `'${tool}'`;
  const reason = needed.length === 0
    ? `no state of run '${run}' grants ${what}`
    : `${what} needs run '${run}' in state ${needed.map(([name]) => `'${name}'`).join(" or ")}; it is in '${state}'`;
  return deny("purpose_exceeded", RUN_RULE, reason);
}

/** Builds the denial for an unusable run. For a pin, the run's id comes from the arguments, so it is not quoted. */
function refuseUnusable({ agentId, tie, run, facts }: BoundRun, problem: string, tool?: string): Denial {
  if (!isPin(tie)) {
    const reason = `agent '${agentId}' is bound to run '${run}', which grants nothing: ${problem}`;
    return deny("store_unavailable", BINDING_RULE, reason);
  }
  const reason = `'${tool}' needs the id of a run of workflow '${tie.name}' in ${tie.runFrom}: ${problem}`;
  return facts.isMisnamed
    ? deny("purpose_exceeded", RUN_RULE, reason)
    : deny("store_unavailable", BINDING_RULE, reason);
}
