import { Point } from "@noble/ed25519";

/** Returns whether a public key must never be trusted: it is not a point on the curve, or anyone can sign for it. */
export function isWeakKey(publicKey: string): boolean {
  try {
    return Point.fromBytes(Uint8Array.fromHex(publicKey)).isSmallOrder();
  } catch {
    return true;
  }
}
