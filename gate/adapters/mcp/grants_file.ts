import * as v from "valibot";
import { Failure, messageOf } from "../../../host/failure.ts";
import { readInput } from "../../../host/read_input.ts";
import { isObject, parseStrict } from "../../../seal/json.ts";
import type { Call } from "../../model/call.ts";
import { MAX_ENVELOPE_BYTES } from "../../model/exact_action.ts";
import { isToken } from "../../model/token.ts";

const GRANT = v.strictObject({
  nonce: v.custom<string>(isToken),
  expires_at: v.pipe(v.number(), v.safeInteger(), v.minValue(1)),
});

/** By tool name, the exact-action grant that its calls use. */
export type Grants = ReadonlyMap<string, Call["grant"]>;

/**
 * Reads `{"TOOL": {"nonce": "...", "expires_at": N}}`.
 * @throws {Failure} `bad_request`, saying what is wrong with the file.
 */
export function readGrantsFile(path: string): Grants {
  const text = readInput(path, MAX_ENVELOPE_BYTES);
  try {
    const file = parseStrict(text);
    if (!isObject(file)) throw new Error("it must be a JSON object");
    return new Map(
      Object.entries(file).map(([tool, grant]) => {
        if (isToken(tool) && v.is(GRANT, grant)) return [tool, { nonce: grant.nonce, expiresAt: grant.expires_at }];
        throw new Error(`'${tool}' must be a tool's name, with a 'nonce', an 'expires_at' and nothing else`);
      }),
    );
  } catch (error) {
    throw new Failure("bad_request", `cannot use the grants in '${path}': ${messageOf(error)}`);
  }
}
