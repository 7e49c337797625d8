import { print } from "../../host/output.ts";
import { processEnv } from "../../host/paths.ts";
import { windowNames } from "../../quipu/windows.ts";
import { thawWindow } from "../../shuttle/graph/freeze_window.ts";
import { defineCommand } from "../command.ts";
import { openShuttleFor } from "./common.ts";
import { targetFor, windowParameters } from "./graph_target.ts";

export default defineCommand({
  brief: "Open a frozen month again, so that a late host can finish its runs",
  examples: ["thaw-window 2026-08"],
  ...windowParameters,
  async run(values, call) {
    using shuttle = openShuttleFor(values);
    using target = await targetFor(values, call);
    await thawWindow(shuttle, target, { month: values.month, actor: values.agent });
    print(`thawed ${windowNames(processEnv).base}${values.month}`);
  },
});
