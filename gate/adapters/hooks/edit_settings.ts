// Edits a host's settings as text, so that everything else in them stays as its owner wrote it.
import { applyEdits, findNodeAtLocation, getNodeValue, modify, parseTree } from "jsonc-parser";
import { Failure } from "../../../host/failure.ts";
import { shellQuote } from "../../../host/shell_quote.ts";
import { asText, isObject, type Json } from "../../../seal/json.ts";
import { type JsonPath, parseJsonc } from "../../../seal/jsonc.ts";
import { type HostName, HOSTS } from "./hosts.ts";
import { pluginCommand, pluginText } from "./opencode_plugin.ts";
import { removeMember } from "./remove_member.ts";

/** A host's settings file and its text. */
export interface Settings {
  readonly host: HostName;
  readonly path: string;
  readonly text: string;
  /**
   * The file starts with a byte order mark, which `text` leaves out and the host may not accept. Codex and Copilot then
   * run every tool with no hook.
   */
  readonly hasBadBom?: boolean;
}

/** The hook's entry in a host's settings. */
export interface HookEntry {
  /** A shell line that contains ` hook --host HOST --agent AGENT`. */
  readonly command: string;
  readonly timeoutSecs: number;
  /**
   * The program that the line runs, and the files that contain the hook. The user is shown both if the program is
   * missing.
   */
  readonly program?: string;
  readonly heldIn?: string;
}

/**
 * A suffix for the hook's command that turns any failure into exit code 2 with a message, which blocks the call.
 * Without it, every host runs the tool when its hook is missing or crashes. Codex runs the command in the user's own
 * shell, which may be fish, so it has no braces.
 */
const OR_BLOCK = ` || /bin/sh -c 'echo "Heddle did not let the call run." >&2; test -e "$0" || ` +
  `echo "$0 is gone. The user must install it again, or delete the entries that name it from $1" >&2; exit 2'`;

/**
 * A comment that ends the command if `install` turned on the host's `shellSwitch`. `uninstall` removes the setting only
 * then, so that it keeps one that the user set.
 */
const SET_SWITCH = " # Heddle set ";

/**
 * Returns the settings with this hook added, replacing any earlier Heddle hook.
 * @throws {Failure} `bad_request` when they cannot be read, or switch hooks off.
 */
export function withHook(settings: Settings, entry: HookEntry): string {
  const { command, timeoutSecs, program = "/", heldIn = settings.path } = entry;
  let ending = `${OR_BLOCK} ${shellQuote(program)} ${shellQuote(heldIn)}`;
  const host = HOSTS[settings.host];
  const timeout = timeoutSecs * host.timeoutUnitsPerSec;
  let text = withoutHook(settings);
  if (host.format === "plugin") {
    if (text.trim() === "") return pluginText(command + ending, timeout);
    throw new Failure("bad_request", `'${settings.path}' is not Heddle's plugin; move it, or name a new file`);
  }
  if (text.trim() === "") text = "{}\n";
  requireHooksEnabled({ ...settings, text });
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length };
  const set = (path: JsonPath, value: Json): void => {
    text = applyEdits(text, modify(text, [...path], value, { formattingOptions }));
  };
  if (host.format === "flat" && valueAt(text, ["version"]) === undefined) set(["version"], 1);
  if (host.shellSwitch !== undefined && valueAt(text, [host.shellSwitch]) === undefined) {
    set([host.shellSwitch], true);
    ending += SET_SWITCH + host.shellSwitch;
  }
  requireShellHooked({ ...settings, text });
  const [commandKey, timeoutKey] = host.entryKeys ?? ["command", "timeout"];
  for (const event of [host.beforeEvent, ...host.afterEvents]) {
    const plain = { type: "command", [commandKey]: command, [timeoutKey]: timeout };
    const hook = event === host.beforeEvent ? { ...plain, [commandKey]: command + ending, ...host.failClosed } : plain;
    set(["hooks", event, -1], host.format === "flat" ? hook : { matcher: "*", hooks: [hook] });
  }
  return text;
}

/**
 * Returns the settings without Heddle's hook: the one for `agentId`, or for any agent if that is absent. A file that
 * only Heddle uses becomes empty.
 * @throws {Failure} `bad_request` when they cannot be read.
 */
export function withoutHook(settings: Settings, agentId?: string): string {
  const { hasOwnFile, format, shellSwitch } = HOSTS[settings.host];
  const mark = markOf(settings.host, agentId);
  let { text } = settings;
  if (format === "plugin") return text.includes(mark) ? "" : text;
  if (text.trim() === "") return text;
  for (let found; (found = findHook({ ...settings, text }, mark)) !== undefined;) {
    text = removeMember(text, found.path);
    if (shellSwitch && found.command.endsWith(SET_SWITCH + shellSwitch) && valueAt(text, [shellSwitch]) === true) {
      text = removeMember(text, [shellSwitch]);
    }
  }
  return hasOwnFile && /^\s*\{\s*"version":\s*1\s*\}\s*$/.test(text) ? "" : text;
}

