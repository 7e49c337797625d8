import { Failure, messageOf } from "../../host/failure.ts";
import { hint, print, printable, warn } from "../../host/output.ts";
import { processEnv } from "../../host/paths.ts";
import { EMBEDDED } from "../../shuttle/graph/destination.ts";
import { describeQuarantined } from "../../shuttle/graph/export_ledger.ts";
import { exportLog } from "../../shuttle/graph/export_log.ts";
import type { Shuttle } from "../../shuttle/shuttle.ts";
import { defineCommand } from "../command.ts";
import { toggle } from "../flags.ts";
import { openShuttleFor } from "./common.ts";
import { graphFlags, targetFor } from "./graph_target.ts";

export default defineCommand({
  brief: "Send the log's new records to a quipu server or the embedded graph",
  details: "A record that is refused is quarantined, and the rest go on: exit 1, or 2 if a signature was bad.\n" +
    "An outage quarantines nothing: exit 2, and the next export goes on from there.\n" +
    "As heddle, it also leaves a signed checkpoint with a server, for `audit --against URL`: exit 1 if it cannot.",
  examples: ["export", "export --to http://quipu.example:3030", "export --retry"],
  flags: {
    ...graphFlags,
    retry: toggle("Also send the quarantined records again"),
    all: toggle("Go through the whole log, and send whatever the graph lacks"),
    strict: toggle("Stop at the first refusal, and quarantine nothing"),
  },
  async run(values, call) {
    using shuttle = openShuttleFor(values);
    using target = await targetFor({ ...values, create: true }, call);
    const { sent, total, months, quarantined, held } = await exportLog(shuttle, target, values);
    print(`exported ${sent} of ${total} records (windows: ${months.join(", ") || "none"})`);
    // shuttle's scripts expect that one line from a server.
    const isDropIn = call.name === "shuttle" && target.destination !== EMBEDDED;
    (isDropIn ? hint : print)(printable(`  to ${target.graph.label}`));
    const isWitnessed = call.name === "shuttle" || target.destination === EMBEDDED ||
      await leaveCheckpoint(shuttle, { url: target.destination, again: values.all });
    const { count, badSignatures, first } = quarantined;
    if (count === 0) {
      if (held > 0) (isDropIn ? hint : print)(`  ${held} earlier record(s) wait in quarantine for export --retry`);
      return isWitnessed ? 0 : 1;
    }
    warn(`${call.name}: QUARANTINED ${count} record(s); fix the cause, then run: ${call.prefix} export --retry`);
    for (const record of first) warn(`  ${printable(describeQuarantined(record))}`);
    if (count > first.length) warn(`  and ${count - first.length} more, which quarantine.jsonl lists`);
    return badSignatures > 0 ? 2 : 1;
  },
});

async function leaveCheckpoint(shuttle: Shuttle, server: { url: string; again: boolean }): Promise<boolean> {
  try {
    const { witness } = await import("../../app/audit/witness.ts");
    const checkpoint = await witness(shuttle, { ...server, env: processEnv });
    if (checkpoint !== undefined) hint(`  and the checkpoint of ${checkpoint.at}`);
    return true;
  } catch (error) {
    if (shuttle.log.shared && error instanceof Failure && error.code === "no_key") {
      hint("  and no checkpoint, since the operator's key is not on this host");
      return true;
    }
    warn(printable(`heddle: the records were exported, but the checkpoint was not: ${messageOf(error)}`));
    return false;
  }
}
