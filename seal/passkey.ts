// How a passkey and its signature are written as text. A browser uses this module too, so it imports nothing.

/** A WebAuthn credential's public half. `id` and the COSE `publicKey` are base64url. */
export interface Passkey {
  readonly id: string;
  readonly publicKey: string;
  /** The one origin whose pages may ask it to sign, such as `https://heddle.example.com`. */
  readonly origin: string;
}

/** The parts of a WebAuthn assertion, in base64url. */
export interface Assertion {
  readonly authenticatorData: string;
  readonly clientDataJSON: string;
  readonly signature: string;
}

/** Formats a passkey as it is written in the policy file. */
export function formatPasskey({ id, publicKey, origin }: Passkey): string {
  return `passkey:${id}:${publicKey}@${origin}`;
}

/** Reads a passkey, or returns nothing if the text is not one. */
export function parsePasskey(text: string): Passkey | undefined {
  const [, id, publicKey, origin] = /^passkey:([\w-]{1,1400}):([\w-]{50,4096})@(https?:\/\/\S+)$/.exec(text) ?? [];
  if (id === undefined || publicKey === undefined || origin === undefined) return undefined;
  return URL.parse(origin)?.origin === origin ? { id, publicKey, origin } : undefined;
}

/** Writes an assertion as one signature. */
export function formatAssertion({ authenticatorData, clientDataJSON, signature }: Assertion): string {
  return [authenticatorData, clientDataJSON, signature].join(".");
}

/** Reads what {@link formatAssertion} wrote, or returns nothing. */
export function parseAssertion(text: string): Assertion | undefined {
  const [, authenticatorData, clientDataJSON, signature] = /^([\w-]+)\.([\w-]+)\.([\w-]+)$/.exec(text) ?? [];
  return authenticatorData && clientDataJSON && signature
    ? { authenticatorData, clientDataJSON, signature }
    : undefined;
}

/**
 * Returns a passkey's public key without its id and origin, so that keys can be compared. Any other key is returned
 * unchanged.
 */
export function keyMaterial(key: string): string {
  return parsePasskey(key)?.publicKey ?? key;
}
