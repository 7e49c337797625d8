import type { JsonObject } from "../../seal/json.ts";
import type { Effect } from "./effect.ts";
import type { Guarded } from "./guarded.ts";
import type { Delegate, Denial, Verdict } from "./verdict.ts";

/** The most destinations that one call can name. */
export const MAX_DESTINATIONS = 1024;

/** The longest that one request can be held for a person. */
export const MAX_WAIT_SECS = 3600;

/** A tool call that the gate is asked to allow. */
export interface Call {
  readonly agentId: string;
  readonly tool: string;
  /** The call's network destinations. If there are several, each must be allowed. */
  readonly dest?: string | readonly string[];
  readonly arguments?: JsonObject;
  /** Returns the arguments as JSON text with every number as it was sent. Called only when a number is past 2^53. */
  readonly exactArguments?: () => string;
  /** The arguments that do not change what the call does, such as a description. An approval ignores them. */
  readonly incidental?: readonly string[];
  /** The directory that relative paths in the arguments start from. */
  readonly cwd?: string;
  /** Whether the call comes through MCP, where the agent needs a tools list of its own, not just an inherited one. */
  readonly mcp?: boolean;
  /** Makes the call an exact action, which needs the grant of this nonce and expiry. */
  readonly grant?: { readonly nonce: string; readonly expiresAt: number };
  /** Whether a call that needs a person becomes a review, and an allowed one waits for its outcome. */
  readonly tracked?: boolean;
  /** The caller's own name for a tracked call. The call's id is derived from it: see `callIdFor`. */
  readonly key?: string;
  /** Spend to report with an allow, unless a `cost` rule has priced the call. It may exceed a cap. */
  readonly spendUsd?: number;
  /** What the built-in guard found in the call. It can only cause a denial, so the caller is trusted to report it. */
  readonly guarded?: Guarded;
  /** What the call would do, as analysed where it will run. Absent when the caller has not analysed it. */
  readonly effects?: readonly Effect[];
  /** The MCP server's definition of the tool, which must be the pinned one. */
  readonly definition?: Definition;
  /** Who can ask a person about this call in place of the gate. Ignored unless the caller is an operator's process. */
  readonly delegates?: readonly Delegate[];
}

/** Names an MCP server's definition of a tool. The digest is absent when the caller has not seen the tool listed. */
export interface Definition {
  readonly server: string;
  readonly digest?: string;
}

/** One page of an MCP server's tools, as it was sent to an agent. */
export interface Sighting {
  readonly agentId: string;
  readonly server: string;
  readonly tools: readonly JsonObject[];
  readonly isFirstPage: boolean;
  readonly isLastPage: boolean;
}

/** How long a call that needs a person is held. */
export interface HoldOptions {
  readonly waitSecs?: number;
  /** Aborts when the caller has gone. The call is then denied, and its approval stays unused. */
  readonly signal?: AbortSignal;
  /** The pending verdict that this call has just had. A local gate then waits without recording it a second time. */
  readonly pending?: Verdict;
  /** Ends the wait for a person. Unlike `signal`, it does not affect a call that needs no wait. */
  readonly endHold?: AbortSignal;
  /**
   * Called with the agent's root before a call is held. If it returns false, the pending verdict is returned at once.
   */
  readonly mayHold?: (rootId: string) => boolean;
}

/** The ways in which an admitted call can end. */
export const OUTCOMES = ["ok", "error", "cancelled"] as const;

/** How an admitted call ended. */
export type Outcome = typeof OUTCOMES[number];

/** A query about an agent's current status. It admits no call. */
export interface StandingQuery {
  readonly agentId: string;
  /** Tools to check. The answer lists those that the agent may use. */
  readonly tools?: readonly string[];
  /** The definition of each of `tools`, in order. A tool is then listed only if its definition is the pinned one. */
  readonly definitions?: readonly Definition[];
  readonly mcp?: boolean;
  /** Whether the agent is working, so that the query renews its lease as an admission would. */
  readonly active?: boolean;
  /** Whether to include `idleSecs` in the answer. */
  readonly idle?: boolean;
}

/** An agent's current status: the answer to a {@link StandingQuery}. */
export interface Standing {
  /** Set when the agent may do nothing at present, and says why. */
  readonly denial?: Denial;
  /** The queried tools that the agent has, even if it is paused. Empty once its lease has ended. */
  readonly tools: string[];
  /** How long it can go without a call before it or an ancestor expires. Absent when idleness cannot end it. */
  readonly idleSecs?: number;
  /** The project of its conversation, if it is in one. */
  readonly project?: string;
}

/** A new child lease. */
export interface ChildRequest {
  readonly parentId: string;
  readonly childId: string;
  readonly swarmTaskId?: string;
  /** The root of the project that a conversation begins in. Only the first one given is kept. */
  readonly project?: string;
}

/** The gate operations that an agent needs. The gate may be in this process or behind a sidecar. */
export interface Admitter {
  /** Allows or denies a call. It never throws: every failure is a denial. */
  admit(call: Call, options?: HoldOptions): Promise<Verdict>;
  /** Records how a tracked call ended. Returns whether the call was still waiting for its outcome. */
  reportOutcome(callId: string, outcome: Outcome): Promise<boolean>;
  /** Returns an agent's current status. It never throws: a failure is a denial, with no tools. */
  standing(query: StandingQuery): Promise<Standing>;
  /** Pins a server's tools if this is their first listing. It accepts no later change. */
  pinTools(sighting: Sighting): Promise<void>;
  /** Creates a child lease unless it exists, and returns whether it is live. */
  registerChild(request: ChildRequest): Promise<boolean>;
  close(): Promise<void>;
}

/** Every destination of a call. */
export function destinationsOf({ dest }: Call): readonly string[] {
  return typeof dest === "string" ? [dest] : dest ?? [];
}
