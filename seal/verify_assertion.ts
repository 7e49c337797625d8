import { verifyAuthenticationResponse } from "@simplewebauthn/server";
import { parseAssertion, type Passkey } from "./passkey.ts";

/**
 * Whether `signature` is a WebAuthn assertion of `challenge` by a passkey, made on the passkey's own origin by a
 * verified user. The authenticator's counter is ignored: synced passkeys have none, and each challenge is used once.
 */
export async function verifyAssertion(passkey: Passkey, challenge: Uint8Array, signature: string): Promise<boolean> {
  const { id, publicKey, origin } = passkey;
  const response = parseAssertion(signature);
  if (response === undefined) return false;
  try {
    const { verified } = await verifyAuthenticationResponse({
      response: { id, rawId: id, type: "public-key", response, clientExtensionResults: {} },
      credential: { id, publicKey: Uint8Array.fromBase64(publicKey, { alphabet: "base64url" }), counter: 0 },
      expectedChallenge: challenge.toBase64({ alphabet: "base64url", omitPadding: true }),
      expectedOrigin: origin,
      expectedRPID: new URL(origin).hostname,
      requireUserVerification: true,
    });
    return verified;
  } catch {
    return false;
  }
}
