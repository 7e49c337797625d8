// The embedded gate's public types. They are published, so they must not refer to the gate's internal types.
import type { Action } from "../../clients/typescript/action.ts";
import type { CallOptions, Channel, Denial, JsonObject } from "../../clients/typescript/call.ts";
import type { LeaseStatus, PolicyFields } from "../../clients/typescript/deadbolt_calls.ts";
import type { Dispatcher } from "../../clients/typescript/dispatch.ts";
import type { protect } from "../../clients/typescript/protect.ts";

/** How long a new lease lasts. */
export interface LeaseOptions {
  /** Seconds that it lasts after its last call or renewal. The default is 60. */
  readonly idleSecs?: number | "none";
  /** When it ends whatever happens, in Unix seconds. */
  readonly deadlineAt?: number;
  /** Whether only `renew` extends it, and not its own calls. */
  readonly supervised?: boolean;
}

/** A call that waits for a person. */
export interface PendingCall {
  readonly id: string;
  readonly agent_id: string;
  readonly tool: string;
  readonly dest: string | null;
  readonly cwd: string | null;
  /** Show them with `JSON.stringify`: an integer past 2^53 is stored as raw JSON, so that no digit is lost. */
  readonly arguments: JsonObject | null;
  readonly rule: string;
  readonly reason: string;
  readonly created_at: number;
  readonly expires_at: number;
}

/** Who signs an answer. Once the policy names approvers, every approval needs one. */
export interface SignerOptions {
  /** The approver, whose key `keys init` made in the key directory. */
  readonly as?: string;
}

/** An admitted call that has no outcome. */
export interface UnknownCall {
  readonly call_id: string;
  readonly agent_id: string;
  readonly tool: string;
  readonly admitted_at: number;
}

/** An operator's controls. Each resolves once it is durable, and throws a `Failure` when it is refused. */
export interface Controls {
  /** Creates a lease unless the id exists in any state. It has no tools until some are granted. */
  ensure(agentId: string, options?: LeaseOptions): Promise<void>;
  /** Creates a lease under an id that has never been used. */
  issue(agentId: string, options?: LeaseOptions): Promise<void>;
  /** Extends a supervised root and its descendants. */
  renew(agentId: string): Promise<void>;
  /** Creates a child lease unless it exists, and returns whether it is live. */
  registerChild(parentId: string, childId: string, swarmTaskId?: string): Promise<boolean>;
  /** Replaces the named parts of an agent's policy. */
  policy(agentId: string, fields: PolicyFields): Promise<void>;
  /** Checks a policy file, runs its tests, and puts it in force. */
  apply(path: string): Promise<{ digest: string; agents: { id: string; result: string; changes: string[] }[] }>;
  /** Limits an agent and its descendants to the tools of a run's current state, and returns those tools. */
  bind(agentId: string, run: string): Promise<{ state: string; tools: string[]; warnings: string[] }>;
  /** Frees an agent from its run. */
  unbind(agentId: string): Promise<void>;
  /** Reports spend that has already happened, and returns whether a cap has been reached. */
  spend(agentId: string, usd: number): Promise<{ spentUsd: number; capped: boolean }>;
  pause(agentId: string): Promise<void>;
  /** Removes one tool from an agent and its descendants. */
  clip(agentId: string, tool: string): Promise<void>;
  /** Lifts a pause and all clips. */
  resume(agentId: string): Promise<void>;
  /** Ends an agent and its descendants permanently. */
  kill(agentId: string): Promise<void>;
  /** Pauses every agent. */
  halt(): Promise<void>;
  unhalt(): Promise<void>;
  /** Approves a review, or adds one signature to its quorum. With `forSecs`, the action may be repeated that long. */
  approve(reviewId: string, options?: SignerOptions & { reason?: string; forSecs?: number }): Promise<void>;
  deny(reviewId: string, reason?: string, signer?: SignerOptions): Promise<void>;
  /** Lets an agent use an irreversible tool once, with any arguments. */
  approveTool(agentId: string, tool: string, signer?: SignerOptions): Promise<void>;
  /** Grants one exact action, if it has the fingerprint that the person saw. */
  approveAction(action: Action<object>, fingerprint: string, signer?: SignerOptions): Promise<void>;
  revokeAction(agentId: string, nonce: string): Promise<void>;
  /** Returns every lease, or the one that is named. */
  status(agentId?: string): Promise<LeaseStatus[]>;
  /** Returns the calls that wait for a person, oldest first. */
  pending(agentId?: string): Promise<PendingCall[]>;
  /** Returns the admitted calls that have no outcome, oldest first. */
  unknownCalls(agentId?: string): Promise<UnknownCall[]>;
}

/** The gate in this process. Calls that are in flight together share a commit. */
export interface EmbeddedGate extends Dispatcher, Channel, Controls, AsyncDisposable {
  /** Wraps a function so that each call is admitted first. The gate sees its first parameter; a denial is a `Denied`. */
  readonly protect: typeof protect;
  /** Returns the decision that a call would get now. It spends nothing and records nothing. */
  check(agentId: string, tool: string, options?: CallOptions): Promise<{ decision: "allow" } | Denial>;
  /** Commits the last outcomes and closes the store. Later calls are denied. */
  close(): Promise<void>;
}
