import { Failure } from "../host/failure.ts";

/** A private key, ready to sign. Keys and signatures are lowercase hex everywhere. */
export interface SigningKey {
  readonly publicKey: string;
  sign(message: string): Promise<string>;
}

/** How many signatures to make or check concurrently. WebCrypto works on them in other threads. */
export const SIGNATURES_IN_FLIGHT = 64;

const ED25519 = { name: "Ed25519" };
const PKCS8_PREFIX = "302e020100300506032b657004220420";
const MAX_CACHED_KEYS = 4096;

const encoder = new TextEncoder();
const importedKeys = new Map<string, Promise<CryptoKey>>();

/** Returns the PEM text of the private key with this 32-byte seed, or of a new random key. */
export function privateKeyPem(seed: Uint8Array = crypto.getRandomValues(new Uint8Array(32))): string {
  const der = Uint8Array.fromHex(PKCS8_PREFIX + seed.toHex());
  return `-----BEGIN PRIVATE KEY-----\n${der.toBase64()}\n-----END PRIVATE KEY-----\n`;
}

/**
 * Reads an unencrypted PKCS#8 key in PEM.
 * @throws {Failure} `bad_key` when it is anything else. `source` names it in the message.
 */
export async function importSigningKey(pem: string, source: string): Promise<SigningKey> {
  try {
    const der = Uint8Array.fromBase64(/-----BEGIN PRIVATE KEY-----([^-]+)-----END/.exec(pem)?.[1] ?? "");
    const key = await crypto.subtle.importKey("pkcs8", der, ED25519, true, ["sign"]);
    const { x = "" } = await crypto.subtle.exportKey("jwk", key);
    return {
      publicKey: Uint8Array.fromBase64(x, { alphabet: "base64url" }).toHex(),
      sign: (message) =>
        crypto.subtle.sign(ED25519, key, encoder.encode(message)).then((bytes) => new Uint8Array(bytes).toHex()),
    };
  } catch (cause) {
    throw new Failure("bad_key", `${source} is not an unencrypted Ed25519 private key in PEM`, { cause });
  }
}

/** Returns whether a value has the form of a public key: 64 lowercase hex digits. */
export function isPublicKey(value: unknown): value is string {
  return typeof value === "string" && /^[0-9a-f]{64}$/.test(value);
}

/** Returns whether `signature` is that key's signature over the UTF-8 of `message`. Malformed input returns false. */
export async function verifySignature(publicKey: string, message: string, signature: unknown): Promise<boolean> {
  if (typeof signature !== "string" || !/^[0-9a-f]{128}$/.test(signature)) return false;
  try {
    const key = await importPublicKey(publicKey);
    return await crypto.subtle.verify(ED25519, key, Uint8Array.fromHex(signature), encoder.encode(message));
  } catch {
    return false;
  }
}

function importPublicKey(publicKey: string): Promise<CryptoKey> {
  let key = importedKeys.get(publicKey);
  if (key === undefined) {
    if (importedKeys.size >= MAX_CACHED_KEYS) importedKeys.clear();
    key = crypto.subtle.importKey("raw", Uint8Array.fromHex(publicKey), ED25519, false, ["verify"]);
    importedKeys.set(publicKey, key);
  }
  return key;
}
