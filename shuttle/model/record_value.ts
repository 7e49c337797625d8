import { Failure, messageOf } from "../../host/failure.ts";
import { canonical, type Json, parseStrict } from "../../seal/json.ts";

/** The largest size, as JSON, of a definition, the data of a step or an imported line. */
export const MAX_VALUE_BYTES = 1 << 20;

/**
 * Checks that a value can be sealed, and read back from inside a record.
 * @throws {Failure} `bad_request`, naming it as `what`.
 */
export function checkValue(what: string, value: Json): void {
  try {
    const text = canonical([value]);
    if (new TextEncoder().encode(text).length > MAX_VALUE_BYTES) {
      throw new Error(`it is larger than the limit of ${MAX_VALUE_BYTES} bytes`);
    }
    parseStrict(text);
  } catch (cause) {
    throw new Failure("bad_request", `${what} cannot be recorded: ${messageOf(cause)}`, { cause });
  }
}

/**
 * Parses JSON that is to be recorded, refusing input that parsing would change.
 * @throws {Failure} `bad_request` on bad JSON, a repeated key or a whole number that a double cannot represent.
 */
export function parseRecordable(text: string): Json {
  const value = parseStrict(text);
  if (!/\d{16}/.test(text)) return value;
  return JSON.parse(text, (_key: string, member: unknown, { source = "" }: { source?: string } = {}) => {
    if (typeof member !== "number" || !/^-?\d+$/.test(source) || String(member) === source) return member;
    throw new Failure("bad_request", `the number ${source.slice(0, 40)} would lose digits; write it as a string`);
  });
}
