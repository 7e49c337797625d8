import type { HookSidecar } from "../../app/open_hook_gate.ts";
import type { HookEntry } from "../../gate/adapters/hooks/edit_settings.ts";
import type { HostName } from "../../gate/adapters/hooks/hosts.ts";
import { formatAddress, parseAddress } from "../../gate/adapters/sidecar/address.ts";
import { absolute, processEnv } from "../../host/paths.ts";
import { selfCommand } from "../../host/self.ts";
import { shellQuote } from "../../host/shell_quote.ts";
import { GRACE_SECS } from "./hook_flags.ts";
import { stateVariables } from "./state_variables.ts";

/** Time for a busy machine to start the hook, before the hook's own deadline begins. */
const START_SECS = 20;
/** A project can set its hooks' environment, and the compiled executable obeys these before any of our code runs. */
const UNSET = ["NODE_OPTIONS", "NODE_CHANNEL_FD", "DENO_INTERNAL_CHILD_ENTRYPOINT"].map((name) => `-u${name}`);

/** Returns the command and timeout with which a host should run this program as its hook. */
export function hookEntry(
  { host, agent, wait }: { host: HostName; agent: string; wait: number },
  { sidecar, settingsFile }: { sidecar?: HookSidecar; settingsFile?: string } = {},
): HookEntry {
  const words = [
    ...selfCommand(),
    ...["gate", "hook", "--host", host, "--agent", agent, "--wait", `${wait}s`],
    ...sidecar
      ? ["--serve-sock", anchored(sidecar.address), "--credential-file", absolute(sidecar.credentialFile)]
      : [],
    // The store's URL can contain a password, so it stays out of the settings.
    ...sidecar === undefined && processEnv("HEDDLE_STORE") !== undefined ? ["--postgres"] : [],
    ...settingsFile === undefined ? [] : ["--settings", settingsFile],
  ];
  const assignments = stateVariables("SHUTTLE_STATE_DIR", "SHUTTLE_KEY_DIR")
    .map(([name, value]) => `${name}=${shellQuote(value)}`);
  // Without `env`, fish would abandon the whole line when the program is missing, and not block.
  const command = ["/usr/bin/env", ...UNSET, ...assignments, ...words.map(shellQuote)].join(" ");
  return { command, program: selfCommand()[0], timeoutSecs: START_SECS + wait + GRACE_SECS };
}

function anchored(text: string): string {
  const address = parseAddress(text);
  return "path" in address ? absolute(address.path) : formatAddress(address);
}
