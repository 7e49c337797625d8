import { Failure } from "../../../host/failure.ts";
import { isObject, type Json } from "../../../seal/json.ts";

/** Go's and .NET's JSON readers ignore the case of names, so a tool could take `Path` after a rule has passed `path`. */
class Members extends Map<string, unknown> {
  override get(name: string): unknown {
    for (const key of this.keys()) {
      if (key.length !== name.length || key === name || fold(key) !== fold(name)) continue;
      throw new Failure("rule_error", "an argument's name differs only in case from one that the rule reads");
    }
    return super.get(name);
  }
}
Members.prototype.constructor = Map;

/** Going through capitals also folds the long s and the Kelvin sign, as Go does. */
function fold(name: string): string {
  return name.toUpperCase().toLowerCase();
}

/** Arguments as cel-js reads them. It tells a value's type by its `constructor`, which a member of that name would hide. */
export function withMaps(value: Json | undefined): unknown {
  if (Array.isArray(value)) return value.map(withMaps);
  if (!isObject(value)) return value;
  const members = new Members();
  for (const key of Object.keys(value)) if (value[key] !== undefined) members.set(key, withMaps(value[key]));
  return members;
}
