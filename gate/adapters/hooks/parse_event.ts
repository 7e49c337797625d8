import { Failure } from "../../../host/failure.ts";
import { processEnv } from "../../../host/paths.ts";
import { exactMember, isObject, type Json, type JsonObject, MAX_JSON_VALUES, parseStrict } from "../../../seal/json.ts";
import type { Call, Outcome } from "../../model/call.ts";
import { host as hostOf } from "../../policy/host.ts";
import { type HostName, HOSTS } from "./hosts.ts";
import { patchedFiles, senderOf, textIn, translateEvent, under } from "./translate_event.ts";

/** The permission modes in which tests/ci/host_prompt_test.ts sees Claude Code prompt a person for a hook's `ask`. */
const PROMPTING_MODES = ["default", "acceptEdits", "plan", "auto"];

/** A host's event for one tool call, in a form that is the same for every host. */
export interface HookEvent {
  /**
   * The host that sent it. Copilot CLI and Cursor also read Claude Code's settings, so this may not be the host that
   * the hook was installed for.
   */
  readonly host: HostName;
  /** The host's id for the conversation, followed by its id for the subagent if the call comes from one. */
  readonly lineage: readonly string[];
  /** The directory that the host was started in. Unlike the call's `cwd`, the model cannot move it. */
  readonly project: string;
  readonly call: Pick<Call, "tool" | "dest" | "exactArguments"> & { arguments: JsonObject; cwd: string; key: string };
  /** Whether the call's `key` is its arguments, since the host gives calls no id. It must then be salted. */
  readonly isKeySecret: boolean;
  /** Whether the host would show a person a prompt for this call, if the hook asked for one. */
  readonly canPrompt: boolean;
  /** How the call ended. Absent before it has run. */
  readonly outcome?: Outcome;
}

/**
 * Reads the event that a host writes to the hook that was installed for `installedFor`.
 * @throws {Failure} `bad_request`, naming the field.
 */
export function parseEvent(installedFor: HostName, text: string): HookEvent {
  const sent = parseStrict(text, MAX_JSON_VALUES);
  if (!isObject(sent)) throw refuse("is not a JSON object");
  const hostName = senderOf(installedFor, sent);
  const host = HOSTS[hostName];
  const event = translateEvent(hostName, sent);
  const field = (name: string): string => {
    const value = event[name];
    if (typeof value === "string" && value !== "") return value;
    throw refuse(`has no text in '${name}'`);
  };
  const name = field("hook_event_name");
  const isBefore = name === host.beforeEvent;
  if (!isBefore && !host.afterEvents.includes(name)) {
    throw refuse(`is not one of ${[host.beforeEvent, ...host.afterEvents].join(", ")}; check --host`);
  }
  const [tool, cwd, input] = [field("tool_name"), field("cwd"), event.tool_input];
  if (!isObject(input)) throw refuse("has no object in 'tool_input'");
  const project = textIn(event.workspace_cwd) || projectOf(hostName) || cwd;
  if (!cwd.startsWith("/") || !project.startsWith("/")) throw refuse("has a 'cwd' that is not an absolute POSIX path");
  const id = textIn(event.tool_use_id);
  return {
    host: hostName,
    lineage: (event.agent_id ?? null) === null ? [field("session_id")] : [field("session_id"), field("agent_id")],
    project,
    call: {
      tool,
      cwd,
      arguments: input,
      exactArguments: input === sent.tool_input ? () => exactMember(text, ["tool_input"]) : undefined,
      dest: destinationsIn(input, host.addresses?.[tool]),
      key: id || JSON.stringify([tool, input]),
      ...tool === host.patchTool && patchCall(input, cwd, project),
    },
    isKeySecret: id === "",
    canPrompt: hostName === "claude-code" && claudePrompts(event),
    outcome: isBefore ? undefined : outcomeOf(event),
  };
}

/**
 * Whether Claude Code will show a person its prompt. Under `claude -p` or the SDK nobody is there, and a program may
 * answer the prompt.
 */
function claudePrompts({ permission_mode }: JsonObject): boolean {
  return processEnv("CLAUDE_CODE_ENTRYPOINT") === "cli" && PROMPTING_MODES.includes(textIn(permission_mode));
}

/** The project of a host whose events may not name it. */
function projectOf(host: HostName): string | undefined {
  if (host === "claude-code") return processEnv("CLAUDE_PROJECT_DIR");
  return HOSTS[host].isCwdChosen ? Deno.cwd() : undefined;
}

/**
 * Adds a patch's `file_paths` to its call. Rules treat `cwd` as the project, so if the model applies the patch in
 * another directory, the paths are made absolute and `cwd` is set to the project.
 */
function patchCall(input: JsonObject, cwd: string, project: string): Partial<HookEvent["call"]> {
  if (typeof input.command !== "string") throw refuse("has no patch in 'tool_input.command'");
  const paths = patchedFiles(input.command).map((path) => cwd === project ? path : under(cwd, path));
  return { cwd: project, arguments: { ...input, file_paths: paths }, exactArguments: undefined };
}

function outcomeOf({ is_interrupt, error, tool_response }: JsonObject): Outcome {
  if (is_interrupt === true) return "cancelled";
  const failed = error !== undefined || (isObject(tool_response) && (tool_response.error || tool_response.isError));
  return failed ? "error" : "ok";
}

/**
 * Returns the host names of the URLs in the arguments `keys`. An invalid or ambiguous URL gets a placeholder that is in
 * no list of destinations.
 */
function destinationsIn(input: JsonObject, keys: readonly string[] | undefined): string[] | undefined {
  if (!Array.isArray(keys)) return undefined;
  const urls = keys.flatMap((key: string) => {
    const value = key.split(".").reduce<Json | undefined>((at, name) => isObject(at) ? at[name] : undefined, input);
    if (key !== "prompt") return value === undefined ? [] : [textIn(value)];
    return textIn(value).split(/\s+/).filter((word) => /:\/\/|https?:/i.test(word));
  });
  const hosts = urls.map((url) => {
    try {
      return hostOf(url);
    } catch {
      return "(not a host)";
    }
  });
  return [...new Set(hosts)];
}

function refuse(why: string): Failure {
  return new Failure("bad_request", `the host's event ${why}`);
}
