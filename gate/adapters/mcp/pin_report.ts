import { Failure } from "../../../host/failure.ts";
import type { Json } from "../../../seal/json.ts";
import type { Gate } from "../../admit/gate.ts";
import { acceptOffer, pinSubject } from "../../controls/pins.ts";
import type { Row } from "../../model/rows.ts";
import type { Subject } from "../../model/statement.ts";
import { changesBetween } from "../../model/tool_definition.ts";
import type { Verified } from "../../model/verified.ts";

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
 * Accepts the withheld definitions that have these ids: all of them, or none. `sign` returns a signature for each.
 * @throws {Failure} `not_found` for an id that matches no withheld definition.
 */
export async function acceptOffers(
  gate: Gate,
  offerIds: readonly string[],
  sign?: (subjects: Subject[]) => Promise<Verified[]>,
): Promise<Row<"pin">[]> {
  if (offerIds.length === 0) throw new Failure("bad_request", "give the id of a withheld definition");
  const offers = new Map<string, { pinId: string; subject: Subject }>();
  for await (const pin of gate.reports.rows("pin")) {
    if (pin.offered) offers.set(pin.offered.id, { pinId: pin.id, subject: pinSubject(pin, pin.offered.digest) });
  }
  const ids = [...new Set(offerIds)];
  const signatures = await sign?.(ids.flatMap((id) => offers.get(id)?.subject ?? []));
  return await gate.control((ledger) =>
    ids.map((id, at) => acceptOffer(ledger, offers.get(id)?.pinId ?? "", id, signatures?.[at]))
  );
}

/** Formats the differences between two definitions as `-` and `+` lines, with each value in full. */
export function difference(before: Json | undefined, after: Json | undefined): string[] {
  return changesBetween(before, after).flatMap(({ path, before, after }) => {
    const line = (sign: string, value: Json | undefined): string[] =>
      value === undefined ? [] : [`${sign} ${path.join(".")}: ${JSON.stringify(value)}`];
    return [...line("-", before), ...line("+", after)];
  });
}
