import { Failure } from "../../../host/failure.ts";
import { writePrivate } from "../../../host/private_files.ts";
import { decodeInput } from "../../../host/read_input.ts";
import { randomHex } from "../../../seal/sha256.ts";
import { requirePrivateState } from "../../store/private_state.ts";

/**
 * Reads the operator's token from a file of mode 0600. A missing file is created with a new token.
 * @throws {Failure} `token_required` when the file is empty; `store_unavailable` when others could read it;
 * `bad_request` when it is not UTF-8.
 */
export function tokenFromFile(path: string): string {
  requirePrivateState([path]);
  try {
    writePrivate(path, randomHex(32));
  } catch (error) {
    if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
  }
  const token = decodeInput(Deno.readFileSync(path), path).trim();
  if (token === "") throw new Failure("token_required", `'${path}' is empty; remove it, and a new token is made`);
  return token;
}
