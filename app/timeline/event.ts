// The timeline's plain data: what is asked, and what comes back.
import type { JournalEntry } from "../../gate/model/journal.ts";
import type { JsonObject } from "../../seal/json.ts";

/** The kinds that the timeline sorts events into. A call that is held for a person is a `deny`. */
export const EVENT_KINDS = ["allow", "deny", "control", "approval", "step", "outcome", "inferred"] as const;

/** One of {@link EVENT_KINDS}. */
export type Kind = typeof EVENT_KINDS[number];

/** One line of the timeline, as `log --json` prints it. Its text comes from agents: escape it wherever it is shown. */
export interface TimelineEvent {
  kind: Kind;
  /** The kind of its evidence record, or the type of its record in the workflow log. */
  type: string;
  /** The number of its evidence record. A step has none. */
  seq?: number;
  /** Unix seconds; zero for a step whose time cannot be read. */
  ts: number;
  /** Absent for an event about the whole gate. */
  agent_id?: string;
  /** What happened, in a word or two: `allowed`, `held`, `killed`. */
  action: string;
  tool?: string;
  /** What it happened to: a call's command or arguments, or a step. It may be long, and contain line breaks. */
  subject: string;
  /** Why, and by whom. */
  notes: string[];
  /** The workflow runs that its record names. */
  runs: string[];
  /** For a journaled call, whether its entry is there and matches its digest. */
  journal?: "kept" | "erased" | "altered";
  /** The call's arguments and other details, from the journal. */
  call?: Omit<JournalEntry, "salt">;
  /** The evidence record's payload, or the step's record. */
  record: JsonObject;
}

/** Which events to read. They must meet every condition that is given. */
export interface TimelineQuery {
  /** An agent, with its descendants. */
  agent?: string;
  /**
   * With `agent`, also selects what affects it: its ancestors' and the gate's controls, and these runs' steps and
   * approvals.
   */
  context?: { runs: readonly string[] };
  /** A run: its steps, the calls that it governed, their outcomes, and the approvals of both. */
  run?: string;
  /** A tool's name, or a pattern with `*`. */
  tool?: string;
  kinds?: readonly Kind[];
  /** Unix seconds, inclusive. */
  since?: number;
  /** Unix seconds, exclusive. */
  until?: number;
  /** Text that the subject, an argument or a field of the record must contain, in any case. */
  grep?: string;
}

/** A position between two events: after `seq` evidence records and `step` records of the workflow log. */
export interface Cursor {
  readonly seq: number;
  readonly step: number;
}

/**
 * One result of scanning a history: a matching event, if one was found, and that history's cursor position after it.
 */
export interface Found {
  readonly event?: TimelineEvent;
  readonly place: number;
}
