// A run's fields: the values that its steps set and confirm, and that a state's rules check calls against.
import { hasInexactNumber, isObject, type Json, type JsonObject, sortedJson } from "../../seal/json.ts";
import { type Entry, isRunRecord } from "./record.ts";
import { type Edge, findEdge, type Workflow } from "./workflow.ts";

/** The largest total size of a run's fields, as JSON. */
export const MAX_FIELDS_BYTES = 64 << 10;

/** A run's fields by name. A step that sets one makes a new object, so an old one never changes. */
export type Fields = Readonly<JsonObject>;

/** The fields of a run before any step has set one. */
export const NO_FIELDS: Fields = Object.freeze({});

const MAX_QUOTED_CHARS = 100;

/** Returns why a step cannot be taken with this data in a run that has these fields, or `undefined` if it can. */
export function dataBreach(fields: Fields, edge: Edge, data: Json | undefined): string | undefined {
  const { step, sets = [], confirms = [] } = edge;
  for (const name of [...sets, ...confirms]) {
    const what = `step '${step}' ${sets.includes(name) ? "sets" : "confirms"} '${name}'`;
    const [given, present] = [memberOf(data, name), memberOf(fields, name)];
    if (given === undefined) return `${what}, so its data must have that field, as in {"${name}": ...}`;
    // A rule compares doubles, so it would treat a neighbouring number as equal to this one.
    if (hasInexactNumber(given)) return `${what} with a number too large to compare exactly; write it as a string`;
    if (!confirms.includes(name)) continue;
    if (present === undefined) return `${what}, which no step has set`;
    if (sortedJson(given) !== sortedJson(present)) return `${what} as ${quote(given)}, but it is ${quote(present)}`;
  }
  if (sets.length === 0) return undefined;
  const after = fieldsAfter(fields, edge, data);
  const bytes = sizeOf(after);
  if (bytes <= MAX_FIELDS_BYTES) return undefined;
  const [largest] = sets.toSorted((one, other) => sizeOf(after[other]) - sizeOf(after[one]));
  return `field '${largest}' would bring the run's fields to ${bytes} bytes, and the limit is ${MAX_FIELDS_BYTES}`;
}

/** Returns the fields after a step has been taken with this data. */
export function fieldsAfter(fields: Fields, edge: Edge | undefined, data: Json | undefined): Fields {
  if (edge?.sets === undefined) return fields;
  return { ...fields, ...Object.fromEntries(edge.sets.map((name) => [name, memberOf(data, name) ?? null])) };
}

/** Computes the fields of an undamaged run from its records. */
export function fieldsOf(workflow: Workflow, entries: Iterable<Entry>): Fields {
  let fields = NO_FIELDS;
  for (const { record } of entries) {
    if (record.type === "start") fields = NO_FIELDS;
    if (!isRunRecord(record) || record.type !== "transition") continue;
    fields = fieldsAfter(fields, findEdge(workflow, record.from, record.step), record.data);
  }
  return fields;
}

/** Each field as `name=JSON`. */
export function describeFields(fields: Fields): string[] {
  return Object.entries(fields).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
}

/**
 * Returns a member of a step's data. A null counts as missing, so that a script's unset variable cannot become a field.
 */
function memberOf(data: Json | undefined, name: string): Json | undefined {
  return isObject(data) && Object.hasOwn(data, name) ? data[name] ?? undefined : undefined;
}

function sizeOf(value: Json | undefined): number {
  return new TextEncoder().encode(JSON.stringify(value)).length;
}

function quote(value: Json): string {
  const text = JSON.stringify(value);
  return text.length > MAX_QUOTED_CHARS ? `${text.slice(0, MAX_QUOTED_CHARS).toWellFormed()}...` : text;
}
