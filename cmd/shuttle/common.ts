import { openShuttle } from "../../app/open_shuttle.ts";
import { Failure } from "../../host/failure.ts";
import { credentialFromEnv } from "../../host/gate_variables.ts";
import { printable } from "../../host/output.ts";
import { progress } from "../../host/progress.ts";
import { isWorthClosing } from "../../shuttle/log/file/log_index.ts";
import type { Advanced } from "../../shuttle/runs/move_run.ts";
import type { Shuttle } from "../../shuttle/shuttle.ts";
import { optional, text, toggle, unlisted } from "../flags.ts";

/** The flags of a workflow command that needs a private key. */
export const signingFlags = {
  requireExistingKeys: toggle("Make no key, and use only one that is your own regular 0600 file"),
};

/** The flags of any other workflow command. */
export const shuttleFlags = { requireExistingKeys: unlisted(signingFlags.requireExistingKeys) };

/** The `--agent` of a command that signs. */
export const agentFlag = text("AGENT", "The agent who signs");

/** The `--at` of a command that records. */
export const atFlag = optional(text("TIME", "The time to record, such as 2026-08-31T23:59:00Z; now by default"));

/** Opens the engine for a process that ends with its command. */
export function openShuttleFor({ requireExistingKeys }: { requireExistingKeys: boolean }): Shuttle {
  const shuttle = openShuttle({ requireExistingKeys, progress });
  const close = (): void => void (isWorthClosing(shuttle.settings.stateDir) && shuttle[Symbol.dispose]());
  return { ...shuttle, [Symbol.dispose]: close };
}

/** The `--serve-sock` of the commands that a sidecar can serve. */
export const sidecarFlag = optional(text("ADDRESS", "The sidecar to ask; with a credential, HEDDLE_SOCK by default"));

/** The `--own-key` of the commands that a sidecar can sign for. */
export const ownKeyFlag = toggle("Through a sidecar, sign with the agent's key on this machine");

/**
 * Returns whether to use a sidecar's log: one is named, or the environment has a credential, which only a sidecar
 * accepts.
 */
export function isRemote({ serveSock }: { serveSock?: string } = {}): boolean {
  return serveSock !== undefined || credentialFromEnv() !== undefined;
}

/**
 * Opens the engine for a command that signs, and that no sidecar serves.
 * @throws {Failure} `forbidden` for the holder of a credential, who would write to a log that nobody else reads.
 */
export function openToSign(values: { requireExistingKeys: boolean }): Shuttle {
  if (!isRemote()) return openShuttleFor(values);
  const what =
    "HEDDLE_ADMISSION_TOKEN is set, and a credential can only run `start`, `advance`, `status` and `history`";
  throw new Failure("forbidden", `${what}; run this as the sidecar's user, without it`);
}

/** Formats the line that reports a step. */
export function stepLine({ record, terminal }: Omit<Advanced, "run">): string {
  return printable(
    `run '${record.run}': ${record.from} -[${record.step}]-> ${record.to}${terminal ? " (terminal)" : ""}`,
  );
}
