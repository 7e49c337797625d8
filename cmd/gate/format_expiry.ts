import { NEVER } from "../../gate/model/rows.ts";

/** Formats a lease's expiry as Unix seconds, or `never`. */
export function formatExpiry(expiresAt: number): string {
  return expiresAt === NEVER ? "never" : String(expiresAt);
}
