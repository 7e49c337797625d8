import { readInput } from "../host/read_input.ts";
import type { Registration } from "../shuttle/keys/registration.ts";

/** Reads the file of a `--keys` flag, if there is one. Its parser is loaded only then. */
export async function readKeys(path: string | undefined): Promise<Registration[] | undefined> {
  if (path === undefined) return undefined;
  const { MAX_KEYS_FILE_BYTES, parseRegistrations } = await import("../shuttle/keys/parse_registrations.ts");
  return parseRegistrations(readInput(path, MAX_KEYS_FILE_BYTES), path);
}
