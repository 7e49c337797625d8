import { sha256 } from "@noble/hashes/sha2.js";

/** node:crypto hashes four times faster but takes 17 ms to load, which pays back after about this much input. */
const NATIVE_AFTER_BYTES = 256 * 1024;

const encoder = new TextEncoder();
let hashedBytes = 0;
let native: typeof import("node:crypto") | undefined;

/** Returns the SHA-256 of bytes, or of text as UTF-8, in lowercase hex. */
export function sha256Hex(data: string | Uint8Array): string {
  if (native === undefined && (hashedBytes += data.length + 64) < NATIVE_AFTER_BYTES) {
    return sha256(typeof data === "string" ? encoder.encode(data) : data).toHex();
  }
  // deno-lint-ignore no-process-global -- importing node:process would load it for every command.
  native ??= process.getBuiltinModule("node:crypto");
  return native.hash("sha256", data);
}

/** Returns the SHA-256 in the form that records use: `sha256:` and hex. */
export function digest(data: string | Uint8Array): string {
  return `sha256:${sha256Hex(data)}`;
}

/** Returns cryptographically random bytes, in hex. */
export function randomHex(byteCount: number): string {
  return crypto.getRandomValues(new Uint8Array(byteCount)).toHex();
}
