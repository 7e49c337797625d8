import type { Json, JsonObject } from "../../seal/json.ts";

/** Binds a record to its signer, its position in its run and its workflow's definition. */
export type Seal = {
  version: number;
  /** The signer's public key. */
  key: string;
  /** How many records of the run come before this one. */
  position: number;
  /** The hash of the run's previous record; null for its first. */
  previous: string | null;
  /** The hash of the `define` record that the run follows; null when a run that has none is cancelled. */
  definition: string | null;
  /** When it was written, by its writer's clock. Only in runs of a workflow that uses Heddle's keys. */
  at?: string;
  signature?: string;
};

/** One version of a workflow. It keeps every key of the file that it came from, and may have the operator's `seal`. */
export type DefineRecord = JsonObject & { type: "define"; name: string; at?: string };

type RunFields = JsonObject & { run: string; definition: string; agent: string; at: string; seal?: Seal };

/** The first record of a run. `gate` is the id of the gate that must allow each of the run's steps. */
export type StartRecord = RunFields & { type: "start"; state: string; signature?: string; gate?: string };

/** One step of a run. `window` is the month of the run's start. */
export type TransitionRecord = RunFields & {
  type: "transition";
  window: string;
  step: string;
  from: string;
  to: string;
  signature?: string;
  /** The closed seed, or the elapsed wait, that made `reconcile` take the step. */
  evidence?: JsonObject;
  data?: Json;
  once?: string;
  /** The id of the gate's evidence that a person approved this move. */
  admission?: string;
  /** The approvers who signed it. Their signatures are in the gate's evidence. */
  approved_by?: string[];
};

/** Ends a run for good, whatever its state. */
export type CancelRecord = RunFields & { type: "cancel"; window: string; reason: string };

/** A record that belongs to a run. */
export type RunRecord = StartRecord | TransitionRecord | CancelRecord;

/** A record as it was read, of any shape, with its 0-based position in the whole log. */
export interface Entry {
  seq: number;
  record: JsonObject;
}

/** The `type` given to a line that is not a JSON object. Its `text` is the line. */
export const UNREADABLE = "unreadable";

const TEXT_FIELDS = new Map<unknown, readonly string[]>([
  ["start", ["run", "definition", "at"]],
  ["transition", ["run", "step", "from", "to", "at", "agent"]],
  ["cancel", ["run", "reason", "at", "agent"]],
]);

/** Fields that older programs leave out or write as null. When present, they must be strings. */
const OPTIONAL_TEXT_FIELDS = new Map<unknown, readonly string[]>([
  ["start", ["state", "agent"]],
  ["transition", ["definition", "window"]],
  ["cancel", ["definition", "window"]],
]);

/** The id of the run that a record belongs to, if it belongs to one. */
export function runOf(record: JsonObject): string | undefined {
  return TEXT_FIELDS.has(record.type) && typeof record.run === "string" ? record.run : undefined;
}

/** Whether a record is a start, transition or cancel with the fields that the rules read. */
export function isRunRecord(record: JsonObject): record is RunRecord {
  const hasRequired = TEXT_FIELDS.get(record.type)?.every((field) => typeof record[field] === "string") ?? false;
  const optional = OPTIONAL_TEXT_FIELDS.get(record.type) ?? [];
  return hasRequired && optional.every((field) => typeof (record[field] ?? "") === "string");
}

/** Whether a record is a workflow definition, valid or not. */
export function isDefineRecord(record: JsonObject): record is DefineRecord {
  return record.type === "define" && typeof record.name === "string";
}
