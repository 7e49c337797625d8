// The keys that Heddle adds to shuttle's definitions. A new one is added to a list here, and nowhere else.
import { suggest } from "../../host/suggest.ts";
import { isObject, type JsonObject } from "../../seal/json.ts";

/** Heddle's keys at the top of a definition. */
export const WORKFLOW_KEYS = ["states"];
/** Heddle's keys in a transition. */
export const STEP_KEYS = ["by", "not_by", "after", "approval", "sets", "confirms"];
/** Heddle's keys in an entry of `states`. */
export const STATE_KEYS = ["tools", "rules"];

/** In a key at least this long, two wrong letters are still a typo and not another word. */
const LONG_KEY_CHARS = 8;

/** Whether a definition uses any of Heddle's keys. One that uses none is plain, and behaves as it does in shuttle. */
export function usesHeddleKeys(definition: JsonObject): boolean {
  const { transitions } = definition;
  // shuttle's users document their states in a list under `states`.
  return WORKFLOW_KEYS.some((key) => isObject(definition[key])) ||
    [transitions].flat().some((edge) => isObject(edge) && STEP_KEYS.some((key) => (edge[key] ?? false) !== false));
}

/** Returns the one of `keys` that an unknown key is a misspelling of: in case, in separators, or by a letter. */
export function nearMiss(typed: string, keys: readonly string[]): string | undefined {
  const bare = (key: string): string => key.normalize("NFKC").toLowerCase().replace(/[\s_.:\p{Pd}\p{Cf}]/gu, "");
  return keys.find((key) =>
    isOneEditApart(bare(typed), bare(key)) || (key.length >= LONG_KEY_CHARS && suggest(bare(typed), [key]) !== "")
  );
}

/** Returns whether two words are equal or one edit apart. Swapping two neighbouring letters is one edit. */
function isOneEditApart(left: string, right: string): boolean {
  let at = 0;
  while (at < left.length && left[at] === right[at]) at++;
  const [a, b] = [left.slice(at), right.slice(at)];
  return a.slice(1) === b.slice(1) || a.slice(1) === b || a === b.slice(1) ||
    (a[0] === b[1] && a[1] === b[0] && a.slice(2) === b.slice(2));
}
