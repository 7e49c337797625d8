import { openHookGate } from "../../app/open_hook_gate.ts";
import { requireHookAgent } from "../../gate/adapters/hooks/answer_event.ts";
import { withoutTerminals } from "../../gate/adapters/hooks/codex_terminals.ts";
import { withHook } from "../../gate/adapters/hooks/edit_settings.ts";
import { HOSTS } from "../../gate/adapters/hooks/hosts.ts";
import { requireLasting } from "../../gate/adapters/hooks/require_lasting.ts";
import { readSettings, readTerminalsFile, writeSettings } from "../../gate/adapters/hooks/settings_file.ts";
import { formatAddress, parseAddress } from "../../gate/adapters/sidecar/address.ts";
import { Failure } from "../../host/failure.ts";
import { print, printable } from "../../host/output.ts";
import { absolute, IS_WINDOWS, processEnv } from "../../host/paths.ts";
import { selfCommand } from "../../host/self.ts";
import { verb } from "../verb.ts";
import { GRACE_SECS, hookFlags, settingsFlags, sidecarOf } from "./hook_flags.ts";
import { stateVariables } from "./state_variables.ts";

/** Time for a loaded machine to start the hook, before the hook's own deadline begins. */
const START_SECS = 20;

export default verb({
  brief: "Put the hook in a host's settings, keeping all else in them",
  details: "It replaces a hook that it installed before. The agent must exist, and outlast four idle hours.",
  examples: [
    "hook install --host claude-code --agent coder",
    "hook install --host codex --agent coder --serve-sock /run/heddle/gate.sock --credential-file coder.secret",
  ],
  flags: { ...hookFlags, ...settingsFlags },
  async run(values) {
    if (IS_WINDOWS) throw new Failure("bad_request", "hooks need a POSIX shell and paths; run the host under WSL");
    const { host, agent, wait } = values;
    const sidecar = sidecarOf(values);
    requireHookAgent(agent);
    const gate = await openHookGate(sidecar);
    await requireLasting(gate, agent).finally(() => gate.close());

    const settings = readSettings(host, values);
    const words = [
      ...selfCommand(),
      ...["gate", "hook", "--host", host, "--agent", agent, "--wait", `${wait}s`],
      ...sidecar
        ? ["--serve-sock", anchored(sidecar.address), "--credential-file", absolute(sidecar.credentialFile)]
        : [],
      // The store's address holds a password, so it stays out of the settings.
      ...sidecar === undefined && processEnv("HEDDLE_STORE") !== undefined ? ["--postgres"] : [],
      ...values.settings === undefined ? [] : ["--settings", settings.path],
    ];
    const assignments = stateVariables("SHUTTLE_STATE_DIR", "SHUTTLE_KEY_DIR")
      .map(([name, value]) => `${name}=${quote(value)}`);
    // Without `env`, fish would abandon the whole line when the program is missing, and not block.
    const command = ["/usr/bin/env", ...assignments, ...words.map(quote)].join(" ");
    const text = withHook(settings, { command, timeoutSecs: START_SECS + wait + GRACE_SECS });
    const access = { isShared: values.settings !== undefined };
    const terminals = readTerminalsFile(settings);
    if (terminals !== undefined && writeSettings(terminals, withoutTerminals(terminals), access)) {
      print(printable(`switched terminals off in ${terminals.path}: no hook sees what is typed into one`));
    }
    const hasChanged = writeSettings(settings, text, access);
    print(printable(`${hasChanged ? "installed" : "already installed"} in ${settings.path}`));
    print(HOSTS[host].afterInstall);
  },
});

function anchored(text: string): string {
  const address = parseAddress(text);
  return "path" in address ? absolute(address.path) : formatAddress(address);
}

function quote(word: string): string {
  return /^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;
}
