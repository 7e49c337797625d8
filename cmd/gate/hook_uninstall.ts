import { withTerminals } from "../../gate/adapters/hooks/codex_terminals.ts";
import { withoutHook } from "../../gate/adapters/hooks/edit_settings.ts";
import { readSettings, readTerminalsFile, writeSettings } from "../../gate/adapters/hooks/settings_file.ts";
import { print, printable } from "../../host/output.ts";
import { optional, text } from "../flags.ts";
import { verb } from "../verb.ts";
import { hostFlag, settingsFlags } from "./hook_flags.ts";

export default verb({
  brief: "Take the hook out of a host's settings, keeping all else in them",
  examples: ["hook uninstall --host claude-code"],
  flags: { host: hostFlag, agent: optional(text("ID", "Only if it is this agent's hook")), ...settingsFlags },
  run(values) {
    const settings = readSettings(values.host, values);
    if (!writeSettings(settings, withoutHook(settings, values.agent))) {
      return print(printable(`no such hook in ${settings.path}`));
    }
    const terminals = readTerminalsFile(settings);
    if (terminals !== undefined) writeSettings(terminals, withTerminals(terminals));
    print(printable(`uninstalled from ${settings.path}`));
  },
});
