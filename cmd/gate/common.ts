import { openGate } from "../../app/open_gate.ts";
import type { Gate } from "../../gate/admit/gate.ts";
import { MAX_WAIT_SECS } from "../../gate/model/call.ts";
import type { Operation } from "../../gate/store/store.ts";
import { parseDurationSecs } from "../../host/clock.ts";
import { hint, printable } from "../../host/output.ts";
import { duration, integer, optional, type Parameter, text, unlisted } from "../flags.ts";

/** The flag of a command that makes leases. */
export const leaseFlags = {
  leaseTtlSecs: optional(integer("How long a new lease may be idle, in seconds (60 by default)", 1, 86_400)),
};

/** The flag that every command of the gate takes, before or after its name. */
export const gateFlags = { leaseTtlSecs: unlisted(leaseFlags.leaseTtlSecs) };

/** The flags of a command about one agent. */
export const agentFlags = { agent: text("ID", "The agent"), ...gateFlags };

const idleDuration = duration("How long the agent may be idle before its lease expires, such as 15m, or none");

/** The `--idle` flag. */
export const idleFlag: Parameter<number | "none" | undefined> = optional<number | "none">({
  ...idleDuration,
  parse: (input) => input === "none" ? input : idleDuration.parse(input),
});

/** Returns a flag for how long a call waits for a person, parsed to seconds. */
export function holdTime(brief: string): Parameter<number> {
  const parse = (input: string): number => {
    const secs = /^\d+s?$/.test(input) ? parseInt(input) : parseDurationSecs(input);
    if (secs === undefined || secs > MAX_WAIT_SECS) throw new Error("expected 0, or a duration such as 30s, up to 1h");
    return secs;
  };
  return { placeholder: "DURATION", brief, parse };
}

/** Opens the gate for a command. */
export function openGateFor(values: { leaseTtlSecs?: number }): Promise<Gate> {
  return openGate({ idleSecs: values.leaseTtlSecs });
}

/**
 * Opens the gate for a command that only reads, and so must not create a store. With `orEmpty`, a missing store reads
 * as an empty one.
 * @throws {Failure} `not_found` when there is no store.
 */
export async function readGateFor(values: { leaseTtlSecs?: number }, { orEmpty = false } = {}): Promise<Gate> {
  const { emptyGate, findGate, noStore } = await import("../../app/read_gate.ts");
  const given = { idleSecs: values.leaseTtlSecs };
  const gate = await findGate(given);
  if (gate !== undefined) return gate;
  if (!orEmpty) throw noStore();
  hint(printable(noStore().message));
  return emptyGate(given);
}

/** Opens the gate, runs and commits one control operation, and closes the gate. */
export async function control<T>(values: { leaseTtlSecs?: number }, operation: Operation<T>): Promise<T> {
  await using gate = await openGateFor(values);
  return await gate.control(operation);
}