/**
 * Returns the command of Heddle's hook, if the settings contain one for `agentId`, or for any agent if that is absent.
 * @throws {Failure} `bad_request` when they contain one, but the host would not run it for every call.
 */
export function installedCommand(settings: Settings, agentId?: string): string | undefined {
  const { beforeEvent, format } = HOSTS[settings.host];
  const mark = markOf(settings.host, agentId);
  if (!settings.text.includes(mark)) return undefined;
  if (format === "plugin") return pluginCommand(settings.text);
  if (settings.hasBadBom) {
    throw new Failure("bad_request", `'${settings.path}' starts with a byte order mark; save it without one`);
  }
  requireHooksEnabled(settings);
  const found = findHook(settings, mark);
  if (found === undefined) return undefined;
  if (found.path[1] !== beforeEvent) {
    throw new Failure("bad_request", `'${settings.path}' has lost its ${beforeEvent} hook`);
  }
  requireShellHooked(settings);
  return found.command;
}

/**
 * Returns the flags that Heddle's hook was installed with, if the settings contain one, even if the host would ignore
 * it. `isLocal` means that it uses no sidecar.
 * @throws {Failure} `bad_request` when they cannot be read.
 */
export function installedHook(
  settings: Settings,
): { agentId: string; waitSecs?: number; isLocal: boolean } | undefined {
  const mark = markOf(settings.host);
  if (!settings.text.includes(mark)) return undefined;
  const command = HOSTS[settings.host].format === "plugin" ? settings.text : findHook(settings, mark)?.command;
  const [, agentId, wait] = /^([\w.:/-]+)(?: --wait (\d+)s)?/.exec(command?.split(mark)[1] ?? "") ?? [];
  if (agentId === undefined) return undefined;
  return { agentId, waitSecs: wait ? Number(wait) : undefined, isLocal: !command?.includes(" --serve-sock ") };
}

function markOf(host: HostName, agentId?: string): string {
  return ` hook --host ${host} --agent ${agentId === undefined ? "" : `${agentId} `}`;
}

/** Finds the first hook whose command contains `mark`. The path is that of its group if the group has no other hook. */
function findHook({ host, path, text }: Settings, mark: string): { path: JsonPath; command: string } | undefined {
  const { beforeEvent, afterEvents, format, entryKeys: [commandKey] = ["command"] } = HOSTS[host];
  const { value, locate } = parseJsonc(text, path);
  const refuse = (at: string[], what: string): Failure => new Failure("bad_request", `${locate(at)}: ${what}`);
  if (!isObject(value)) throw refuse([], "the settings must be an object");
  const { hooks: events = {} } = value;
  if (!isObject(events)) throw refuse(["hooks"], "'hooks' must be an object");
  for (const event of [beforeEvent, ...afterEvents]) {
    const { [event]: groups = [] } = events;
    if (!Array.isArray(groups)) throw refuse(["hooks", event], `'${event}' must be a list`);
    for (const [groupAt, group] of groups.entries()) {
      const hooks = format === "flat" ? [group] : isObject(group) && Array.isArray(group.hooks) ? group.hooks : [];
      for (const [at, hook] of hooks.entries()) {
        const command = isObject(hook) ? asText(hook[commandKey]) : "";
        if (!`${command} `.includes(mark)) continue;
        return { path: ["hooks", event, groupAt, ...hooks.length > 1 ? ["hooks", at] : []], command };
      }
    }
  }
  return undefined;
}

/** Throws unless the host's `shellSwitch` is on. Without it, Claude Code runs a skill's shell lines with no hook. */
function requireShellHooked({ host, path, text }: Settings): void {
  const { shellSwitch } = HOSTS[host];
  if (shellSwitch === undefined || valueAt(text, [shellSwitch]) === true) return;
  throw new Failure("bad_request", `'${shellSwitch}' is not true in '${path}', so a skill runs commands with no hook`);
}

function valueAt(text: string, path: readonly string[]): unknown {
  const tree = parseTree(text);
  const node = tree && findNodeAtLocation(tree, [...path]);
  return node && getNodeValue(node);
}

/** Throws if the host cannot parse these settings, or they switch hooks off. The host would silently run no hook. */
function requireHooksEnabled({ host, path, text }: Settings): void {
  const { readsComments, offSwitch } = HOSTS[host];
  const { locate } = parseJsonc(text, path);
  if (!readsComments && !isPlainJson(text)) {
    throw new Failure("bad_request", `'${path}' has comments or trailing commas; remove them, as ${host} takes JSON`);
  }
  if (offSwitch === undefined) return;
  const [keys, off] = offSwitch;
  if (valueAt(text, keys) === off) {
    throw new Failure("bad_request", `${locate(keys)}: '${keys.join(".")}' switches every hook off; remove it`);
  }
}

function isPlainJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
