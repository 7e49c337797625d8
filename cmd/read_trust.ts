import type { AuditOptions } from "../app/audit/audit.ts";
import { processEnv } from "../host/paths.ts";
import { readInput } from "../host/read_input.ts";
import { parseCheckpoints } from "../seal/checkpoint.ts";
import { optional, type Parameter, text } from "./flags.ts";
import { readKeys } from "./read_keys.ts";

const MAX_CHECKPOINTS_BYTES = 16 << 20;

/** The flags that say what an audit is checked against. */
export const trustFlags: Record<"keys" | "against", Parameter<string | undefined>> = {
  keys: optional(text("FILE", "The public keys that you trust: output of `keys init` or of `keys list --json`")),
  against: optional(
    text("FILE|URL", "Checkpoints that both histories must still contain, or a quipu server that has them"),
  ),
};

/** Reads the keys and checkpoints that {@link trustFlags} name. */
export async function readTrust(
  { keys, against }: { keys?: string; against?: string },
): Promise<Pick<AuditOptions, "registrations" | "checkpoints">> {
  const registrations = await readKeys(keys);
  if (against === undefined) return { registrations };
  const checkpoints = /^https?:\/\//i.test(against)
    ? await (await import("../app/audit/witness.ts")).witnessed(against, { env: processEnv, registrations })
    : parseCheckpoints(readInput(against, MAX_CHECKPOINTS_BYTES), against);
  return { registrations, checkpoints };
}
