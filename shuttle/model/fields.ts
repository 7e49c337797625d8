// A run's fields: the facts that its steps set and confirm, and that a state's rules hold calls to.
import { hasInexactNumber, isObject, type Json, type JsonObject, sortedJson } from "../../seal/json.ts";
import { type Entry, isRunRecord } from "./record.ts";
import { type Edge, findEdge, type Workflow } from "./workflow.ts";

/** The most that all of a run's fields may take, as JSON. */
export const MAX_FIELDS_BYTES = 64 << 10;

/** A run's fields by name. A step that sets one makes a new object, so an old one never changes. */
export type Fields = Readonly<JsonObject>;

/** The fields of a run before any step has set one. */
export const NO_FIELDS: Fields = Object.freeze({});

const MAX_QUOTED_CHARS = 100;

/** Says why a step cannot be taken with this data, in a run that has these fields. */
export function dataBreach(fields: Fields, edge: Edge, data: Json | undefined): string | undefined {
  const { step, sets = [], confirms = [] } = edge;
  for (const name of [...sets, ...confirms]) {
    const what = `step '${step}' ${sets.includes(name) ? "sets" : "confirms"} '${name}'`;
    const [given, present] = [memberOf(data, name), memberOf(fields, name)];
    if (given === undefined) return `${what}, so its data must have that field, as in {"${name}": ...}`;
    // A rule compares doubles, and would take a neighbouring number for this one.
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

/** The fields once a step has been taken with this data. */
export function fieldsAfter(fields: Fields, edge: Edge | undefined, data: Json | undefined): Fields {
  if (edge?.sets === undefined) return fields;
  return { ...fields, ...Object.fromEntries(edge.sets.map((name) => [name, memberOf(data, name) ?? null])) };
}

/** The fields that the records of a sound run leave it with. */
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
 * Returns a member of a step's data, unless it is null. A null is no value, so that a script's unset variable cannot
 * become a field.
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
