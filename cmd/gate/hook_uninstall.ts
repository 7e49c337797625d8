import { withoutHook } from "../../gate/hooks/edit_settings.ts";
import { readSettings, writeSettings } from "../../gate/hooks/settings_file.ts";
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
    const text = settings.text.trim() === "" ? settings.text : withoutHook(settings, values.agent);
    if (text !== settings.text) writeSettings(settings, text);
    print(printable(`${text === settings.text ? "no such hook in" : "uninstalled from"} ${settings.path}`));
  },
});
