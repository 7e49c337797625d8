// Checks a call against one lease's own lists of tools and destinations.
import { matches } from "../../host/pattern.ts";
import type { Lease } from "../model/rows.ts";
import { type Denial, deny } from "../model/verdict.ts";

/** A destination that a wildcard may match. Otherwise `evil.test/.example.com` would pass for a subdomain. */
const HOST_NAME = /^[\w-]+(\.[\w-]+)*$/;
/** DNS's own limit. */
const MAX_HOST_CHARS = 253;

/** Whether any pattern of a list matches a tool. */
export function lists(patterns: readonly string[] | undefined, tool: string): boolean {
  return patterns?.some((pattern) => matches(pattern, tool)) ?? false;
}

/** Returns the denial if this lease withholds a tool from itself and its descendants. */
export function refuseTool(lease: Lease, tool: string): Denial | undefined {
  if (lease.clips.some((clip) => clip.tool === tool)) {
    return deny("purpose_exceeded", "gate:clip", `'${tool}' has been clipped from agent '${lease.id}'`);
  }
  const tools = lease.tools ?? lease.defaultTools;
  if (tools === undefined || lists(tools, tool)) return undefined;
  return deny("purpose_exceeded", "gate:tools", `'${tool}' is not among the tools of agent '${lease.id}'`);
}

/** Returns the denial if this lease does not allow a call's destinations. */
export function refuseDestinations(lease: Lease, tool: string, dests: readonly string[]): Denial | undefined {
  const { dest: allowed, id } = lease;
  if (allowed === undefined) return undefined;
  if (dests.length === 0) {
    if (lists(lease.offlineTools, tool)) return undefined;
    return deny(
      "purpose_exceeded",
      "gate:dest",
      `'${tool}' names no destination and is not an offline tool of '${id}'`,
    );
  }
  if (allowed.includes("*") || dests.every((dest) => listsDestination(allowed, dest))) return undefined;
  return deny("purpose_exceeded", "gate:dest", `the destination is not among those of agent '${id}'`);
}

/** A destination in lower case. Only ASCII is folded: the Kelvin sign must not become a `k`. */
export function foldDestination(dest: string): string {
  return dest.replace(/[ -~]+/g, (ascii) => ascii.toLowerCase());
}

function listsDestination(patterns: readonly string[], dest: string): boolean {
  if (dest.length > MAX_HOST_CHARS) return false;
  const [name, isHost] = [foldDestination(dest), HOST_NAME.test(dest)];
  return patterns.some((pattern) => (isHost || !pattern.includes("*")) && matches(pattern.toLowerCase(), name));
}
