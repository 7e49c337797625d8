import type { Row } from "../model/rows.ts";
import type { Ledger } from "./ledger.ts";

/** Whether a credential or a grant has expired. Once it has, that is stored, and no clock can undo it. */
export function hasLapsed<K extends "credential" | "grant">(ledger: Ledger, kind: K, row: Row<K>): boolean {
  if (row.lapsed) return true;
  if (ledger.now < row.expiresAt) return false;
  ledger.putRegardless(kind, { ...row, lapsed: true });
  return true;
}
