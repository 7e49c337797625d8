// What a run lets a bound agent do. The run comes in as facts, and is held against what the gate itself remembers.
import type { Row } from "../model/rows.ts";
import { type Denial, deny } from "../model/verdict.ts";
import { lists } from "./permits.ts";

/** The rule of a denial by the state of a sound run. */
export const RUN_RULE = "gate:run";
/** The rule of a denial by a run that cannot be read or verified. */
export const BINDING_RULE = "gate:binding";

const MAX_NAMED_STATES = 8;

/** A run whose seals hold, as it was just read from its log. */
export interface SoundRun {
  readonly problem?: undefined;
  readonly state: string;
  readonly hasEnded: boolean;
  /** Each of its records, in order. */
  readonly trail: readonly { readonly hash: string }[];
  /** The steps that it says a person approved. */
  readonly approvals: readonly { readonly moveDigest: string; readonly evidenceId: string }[];
  /** The tools of each state in which the run can be open. */
  readonly tools: ReadonlyMap<string, readonly string[]>;
}

/** What a log says of a run, or why it says nothing that can be used; and whether it holds that very run's cancel. */
export type RunFacts = (SoundRun | { readonly problem: string }) & { readonly isCancelled?: boolean };

/** Reads a bound run afresh. It never rejects. */
export type RunReader = (binding: Row<"binding">) => Promise<RunFacts>;

/** One binding over an agent: what its log says now, and what the gate remembers of the run. */
export interface BoundRun {
  readonly binding: Row<"binding">;
  readonly facts: RunFacts;
  readonly known: Row<"run">;
}

/** The run of a binding, if it is the one that the gate knows and has only grown since; otherwise what is wrong. */
export function verifyAgainstKnownHead({ facts, known }: Omit<BoundRun, "binding">): RunFacts {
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

/** Why a run withholds a tool from the agents bound to it; with no tool, why it withholds all. */
export function refuseByRun(bound: BoundRun, tool?: string): Denial | undefined {
  const facts = verifyAgainstKnownHead(bound);
  const { agentId, run } = bound.binding;
  if (facts.problem !== undefined) {
    const reason = `agent '${agentId}' is bound to run '${run}', which grants nothing: ${facts.problem}`;
    return deny("store_unavailable", BINDING_RULE, reason);
  }
  const { state, hasEnded, tools } = facts;
  if (hasEnded) return deny("purpose_exceeded", RUN_RULE, `run '${run}' has ended, in state '${state}'`);
  const grantsTool = (granted: readonly string[] = []): boolean =>
    tool === undefined ? granted.length > 0 : lists(granted, tool);
  if (grantsTool(tools.get(state))) return undefined;
  const needed = [...tools].filter(([, granted]) => grantsTool(granted)).slice(0, MAX_NAMED_STATES);
  const what = tool === undefined ? "any tool" : `'${tool}'`;
  const reason = needed.length === 0
    ? `no state of run '${run}' grants ${what}`
    : `${what} needs run '${run}' in state ${needed.map(([name]) => `'${name}'`).join(" or ")}; it is in '${state}'`;
  return deny("purpose_exceeded", RUN_RULE, reason);
}
