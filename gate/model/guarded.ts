import { type Denial, deny } from "./verdict.ts";

/** What the built-in guard of the hooks, or the MCP proxy, can find in a call. */
export const GUARDED = ["state", "keys", "settings", "verb", "signer", "path", "size", "id"] as const;

/** One of {@link GUARDED}. */
export type Guarded = typeof GUARDED[number];

const REASONS: Record<Guarded, string> = {
  state: "the call names Heddle's own state, which only its operator may access",
  keys: "the call names Heddle's signing keys or a credential",
  settings: "the call could change the settings that install Heddle's hook or proxy, which only the user may do",
  verb: "the call runs one of Heddle's operator commands, which only the user may run",
  signer: "the call would sign a workflow step as another agent",
  path: "the host may open a different file from the one named; give an absolute path, with no % escape",
  size: "the call is too large to check; split it into smaller ones",
  id: "the call has no id, so it could be neither answered nor cancelled",
};

/** The denial for what the guard found, if it found anything. */
export function refuseGuarded(guarded: Guarded | undefined): Denial | undefined {
  return guarded && deny("purpose_exceeded", `gate:guard:${guarded}`, REASONS[guarded]);
}
