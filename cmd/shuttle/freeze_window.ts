import { isoSecond } from "../../host/clock.ts";
import { messageOf } from "../../host/failure.ts";
import { hint, print, printable, warn } from "../../host/output.ts";
import { processEnv } from "../../host/paths.ts";
import { FROZEN_DATASET, windowNames } from "../../quipu/windows.ts";
import { EMBEDDED } from "../../shuttle/graph/destination.ts";
import { freezeWindow } from "../../shuttle/graph/freeze_window.ts";
import { defineCommand } from "../command.ts";
import { toggle } from "../flags.ts";
import { openShuttleFor } from "./common.ts";
import { targetFor, windowParameters } from "./graph_target.ts";

export default defineCommand({
  brief: "Make a finished month a read-only archive",
  details: "A window with open runs, or with records that are not in the graph, is refused, and those are listed.",
  examples: ["freeze-window 2026-08"],
  args: windowParameters.args,
  flags: { ...windowParameters.flags, force: toggle("Freeze it anyway; thaw-window undoes that") },
  async run(values, call) {
    const { month, agent: actor, force } = values;
    using shuttle = openShuttleFor(values);
    using target = await targetFor(values, call);
    const { pack = "None", hash = "None" } = await freezeWindow(shuttle, target, { month, actor, force });
    const iri = windowNames(processEnv).base + month;
    print(`froze ${iri}\n  pack: ${printable(pack)}\n  hash: ${printable(hash)}`);
    print(
      target.destination === EMBEDDED
        ? "  verify and query still read it; thaw-window opens it again"
        : `  compose it back in via FROM <${iri}>, FROM <${FROZEN_DATASET}>, or include_kinds:["archive"]`,
    );
    if (month >= isoSecond(shuttle.clock()).slice(0, month.length)) {
      hint(`${month} is not over, and no run can start in it until \`${call.prefix} thaw-window ${month}\`.`);
    }
    await target.graph.checkReadable([month]).catch((error) => warn(`${call.name}: ${printable(messageOf(error))}`));
  },
});
