import { suggest } from "../../host/suggest.ts";
import { isObject, type Json, type JsonObject } from "../../seal/json.ts";
import type { JsonPath } from "../../seal/jsonc.ts";
import { nearMiss, STATE_KEYS, STEP_KEYS, WORKFLOW_KEYS } from "../model/definition_keys.ts";

type Say = (path: JsonPath, what: string) => void;

const PLAIN_WORKFLOW_KEYS = ["name", "initial", "terminal", "transitions", "type", "at"];
const PLAIN_STEP_KEYS = ["step", "from", "to", "seed", "on_abandon"];

/** Refuses a misspelling of one of Heddle's keys, which would drop a restriction, and warns of other unknown keys. */
export function checkKeys(definition: JsonObject, { breach, warn }: { breach: Say; warn: Say }): void {
  const check = (
    object: Json | undefined,
    path: JsonPath,
    { plain = [], ours = [] }: Record<string, string[]>,
  ): void => {
    const known = [...plain, ...ours, "description"];
    for (const [key, value] of isObject(object) ? Object.entries(object) : []) {
      if (known.includes(key) || /^(x-|\$|_)/.test(key)) continue;
      // At the top level, only an object can be a typo for `states`: "status": "draft" is not one.
      const meant = path.length > 0 || isObject(value) ? nearMiss(key, ours) : undefined;
      if (meant !== undefined) {
        breach(
          [...path, key],
          `the key '${key}' would have no effect; write '${meant}', or 'x-${key}' if it is your own`,
        );
      }
      warn([...path, key], `the key '${key}' has no effect here${suggest(key, known)}`);
    }
  };
  const { transitions, states } = definition;
  check(definition, [], { plain: PLAIN_WORKFLOW_KEYS, ours: WORKFLOW_KEYS });
  for (const [at, edge] of Array.isArray(transitions) ? transitions.entries() : []) {
    check(edge, ["transitions", at], { plain: PLAIN_STEP_KEYS, ours: STEP_KEYS });
    if (isObject(edge)) check(edge.seed, ["transitions", at, "seed"], { plain: ["title", "labels"] });
  }
  for (const [state, grant] of isObject(states) ? Object.entries(states) : []) {
    check(grant, ["states", state], { ours: STATE_KEYS });
  }
}
