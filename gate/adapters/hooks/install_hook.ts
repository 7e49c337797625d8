// Works out every file that installing or uninstalling a hook changes, before any is written.
import { parentOf, processEnv } from "../../../host/paths.ts";
import { withoutTerminals, withTerminals } from "./codex_terminals.ts";
import { type HookEntry, installedCommand, withHook, withoutHook } from "./edit_settings.ts";
import { extensionChanges, extensionDir } from "./gemini_extension.ts";
import { type HostName, HOSTS } from "./hosts.ts";
import { type FileChange, readFile, readSettings, type Where, wouldChange } from "./settings_file.ts";

/**
 * Returns the changes that install a hook, in the order to make them. The list is empty if it is already installed.
 * @throws {Failure} `bad_request` when a file cannot be read, or switches hooks off.
 */
export function planInstall(host: HostName, where: Where, hook: HookEntry): FileChange[] {
  const file = readSettings(host, where);
  const entry = { ...hook, heldIn: hasExtension(host, where) ? `${file.path} and ${extensionDir(where)}` : file.path };
  const { terminalsFile, shellSwitch } = HOSTS[host];
  const isNew = shellSwitch !== undefined && !file.text.includes(shellSwitch);
  const note = isNew ? `sets ${shellSwitch}, since no hook sees the shell lines in a skill` : undefined;
  const changes: FileChange[] = [{ file, text: withHook(file, entry), note }];
  if (terminalsFile !== undefined) {
    const config = readFile(host, `${parentOf(file.path)}/${terminalsFile}`);
    const note = "switches terminals off, since no hook sees what is typed into one";
    changes.unshift({ file: config, text: withoutTerminals(config), note });
  }
  if (hasExtension(host, where)) changes.push(...extensionChanges(where, entry));
  return changes.filter(({ file, text }) => wouldChange(file, text));
}

/**
 * Returns the changes that remove Heddle's hook for `agentId`, or for any agent if that is absent. The list is empty if
 * there is no such hook.
 * @throws {Failure} `bad_request` when a file cannot be read.
 */
export function planUninstall(host: HostName, where: Where, agentId?: string): FileChange[] {
  const file = readSettings(host, where);
  const { terminalsFile } = HOSTS[host];
  const changes: FileChange[] = [{ file, text: withoutHook(file, agentId) }].filter(isChange);
  if (terminalsFile !== undefined && changes.length > 0) {
    const config = readFile(host, `${parentOf(file.path)}/${terminalsFile}`);
    changes.push({ file: config, text: withTerminals(config) });
  }
  const extension = hasExtension(host, where) ? extensionChanges(where) : [];
  const hooks = extension[0]?.file;
  if (hooks !== undefined && withoutHook(hooks, agentId) !== hooks.text) changes.push(...extension);
  return changes.filter(isChange);
}

/** Whether the user's settings for a host contain a working hook for this agent. */
export function hasOwnHook(host: HostName, agentId: string): boolean {
  try {
    return installedCommand(readSettings(host, { project: false }), agentId) !== undefined;
  } catch {
    return false;
  }
}

/**
 * Returns whether installing also writes a Gemini CLI extension, which belongs to one user. Under `sudo` the home
 * directory may be another user's, who could not read what root wrote there.
 */
function hasExtension(host: HostName, { settings }: Where): boolean {
  return host === "gemini" && (settings === undefined || processEnv("SUDO_UID") === undefined);
}

function isChange({ file, text }: FileChange): boolean {
  return text !== file.text;
}
