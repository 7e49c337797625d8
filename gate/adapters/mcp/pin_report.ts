import { Failure } from "../../../host/failure.ts";
import { isObject, type Json } from "../../../seal/json.ts";
import type { Gate } from "../../admit/gate.ts";
import { acceptOffer } from "../../controls/pins.ts";
import type { Row } from "../../model/rows.ts";

/** One tool of one server, as an operator sees it. */
export interface PinReport {
  agent_id: string;
  server: string;
  tool: string;
  state: "pinned" | "new" | "changed";
  /** What `--accept` takes, for a withheld tool. */
  id?: string;
  pinned?: Json;
  offered?: Json;
}

/** Every pinned or withheld tool, in order of agent, server and name. */
export async function* pinReports(gate: Gate, onlyAgent: string | undefined): AsyncGenerator<PinReport> {
  for await (const { agentId, server, tool, accepted, offered } of gate.reports.rows("pin")) {
    if (onlyAgent !== undefined && agentId !== onlyAgent) continue;
    const state = offered === undefined ? "pinned" : accepted === undefined ? "new" : "changed";
    const definitions = {
      pinned: accepted?.json && JSON.parse(accepted.json),
      offered: offered?.json && JSON.parse(offered.json),
    };
    yield { agent_id: agentId, server, tool, state, id: offered?.id, ...definitions };
  }
}

/**
 * Accepts the withheld definitions that have these ids: all of them, or none.
 * @throws {Failure} `not_found` for an id that nothing has any more.
 */
export async function acceptOffers(gate: Gate, offerIds: readonly string[]): Promise<Row<"pin">[]> {
  if (offerIds.length === 0) throw new Failure("bad_request", "give the id of a withheld definition");
  const pinIds = new Map<string | undefined, string>();
  for await (const { id, offered } of gate.reports.rows("pin")) pinIds.set(offered?.id, id);
  return await gate.control((ledger) =>
    [...new Set(offerIds)].map((id) => acceptOffer(ledger, pinIds.get(id) ?? "", id))
  );
}

/** Every value that differs between two definitions, whole, as `-` and `+` lines. */
export function difference(before: Json | undefined, after: Json | undefined, path = ""): string[] {
  if (JSON.stringify(before) === JSON.stringify(after)) return [];
  const [was, is] = [before, after].map((value) => value === undefined ? {} : value);
  if (isObject(was) && isObject(is)) {
    const members = (key: string): (Json | undefined)[] =>
      [was, is].map((it) => Object.hasOwn(it, key) ? it[key] : undefined);
    const lines = Object.keys({ ...was, ...is }).sort().flatMap((key) => {
      const [old, now] = members(key);
      return difference(old, now, `${path}${path && "."}${/^[\w$-]+$/.test(key) ? key : JSON.stringify(key)}`);
    });
    if (lines.length > 0) return lines;
  }
  const line = (sign: string, value: Json | undefined): string[] =>
    value === undefined ? [] : [`${sign} ${path}: ${JSON.stringify(value)}`];
  return [...line("-", before), ...line("+", after)];
}
