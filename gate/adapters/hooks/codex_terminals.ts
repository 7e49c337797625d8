// Codex calls no hook for what the model types into a terminal that it has opened: one admitted `sh` would run any
// command, after a kill too. Its `config.toml` can switch such terminals off.
import { parse } from "smol-toml";
import { Failure, messageOf } from "../../../host/failure.ts";
import { isObject, type JsonObject } from "../../../seal/json.ts";
import type { Settings } from "./edit_settings.ts";

const SWITCH = "unified_exec_tty";
const LINE = `${SWITCH} = false # Heddle: no hook sees what is typed into a terminal`;
/** An inline table has no room for a comment, so there our entry is recognised by its quotes and spacing. */
const INLINE = ` '${SWITCH}'=false`;
const OURS = new RegExp(`(?:^|\\r?\\n)\\[features\\]\\r?\\n${LINE}\\r?\\n$|(?:features\\.)?${LINE}\\r?\\n|${INLINE},?`);

/**
 * Returns Codex's configuration with terminals switched off, and everything else unchanged.
 * @throws {Failure} `bad_request` when it is not TOML, switches terminals on or hooks off, or has no place for the
 * line.
 */
export function withoutTerminals({ path, text }: Settings): string {
  const features = featuresOf(text);
  if (typeof features === "string") throw new Failure("bad_request", `'${path}' is not TOML: ${features}`);
  if (features.hooks === false) {
    throw new Failure("bad_request", `'${path}' switches hooks off; remove 'hooks = false'`);
  }
  if (features[SWITCH] === false) return text;
  const eol = /\r?\n/.exec(text)?.[0] ?? "\n";
  // TOML has four ways to open a table and allows only one at a time, so try each edit, and keep the first that works.
  const edited = [
    text.replace(/^[ \t]*\[features\].*(\r?\n)/m, `$&${LINE}$1`),
    `${text}${text === "" ? "" : eol}[features]${eol}${LINE}${eol}`,
    `features.${LINE}${eol}${text}`,
    text.replace(/^([ \t]*features[ \t]*=[ \t]*\{)(\s*\})?/m, (_, open, close) => `${open}${INLINE}${close ?? ","}`),
  ].find((candidate) => {
    const features = featuresOf(candidate);
    return typeof features !== "string" && features[SWITCH] === false;
  });
  if (edited !== undefined) return edited;
  const why = "no hook sees what is typed into a terminal";
  throw new Failure("bad_request", `set '${SWITCH} = false' among the features in '${path}': ${why}`);
}

/** Undoes {@link withoutTerminals}. */
export function withTerminals({ text }: Settings): string {
  return text.replace(OURS, "");
}

/** Returns the `features` table, or the parser's error message. */
function featuresOf(text: string): JsonObject | string {
  try {
    const { features } = parse(text, { integersAsBigInt: "asNeeded" });
    return isObject(features) ? features : {};
  } catch (error) {
    return messageOf(error);
  }
}
