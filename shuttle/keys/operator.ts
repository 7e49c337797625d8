// The operator's key, and what the key directory records about it. Someone who can write only to the log cannot change
// those records.
import { Failure, unlessMissing } from "../../host/failure.ts";
import { absolute, parentOf } from "../../host/paths.ts";
import { makePrivateDir, writePrivate } from "../../host/private_files.ts";
import { decodeInput } from "../../host/read_input.ts";
import type { SigningKey } from "../../seal/ed25519.ts";
import { ensureKeyFile, readKeyFile } from "../../seal/key_file.ts";
import { sha256Hex } from "../../seal/sha256.ts";
import { isWriteDenied } from "../log/file/log_lock.ts";
import { OPERATOR, type TrustRoots } from "../model/key_record.ts";
import type { Shuttle, ShuttleSettings } from "../shuttle.ts";
import { Authority } from "./authority.ts";
import { confirmedKeys, publishedKeysOf, publishKey } from "./published_keys.ts";
import type { Registration } from "./registration.ts";

type Dirs = Pick<ShuttleSettings, "keyDir" | "stateDir">;

/** What to do when the operator's key is missing or wrong. */
export const RESTORE_OPERATOR = `restore it, or replace it with \`heddle keys rotate ${OPERATOR} --lost\``;

/** Where the operator's private key is kept. */
export const operatorPath = (keyDir: string): string => `${keyDir}/${OPERATOR}.pk8`;
/** Every public key that has been the operator's here, one on each line. */
const trustedPath = (keyDir: string): string => `${keyDir}/${OPERATOR}.pub`;
/**
 * The operator's key last used with this state directory. It grants no trust, but reveals the loss of a whole key
 * directory.
 */
const lastUsedPath = (stateDir: string): string => `${stateDir}/operator.pub`;

/**
 * Returns the files that mark a log as upgraded. A log is known by its path both as given and as resolved, so that
 * neither a symlink nor another form of the path makes it look new.
 */
function upgradeMarks({ keyDir, stateDir }: Dirs): string[] {
  const paths = new Set([absolute(stateDir), unlessMissing(() => Deno.realPathSync(stateDir)) ?? absolute(stateDir)]);
  return [...paths].map((path) => `${keyDir}/heddle/upgraded/${sha256Hex(path).slice(0, 32)}`);
}

/**
 * Runs `read`, and returns `undefined` if the path is missing or access is denied. A reader of the log may be another
 * user, who cannot read the key directory.
 */
export function unlessDenied<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    const { NotFound, NotADirectory, PermissionDenied } = Deno.errors;
    if ([NotFound, NotADirectory, PermissionDenied].some((type) => error instanceof type)) return undefined;
    throw error;
  }
}

function readKeysText(path: string): string {
  return unlessDenied(() => decodeInput(Deno.readFileSync(path), path)) ?? "";
}

/**
 * Returns the public keys in a file, which may have `#` comments and other words around them.
 * @throws {Failure} `bad_request` when it is not UTF-8; `bad_key` when a key is cut short or joined to the next.
 */
