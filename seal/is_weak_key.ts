import { Point } from "@noble/ed25519";

/** Whether a public key must never be trusted: it is no point of the curve, or one for which anyone can sign. */
export function isWeakKey(publicKey: string): boolean {
  try {
    return Point.fromBytes(Uint8Array.fromHex(publicKey)).isSmallOrder();
  } catch {
    return true;
  }
}
