// A call's id is a hash of its key, and is stored in evidence. Where the key is the call's arguments, anyone with the
// evidence could confirm a guess at them, so the key is salted with a secret.
import { unlessMissing } from "../../../host/failure.ts";
import { parentOf } from "../../../host/paths.ts";
import { makePrivateDir, writePrivate } from "../../../host/private_files.ts";
import { readInput } from "../../../host/read_input.ts";
import { randomHex, sha256Hex } from "../../../seal/sha256.ts";
import { gateSettings } from "../../store/settings.ts";
import type { HookEvent } from "./parse_event.ts";

const SALT_BYTES = 32;
const MAX_SECRET_BYTES = 1024;

/**
 * Returns the path of the salt file, next to the store. Losing it loses only the outcomes of calls that are running.
 */
export function saltFile(dbPath: string): string {
  return `${parentOf(dbPath)}/hook.salt`;
}

/**
 * Returns the event with its key salted, if the key contains its arguments. A hook that has a credential uses that as
 * the salt.
 * @throws {Failure} `bad_request` when the secret cannot be read.
 */
export function withSaltedKey(event: HookEvent, credentialFile: string | undefined): HookEvent {
  if (!event.isKeySecret) return event;
  const secret = readInput(credentialFile ?? ensureSalt(), MAX_SECRET_BYTES).trim();
  return { ...event, isKeySecret: false, call: { ...event.call, key: sha256Hex(`${secret} ${event.call.key}`) } };
}

function ensureSalt(): string {
  const path = saltFile(gateSettings().dbPath);
  if (unlessMissing(() => Deno.statSync(path)) !== undefined) return path;
  makePrivateDir(parentOf(path));
  try {
    writePrivate(path, randomHex(SALT_BYTES));
  } catch (error) {
    // Another hook has just made it.
    if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
  }
  return path;
}
