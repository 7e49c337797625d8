import type { Row } from "../model/rows.ts";
import type { Ledger } from "./ledger.ts";

/**
 * Returns whether a credential or a grant has expired. It stores the expiry, so that setting the clock back cannot undo
 * it.
 */
export function hasLapsed<K extends "credential" | "grant">(ledger: Ledger, kind: K, row: Row<K>): boolean {
  if (row.lapsed) return true;
  if (ledger.now < row.expiresAt) return false;
  ledger.putRegardless(kind, { ...row, lapsed: true });
  return true;
}
