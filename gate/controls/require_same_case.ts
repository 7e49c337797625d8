// Tool names are compared exactly, so a restriction that has the wrong case would leave its tool open.
import { Failure } from "../../host/failure.ts";
import { overlap } from "../../host/pattern.ts";
import type { Lease } from "../model/rows.ts";
import type { Ledger } from "../store/ledger.ts";
import { lineageOf } from "../store/lineage.ts";
import { workflowPinsOf } from "./workflow_pins.ts";

/** Patterns of the tools that something restricts, and its name for a message. */
export type Restriction = readonly [name: string, patterns: readonly string[] | undefined];

/**
 * Checks the restrictions of an agent's policy against the tools that it is granted, and its own tools against its
 * ancestors' restrictions.
 * @throws {Failure} `bad_request`, naming both spellings.
 */
export function requirePolicyCase(ledger: Ledger, agentId: string): void {
  const [own, ...ancestors] = lineageOf(ledger, agentId);
  if (own === undefined) return;
  for (const restriction of restrictionsOf(ledger, own)) {
    for (const lease of [own, ...ancestors]) check(restriction, lease);
  }
  if (own.tools === undefined) return;
  for (const lease of ancestors) for (const restriction of restrictionsOf(ledger, lease)) check(restriction, own);
}

/**
 * Checks one restriction against the tools that an agent is granted.
 * @throws {Failure} `bad_request`, naming both spellings.
 */
export function requireSameCase(ledger: Ledger, agentId: string, restriction: Restriction): void {
  for (const lease of lineageOf(ledger, agentId)) check(restriction, lease);
}

function restrictionsOf(ledger: Ledger, lease: Lease): Restriction[] {
  const { irreversible, rulesId } = lease;
  const rules = rulesId === undefined ? [] : ledger.get("rules", rulesId)?.rules ?? [];
  return [
    ["irreversible", irreversible],
    ...rules.map(({ id, tools }): Restriction => [`rule '${id}'`, tools]),
    ...workflowPinsOf(ledger, lease).map(({ name, tools }): Restriction => [`workflow '${name}'`, tools]),
  ];
}

function check([name, patterns = []]: Restriction, { id, tools, defaultTools }: Lease): void {
  const granted = tools ?? defaultTools ?? [];
  for (const pattern of patterns) {
    if (granted.some((tool) => overlap(tool, pattern))) continue;
    const missed = granted.find((tool) =>
      overlap(tool.toLowerCase(), pattern.toLowerCase()) && !patterns.some((other) => overlap(tool, other))
    );
    if (missed === undefined) continue;
    throw new Failure(
      "bad_request",
      `${name} names '${pattern}', but agent '${id}' holds '${missed}', which differs only in case and would stay open`,
    );
  }
}
