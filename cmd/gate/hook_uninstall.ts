import { planUninstall } from "../../gate/adapters/hooks/install_hook.ts";
import { settingsPath, writeSettings } from "../../gate/adapters/hooks/settings_file.ts";
import { print, printable } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { optional, text } from "../flags.ts";
import { hostFlag, settingsFlags } from "./hook_flags.ts";

export default defineCommand({
  brief: "Remove the hook from a host's settings",
  examples: ["hook uninstall --host claude-code"],
  flags: { host: hostFlag, agent: optional(text("ID", "Only if it is this agent's hook")), ...settingsFlags },
  run(values) {
    const changes = planUninstall(values.host, values, values.agent);
    for (const { file, text } of changes) writeSettings(file, text);
    const result = changes.length > 0 ? "uninstalled from" : "no such hook in";
    print(printable(`${result} ${settingsPath(values.host, values)}`));
  },
});
