import { openShuttle } from "../../app/open_shuttle.ts";
import { printable } from "../../host/output.ts";
import { progress } from "../../host/progress.ts";
import { isWorthClosing } from "../../shuttle/log/log_index.ts";
import type { Advanced } from "../../shuttle/move_run.ts";
import type { Shuttle } from "../../shuttle/shuttle.ts";
import { optional, text, toggle } from "../flags.ts";

/** The flags of every workflow verb. */
export const shuttleFlags = {
  requireExistingKeys: toggle("Make no key, and use only one that is your own regular 0600 file"),
};

/** The `--agent` of a verb that signs. */
export const agentFlag = text("AGENT", "The agent who signs");

/** The `--at` of a verb that records. */
export const atFlag = optional(text("TIME", "The time to record, such as 2026-08-31T23:59:00Z; now by default"));

/** Opens the engine for a process that ends with its verb. */
export function openFor({ requireExistingKeys }: { requireExistingKeys: boolean }): Shuttle {
  const shuttle = openShuttle({ requireExistingKeys, progress });
  const close = (): void => void (isWorthClosing(shuttle.settings.stateDir) && shuttle[Symbol.dispose]());
  return { ...shuttle, [Symbol.dispose]: close };
}

/** The line that reports a step. */
export function stepLine({ record, terminal }: Advanced): string {
  return printable(
    `run '${record.run}': ${record.from} -[${record.step}]-> ${record.to}${terminal ? " (terminal)" : ""}`,
  );
}
