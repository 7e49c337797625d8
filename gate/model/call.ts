import type { JsonObject } from "../../seal/json.ts";
import type { Effect } from "./effect.ts";
import type { Guarded } from "./guarded.ts";
import type { Delegate, Denial, Verdict } from "./verdict.ts";

/** The most destinations that one call can name. */
export const MAX_DESTINATIONS = 1024;

/** The longest that one request can be held for a person. */
export const MAX_WAIT_SECS = 3600;

/** A tool call put before the gate. */
export interface Call {
  readonly agentId: string;
  readonly tool: string;
  /** Where the call reaches out to. With several, each must be allowed. */
  readonly dest?: string | readonly string[];
  readonly arguments?: JsonObject;
  /** The arguments as JSON text with every number as it was sent. It is asked for only when one is past 2^53. */
  readonly exactArguments?: () => string;
  /** The arguments that do not change what the call does, such as a description. An approval ignores them. */
  readonly incidental?: readonly string[];
  /** The directory that relative paths in the arguments start from. */
  readonly cwd?: string;
  /** Whether the call comes through MCP, where only the agent's own tools list grants. */
  readonly mcp?: boolean;
  /** Makes the call an exact action, which needs the grant of this nonce and expiry. */
  readonly grant?: { readonly nonce: string; readonly expiresAt: number };
  /** Whether a call that needs a person becomes a review, and an allowed one waits for its outcome. */
  readonly tracked?: boolean;
  /** The caller's own name for a tracked call, from which its id follows: see `callIdFor`. */
  readonly key?: string;
  /** Spend to report with an allow, unless a `cost` rule has priced the call. It may pass a cap. */
  readonly spendUsd?: number;
  /** What the built-in guard found in the call. It can only deny, so the caller's word is taken for it. */
  readonly guarded?: Guarded;
  /** What the call would do, as worked out where it will run. Absent when the caller has not looked. */
  readonly effects?: readonly Effect[];
  /** The MCP server's definition of the tool, which must be the pinned one. */
  readonly definition?: Definition;
  /** Who else will put this call before a person, if the gate does not. It counts only from an operator's process. */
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
  /** Ends the wait for a person. Unlike `signal`, it lets a call that needs no wait have its verdict. */
  readonly endHold?: AbortSignal;
  /** Asked before a call of this root is held. If it says no, the caller is told at once that the call is pending. */
  readonly mayHold?: (rootId: string) => boolean;
}

/** The ways in which an admitted call can end. */
export const OUTCOMES = ["ok", "error", "cancelled"] as const;

/** How an admitted call ended. */
export type Outcome = typeof OUTCOMES[number];

/** A question about an agent that runs nothing. */
export interface StandingQuery {
  readonly agentId: string;
  /** Tools to sort into held and not held. */
  readonly tools?: readonly string[];
  /** The definition of each of `tools`, in order. A tool is then held only if that is the pinned one. */
  readonly definitions?: readonly Definition[];
  readonly mcp?: boolean;
  /** Whether the agent is at work, so that its lease slides as it would on an admission. */
  readonly active?: boolean;
  /** Whether to tell `idleSecs`. */
  readonly idle?: boolean;
}

/** Where an agent stands. */
export interface Standing {
  /** Why it may do nothing at present, if that is so. */
  readonly denial?: Denial;
  /** Those of the asked-for tools that it holds, paused or not. None once its lease has ended. */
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

/** What an agent's side needs from a gate, be it in this process or behind a sidecar. */
export interface Admitter {
  /** Rules on a call. It never throws: every failure is a denial. */
  admit(call: Call, options?: HoldOptions): Promise<Verdict>;
  /** Records how a tracked call ended. Tells whether the call was waiting for that. */
  reportOutcome(callId: string, outcome: Outcome): Promise<boolean>;
  /** Tells where an agent stands. It never throws: a failure is a denial, with no tools. */
  standing(query: StandingQuery): Promise<Standing>;
  /** Pins a server's tools if this is their first listing. It accepts no later change. */
  pinTools(sighting: Sighting): Promise<void>;
  /** Creates a child lease unless it exists, and tells whether it is live. */
  registerChild(request: ChildRequest): Promise<boolean>;
  close(): Promise<void>;
}

/** Every destination of a call. */
export function destinationsOf({ dest }: Call): readonly string[] {
  return typeof dest === "string" ? [dest] : dest ?? [];
}
