import { openHookGate } from "../../app/open_hook_gate.ts";
import { requireHookAgent } from "../../gate/adapters/hooks/answer_event.ts";
import { HOSTS } from "../../gate/adapters/hooks/hosts.ts";
import { planInstall } from "../../gate/adapters/hooks/install_hook.ts";
import { requireLasting } from "../../gate/adapters/hooks/require_lasting.ts";
import { settingsPath, writeSettings } from "../../gate/adapters/hooks/settings_file.ts";
import { Failure } from "../../host/failure.ts";
import { print, printable } from "../../host/output.ts";
import { IS_WINDOWS } from "../../host/paths.ts";
import { defineCommand } from "../command.ts";
import { hookEntry } from "./hook_entry.ts";
import { hookFlags, settingsFlags, sidecarOf } from "./hook_flags.ts";

export default defineCommand({
  brief: "Add the hook to a host's settings",
  details:
    "It replaces a hook that it installed before. The agent must exist, and its lease must survive four idle hours.",
  examples: [
    "hook install --host claude-code --agent coder",
    "hook install --host codex --agent coder --serve-sock /run/heddle/gate.sock --credential-file coder.secret",
  ],
  flags: { ...hookFlags, ...settingsFlags },
  async run(values) {
    if (IS_WINDOWS) throw new Failure("bad_request", "hooks need a POSIX shell and paths; run the host under WSL");
    const { host, agent } = values;
    const sidecar = sidecarOf(values);
    requireHookAgent(agent);
    const gate = await openHookGate(sidecar);
    await requireLasting(gate, agent).finally(() => gate.close());

    const path = settingsPath(host, values);
    const isNamed = values.settings !== undefined;
    const changes = planInstall(host, values, hookEntry(values, { sidecar, settingsFile: isNamed ? path : undefined }));
    for (const { file, text, note } of changes) {
      writeSettings(file, text, { isShared: isNamed && (host !== "gemini" || file.path === path) });
      if (note !== undefined) print(printable(`${file.path}: ${note}`));
    }
    print(printable(`${changes.length > 0 ? "installed" : "already installed"} in ${path}`));
    if (host === "gemini" && isNamed) {
      print("For any other user it is NOT IN FORCE in a folder that is not trusted, until they run this command too.");
    }
    print(HOSTS[host].afterInstall);
  },
});
