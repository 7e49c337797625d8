// Compares definitions of an MCP tool.
import { isObject, type Json, type JsonObject, sortedJson } from "../../seal/json.ts";

/** A value that differs between two definitions. */
export interface Change {
  /** The keys that lead to it, each in quotes unless it is a plain word. */
  readonly path: readonly string[];
  readonly before: Json | undefined;
  readonly after: Json | undefined;
}

const KEY = String.raw`(?:[\w$-]+|\*|"(?:[^"\\]|\\.)*")`;

/** A path into a definition as a policy writes it, such as `inputSchema.properties.*.default`. */
export const FIELD_PATH: RegExp = new RegExp(`^[a-zA-Z]+(?:\\.${KEY})*$`);

/**
 * The keywords of JSON Schema whose value is a schema or a list of them, and those whose value maps names to schemas.
 */
const SCHEMAS =
  /^((any|one|all)Of|not|if|then|else|contains|propertyNames|items|prefixItems|(additional|unevaluated)(Items|Properties))$/;
const NAMED_SCHEMAS = /^(properties|patternProperties|\$defs|definitions|dependentSchemas)$/;
/** The keywords whose lists are sets. */
const SETS = /^(required|enum|type|(any|one|all)Of)$/;

/** Every value that differs between two definitions. A list counts as one value. */
export function changesBetween(before: Json | undefined, after: Json | undefined, path: string[] = []): Change[] {
  const [was, is] = [before, after].map((value) => value === undefined ? {} : value);
  if (isObject(was) && isObject(is)) {
    const changes = Object.keys({ ...was, ...is }).sort().flatMap((key) => {
      const [old, now] = [was, is].map((it) => Object.hasOwn(it, key) ? it[key] : undefined);
      return changesBetween(old, now, [...path, /^[\w$-]+$/.test(key) ? key : JSON.stringify(key)]);
    });
    if (changes.length > 0 || (before !== undefined && after !== undefined)) return changes;
  }
  return JSON.stringify(before) === JSON.stringify(after) ? [] : [{ path, before, after }];
}

/**
 * Whether two definitions are equivalent, apart from anything at or under the `ignored` paths. In a path, `*` matches
 * any one key.
 */
export function meansTheSame(one: JsonObject, other: JsonObject, ignored: readonly string[]): boolean {
  const prefixes = ignored.map((text) => Array.from(text.matchAll(new RegExp(KEY, "g")), ([key]) => key));
  return changesBetween(normalTool(one), normalTool(other)).every(({ path }) =>
    prefixes.some((keys) => keys.length <= path.length && keys.every((key, at) => key === "*" || key === path[at]))
  );
}

function normalTool(tool: JsonObject): JsonObject {
  return mapValues(tool, (value, key) => key === "inputSchema" || key === "outputSchema" ? normalSchema(value) : value);
}

/**
 * Sorts the lists in a schema that are sets. Data, such as a `default` with a member named `required`, is left alone.
 */
function normalSchema(schema: Json): Json {
  if (Array.isArray(schema)) return schema.map(normalSchema);
  if (!isObject(schema)) return schema;
  // `enumNames` and similar keywords label an enum's values by position, so the order then matters.
  const hasLabels = Object.keys(schema).some((key) => key !== "enum" && /enum/i.test(key));
  const normal = mapValues(schema, (value, key) => {
    if (NAMED_SCHEMAS.test(key) && isObject(value)) return mapValues(value, normalSchema);
    if (key === "dependentRequired" && isObject(value)) return mapValues(value, sorted);
    const inner = SCHEMAS.test(key) ? normalSchema(value) : key === "type" && !Array.isArray(value) ? [value] : value;
    return SETS.test(key) && !(key === "enum" && hasLabels) ? sorted(inner) : inner;
  });
  if (Array.isArray(normal.required) && normal.required.length === 0) delete normal.required;
  return normal;
}

function sorted(list: Json): Json {
  if (!Array.isArray(list)) return list;
  const keyed = list.map((item) => ({ item, key: sortedJson(item) }));
  return keyed.sort((a, b) => a.key < b.key ? -1 : 1).map(({ item }) => item);
}

function mapValues(object: JsonObject, map: (value: Json, key: string) => Json): JsonObject {
  return Object.fromEntries(
    Object.entries(object).map(([key, value]) => [key, value === undefined ? value : map(value, key)]),
  );
}
