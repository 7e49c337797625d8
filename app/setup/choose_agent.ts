import { requireHookAgent } from "../../gate/adapters/hooks/answer_event.ts";
import { leaseOf } from "../../gate/store/lineage.ts";
import { Failure } from "../../host/failure.ts";
import { findGate } from "../read_gate.ts";
import { presentAgent } from "./find_hosts.ts";

/**
 * Returns the agent to set up: the one that is named, or else the current one. With `fresh`, it returns the first of
 * `ID`, `ID-2` and so on that has never existed.
 * @throws {Failure} `killed`, or `bad_request` for a bad id.
 */
export async function chooseAgent({ agent, fresh }: { agent?: string; fresh?: boolean }): Promise<string> {
  const wanted = agent ?? presentAgent();
  requireHookAgent(wanted);
  await using gate = await findGate();
  return await gate?.read((ledger) => {
    let id = wanted;
    for (let count = 2; fresh && leaseOf(ledger, id); count++) id = `${wanted.replace(/-\d+$/, "")}-${count}`;
    if (leaseOf(ledger, id)?.state !== "killed") return id;
    const advice =
      "`heddle setup --fresh` starts again under a new agent. For a stop that can be undone, use `heddle gate halt`";
    throw new Failure("killed", `agent '${id}' was killed, which is final; ${advice}`);
  }) ?? wanted;
}