function readKeys(path: string): string[] {
  const keys: string[] = readKeysText(path).replace(/#.*/g, "").toLowerCase().match(/\b[0-9a-f]{32,}\b/g) ?? [];
  const bad = keys.find((key) => key.length !== 64);
  if (bad === undefined) return keys;
  const what = `the key that starts with ${bad.slice(0, 8)} in '${path}' has ${bad.length} hex digits, not 64`;
  throw new Failure("bad_key", `${what}; put one whole key on each line`);
}

/** Writes a private file, unless permission is denied. Keys may be mounted read-only, and must then still sign. */
export function writeUnlessDenied(path: string, text: string): void {
  try {
    makePrivateDir(parentOf(path));
    writePrivate(path, text, { replace: true });
  } catch (error) {
    if (!isWriteDenied(error)) throw error;
  }
}

/** Whether this key directory has seen the log upgraded. */
export function isUpgraded(dirs: Dirs): boolean {
  return upgradeMarks(dirs).some((path) => unlessDenied(() => Deno.statSync(path)) !== undefined);
}

/** Remembers that the log has been upgraded. */
export function markUpgraded(dirs: Dirs): void {
  for (const path of upgradeMarks(dirs)) writeUnlessDenied(path, `${dirs.stateDir}\n`);
}

/** What the key directory knows about the operator of a log. */
export function localRoots(dirs: Dirs): TrustRoots {
  return { keys: readKeys(trustedPath(dirs.keyDir)).map((key) => ({ key })), isUpgraded: isUpgraded(dirs) };
}

/**
 * Returns the dirs under which the key directory marks a shared log. That log has no directory, so a placeholder is
 * used.
 */
const sharedDirs = ({ keyDir, stateDir }: Dirs): Dirs => ({ keyDir, stateDir: `${absolute(stateDir)}/shared` });

/** Records that this host has the operator's key for the shared log. */
export function markSharedOperator(dirs: Dirs): void {
  if (!isUpgraded(sharedDirs(dirs))) markUpgraded(sharedDirs(dirs));
}

/**
 * Returns what the key directory knows about the operator of the shared log, which is upgraded from the start. On any
 * host but the operator's, the listed keys belong to that host's own old log and are ignored, unless they include
 * `firstKey`, the first that sealed as the shared log's operator. That exception lets such a host be told which key
 * replaced a lost one.
 */
export function sharedRoots(dirs: Dirs, firstKey?: string): TrustRoots {
  const keys = readKeys(trustedPath(dirs.keyDir)).map((key) => ({ key }));
  const areShared = keys.some(({ key }) => key === firstKey) || isUpgraded(sharedDirs(dirs));
  return { keys: areShared ? keys : [], isUpgraded: true };
}

/** The operator's trusted public keys, retired ones too: those among `registrations`, or else this machine's. */
export async function operatorKeysOf(
  { keyDir }: Pick<Dirs, "keyDir">,
  registrations?: readonly Registration[],
): Promise<string[]> {
  if (registrations !== undefined) return registrations.filter(({ agent }) => agent === OPERATOR).map(({ key }) => key);
  const held = await readKeyFile(operatorPath(keyDir));
  return [...new Set([...readKeys(trustedPath(keyDir)), ...held ? [held.publicKey] : []])];
}

/** The operator's key that was last used with a state directory, if any was. */
export function lastUsedOperator({ stateDir }: Dirs): string[] {
  return readKeys(lastUsedPath(stateDir)).slice(0, 1);
}

/** Notes a key as the operator's, in the key directory and beside the log. */
export function rememberOperator({ keyDir, stateDir }: Dirs, key: string): void {
  const path = trustedPath(keyDir);
  // People edit this file, so their comments are kept.
  if (!readKeys(path).includes(key)) writeUnlessDenied(path, `${readKeysText(path).trim()}\n${key}\n`.trimStart());
  if (readKeys(lastUsedPath(stateDir))[0] !== key) writeUnlessDenied(lastUsedPath(stateDir), `${key}\n`);
}

/**
 * Loads the operator's key, or returns `undefined` if there has never been one. `inLog` is the key that the log names.
 * @throws {Failure} `no_key` when it is lost; `bad_key` when another key is in its place.
 */
export async function heldOperatorKey(
  settings: Dirs & Partial<ShuttleSettings>,
  inLog?: string,
): Promise<SigningKey | undefined> {
  const path = operatorPath(settings.keyDir);
  const trusted = readKeys(trustedPath(settings.keyDir));
  const expected = inLog ?? lastUsedOperator(settings)[0] ?? trusted.at(-1);
  const key = await readKeyFile(path, { strict: settings.requireExistingKeys });
  if (expected === undefined || expected === key?.publicKey) return key;
  const what = `the operator's key is ${expected}, but ${path}`;
  if (key === undefined) throw new Failure("no_key", `${what} is missing; ${RESTORE_OPERATOR}`);
  // One key directory can serve several logs, and a rotation is recorded in only one of them.
  if (trusted.includes(expected) && trusted.indexOf(key.publicKey) > trusted.indexOf(expected)) return key;
  const source = inLog === undefined ? lastUsedPath(settings.stateDir) : "the log";
  throw new Failure("bad_key", `by ${source}, ${what} is another key; ${RESTORE_OPERATOR}`);
}

/**
 * Returns the operator's signing key. It is created on first use, but never to replace one that is lost.
 * @throws {Failure} as {@link heldOperatorKey} does; `no_key` when there is none and none may be made.
 */
export async function operatorKey(settings: Dirs & Partial<ShuttleSettings>, inLog?: string): Promise<SigningKey> {
  const path = operatorPath(settings.keyDir);
  const held = await heldOperatorKey(settings, inLog);
  if (held === undefined && settings.requireExistingKeys) {
    throw new Failure("no_key", `the operator must sign this, and there is no ${path}; run \`keys init ${OPERATOR}\``);
  }
  const key = held ?? await ensureKeyFile(path);
  rememberOperator(settings, key.publicKey);
  return key;
}

/**
 * As {@link operatorKey}, but checks the key against a refreshed log. All the hosts of a shared log have one operator,
 * whose key is created on first use.
 */
export async function logOperatorKey({ log, settings }: Pick<Shuttle, "log" | "settings">): Promise<SigningKey> {
  const inLog = new Authority(log).current ?? (await publishedKeysOf(log, OPERATOR)).at(-1);
  const key = await operatorKey(settings, inLog).catch((error) => {
    if (!log.shared || inLog === undefined || !(error instanceof Failure)) throw error;
    const what = "a fleet has one operator's key, so run this on the host that has it";
    throw new Failure("no_key", `${what}. If that is this host: ${error.message}`, { cause: error });
  });
  if (log.shared === undefined) return key;
  if (inLog === undefined) await publishKey(log, { agent: OPERATOR, key: key.publicKey });
  markSharedOperator(settings);
  return key;
}

/** Returns the key that signs checkpoints and similar documents. It does not read a file log, which may be damaged. */
export async function attestingKey(shuttle: Pick<Shuttle, "log" | "settings">): Promise<SigningKey> {
  if (shuttle.log.shared === undefined) return await operatorKey(shuttle.settings);
  await shuttle.log.refresh();
  return await logOperatorKey(shuttle);
}

/**
 * Returns the operator's public keys as this host knows them. Any host but the operator's trusts the shared log for
 * them.
 */
export async function knownOperatorKeys({ log, settings }: Pick<Shuttle, "log" | "settings">): Promise<string[]> {
  if (log.shared === undefined || log.roots().keys.length > 0) return await operatorKeysOf(settings);
  await log.refresh();
  return (await confirmedKeys(log)).filter(({ agent }) => agent === OPERATOR).map(({ key }) => key);
}
