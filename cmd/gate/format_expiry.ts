import { NEVER } from "../../gate/model/rows.ts";

/** A lease's expiry in Unix seconds, or `never`. */
export function formatExpiry(expiresAt: number): string {
  return expiresAt === NEVER ? "never" : String(expiresAt);
}
