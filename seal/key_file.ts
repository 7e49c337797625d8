import { Failure, unlessMissing } from "../host/failure.ts";
import { IS_WINDOWS, parentOf } from "../host/paths.ts";
import { makePrivateDir, writePrivate } from "../host/private_files.ts";
import { readInput } from "../host/read_input.ts";
import { importSigningKey, privateKeyPem, type SigningKey } from "./ed25519.ts";

const MAX_KEY_BYTES = 16_384;
const MAX_CACHED_KEYS = 1024;

/** Caches each file's key with the text that it came from. Importing a key costs as much as signing with it. */
const loaded = new Map<string, { pem: string; key: Promise<SigningKey> }>();

/**
 * Loads a key file, or returns `undefined` if there is none. `strict` accepts only a regular 0600 file that the caller
 * owns.
 * @throws {Failure} when the file is there and cannot be used.
 */
export async function readKeyFile(path: string, options: { strict?: boolean } = {}): Promise<SigningKey | undefined> {
  const info = unlessMissing(() => Deno.lstatSync(path));
  if (info === undefined) return undefined;
  const flaw = options.strict ? findFlaw(info) : undefined;
  if (flaw !== undefined) throw new Failure("bad_key", `cannot load the existing signing key: ${path} ${flaw}`);
  const pem = readInput(path, MAX_KEY_BYTES);
  const last = loaded.get(path);
  if (last?.pem === pem) return await last.key;
  const key = importSigningKey(pem, path);
  if (loaded.size >= MAX_CACHED_KEYS) loaded.clear();
  loaded.set(path, { pem, key });
  return await key;
}

function findFlaw(info: Deno.FileInfo): string | undefined {
  if (!info.isFile) return "is not a regular file";
  if (IS_WINDOWS) return undefined;
  if (info.uid !== Deno.uid()) return "belongs to another user";
  return ((info.mode ?? 0) & 0o7777) === 0o600 ? undefined : "must have mode 0600";
}

/** Loads a key file, creating it first if it is absent. Concurrent callers all get the same key. */
export async function ensureKeyFile(path: string): Promise<SigningKey> {
  if (unlessMissing(() => Deno.lstatSync(path)) === undefined) {
    makePrivateDir(parentOf(path));
    try {
      writePrivate(path, privateKeyPem());
    } catch (error) {
      if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
    }
  }
  return await importSigningKey(readInput(path, MAX_KEY_BYTES), path);
}
