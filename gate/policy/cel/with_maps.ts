import { Failure } from "../../../host/failure.ts";
import { foldCase } from "../../../host/pattern.ts";
import { isObject, type Json } from "../../../seal/json.ts";

/**
 * A map that throws when a rule reads a key and another key differs from it only in case. Go's and .NET's JSON readers
 * ignore case, so a tool could use `Path` after a rule has checked `path`.
 */
class Members extends Map<string, unknown> {
  override get(name: string): unknown {
    for (const key of this.keys()) {
      if (key.length !== name.length || key === name || foldCase(key) !== foldCase(name)) continue;
      throw new Failure("rule_error", "an argument's name differs only in case from one that the rule reads");
    }
    return super.get(name);
  }
}
Members.prototype.constructor = Map;

/**
 * Converts the objects in a JSON value to maps, for cel-js. It finds a value's type from its `constructor`, which an
 * object's member of that name would hide.
 */
export function withMaps(value: Json | undefined): unknown {
  if (Array.isArray(value)) return value.map(withMaps);
  if (!isObject(value)) return value;
  const members = new Members();
  for (const key of Object.keys(value)) if (value[key] !== undefined) members.set(key, withMaps(value[key]));
  return members;
}
