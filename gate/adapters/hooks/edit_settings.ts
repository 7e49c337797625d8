// Edits a host's settings as text, so that everything else in them stays as its owner wrote it.
import { applyEdits, findNodeAtLocation, modify, parseTree } from "jsonc-parser";
import { Failure } from "../../../host/failure.ts";
import { isObject, type Json } from "../../../seal/json.ts";
import { type JsonPath, parseJsonc } from "../../../seal/jsonc.ts";
import { type HostName, HOSTS } from "./hosts.ts";
import { removeMember } from "./remove_member.ts";

/** A host's settings file and its text. */
export interface Settings {
  readonly host: HostName;
  readonly path: string;
  readonly text: string;
}

/** The hook as a host is to run it. */
export interface HookEntry {
  /** A shell line that holds ` hook --host HOST --agent AGENT`. */
  readonly command: string;
  readonly timeoutSecs: number;
}

/**
 * Every host runs the tool when its hook is missing or dies, and blocks on exit 2 with some text. Codex runs this in
 * the user's own shell, which may be fish, so it has no braces.
 */
const OR_BLOCK = ` || /bin/sh -c 'echo "Heddle did not let the call run." >&2; exit 2'`;

/**
 * The settings with this hook in place of any earlier one of ours.
 * @throws {Failure} `bad_request` when they cannot be read, or switch hooks off.
 */
export function withHook(settings: Settings, { command, timeoutSecs }: HookEntry): string {
  const host = HOSTS[settings.host];
  const timeout = timeoutSecs * host.timeoutUnitsPerSec;
  const blocking = { type: "command", command: command + OR_BLOCK, timeout, ...host.failClosed };
  let text = settings.text.trim() === "" ? "{}\n" : withoutHook(settings);
  requireHeeded({ ...settings, text });
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length };
  for (const event of [host.beforeEvent, ...host.afterEvents]) {
    const hook = event === host.beforeEvent ? blocking : { type: "command", command, timeout };
    text = applyEdits(text, modify(text, ["hooks", event, -1], { matcher: "*", hooks: [hook] }, { formattingOptions }));
  }
  return text;
}

/**
 * The settings without our hook, whoever's it is unless `agentId` is given.
 * @throws {Failure} `bad_request` when they cannot be read.
 */
export function withoutHook(settings: Settings, agentId?: string): string {
  const mark = ` hook --host ${settings.host} --agent ${agentId === undefined ? "" : `${agentId} `}`;
  let { text } = settings;
  if (text.trim() === "") return text;
  for (let path; (path = findHook({ ...settings, text }, mark)) !== undefined;) text = removeMember(text, path);
  return text;
}

/**
 * The command of our hook, if the settings hold one.
 * @throws {Failure} `bad_request` when they do, and the host would pass over it.
 */
export function installedCommand(settings: Settings): string | undefined {
  const mark = ` hook --host ${settings.host} --agent `;
  if (!settings.text.includes(mark)) return undefined;
  requireHeeded(settings);
  const [, event, ...path] = findHook(settings, mark) ?? [];
  if (event === undefined) return undefined;
  const { beforeEvent } = HOSTS[settings.host];
  if (event !== beforeEvent) throw new Failure("bad_request", `'${settings.path}' has lost its ${beforeEvent} hook`);
  const hook = ["hooks", event, ...path, ...path.length === 1 ? ["hooks", 0] : []];
  const tree = parseTree(settings.text);
  return tree && findNodeAtLocation(tree, [...hook, "command"])?.value;
}

/** The path of a hook whose command holds `mark`, or of its group if it is alone there. */
function findHook({ host, path, text }: Settings, mark: string): JsonPath | undefined {
  const { value, locate } = parseJsonc(text, path);
  const refuse = (at: string[], what: string): Failure => new Failure("bad_request", `${locate(at)}: ${what}`);
  if (!isObject(value)) throw refuse([], "the settings must be an object");
  const { hooks: events = {} } = value;
  if (!isObject(events)) throw refuse(["hooks"], "'hooks' must be an object");
  for (const event of [HOSTS[host].beforeEvent, ...HOSTS[host].afterEvents]) {
    const { [event]: groups = [] } = events;
    if (!Array.isArray(groups)) throw refuse(["hooks", event], `'${event}' must be a list`);
    for (const [groupAt, group] of groups.entries()) {
      const hooks = isObject(group) && Array.isArray(group.hooks) ? group.hooks : [];
      const at = hooks.findIndex((hook) => isObject(hook) && `${hook.command} `.includes(mark));
      if (at !== -1) return ["hooks", event, groupAt, ...hooks.length > 1 ? ["hooks", at] : []];
    }
  }
  return undefined;
}

/** A host passes over settings that it cannot read, or that switch hooks off, without a word. */
function requireHeeded({ host, path, text }: Settings): void {
  const { readsComments, offSwitch } = HOSTS[host];
  const { value, locate } = parseJsonc(text, path);
  if (!readsComments && !isPlainJson(text)) {
    throw new Failure("bad_request", `'${path}' has comments or trailing commas; remove them, as ${host} takes JSON`);
  }
  if (offSwitch === undefined) return;
  const [keys, off] = offSwitch;
  if (keys.reduce<Json | undefined>((found, key) => isObject(found) ? found[key] : undefined, value) === off) {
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
