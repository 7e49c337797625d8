import { Failure } from "../../../host/failure.ts";
import { asText, exactMember, isObject, type JsonObject, parseStrict } from "../../../seal/json.ts";
import type { Call, Outcome } from "../../model/call.ts";
import { host as hostOf } from "../../policy/host.ts";
import type { Host } from "./hosts.ts";

/** What a host says of one tool call, in terms that are the same for every host. */
export interface HookEvent {
  /** The host's ids of the conversation and, inside a subagent, of that too. */
  readonly lineage: readonly string[];
  readonly call: Pick<Call, "tool" | "dest" | "exactArguments"> & { arguments: JsonObject; cwd: string; key: string };
  /** How the call ended. Absent before it has run. */
  readonly outcome?: Outcome;
}

/**
 * Reads the event that a host writes to its hook.
 * @throws {Failure} `bad_request`, naming the field.
 */
export function parseEvent(host: Host, text: string): HookEvent {
  const event = parseStrict(text);
  if (!isObject(event)) throw refuse("is not a JSON object");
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
  if (!cwd.startsWith("/")) throw refuse("has a 'cwd' that is not an absolute POSIX path");
  return {
    lineage: (event.agent_id ?? null) === null ? [field("session_id")] : [field("session_id"), field("agent_id")],
    call: {
      tool,
      cwd,
      arguments: tool === host.patchTool ? { ...input, file_paths: patchedFiles(input) } : input,
      exactArguments: tool === host.patchTool ? undefined : () => exactMember(text, ["tool_input"]),
      dest: tool === host.fetch?.[0] ? destinationsIn(input, host.fetch[1]) : undefined,
      // Gemini CLI gives a call no id, so its two events are matched by what they ask for.
      key: typeof event.tool_use_id === "string" ? event.tool_use_id : JSON.stringify([tool, input]),
    },
    outcome: isBefore ? undefined : outcomeOf(event),
  };
}

function outcomeOf({ is_interrupt, error, tool_response }: JsonObject): Outcome {
  if (is_interrupt === true) return "cancelled";
  const failed = error !== undefined || (isObject(tool_response) && (tool_response.error || tool_response.isError));
  return failed ? "error" : "ok";
}

const PATCH_HEADER = /^\p{White_Space}*\*\*\* (?:Add File|Update File|Delete File|Move to): ?(.*)/su;

/** A header may be indented, so a line of context that looks like one counts too. */
function patchedFiles({ command }: JsonObject): string[] {
  if (typeof command !== "string") throw refuse("has no patch in 'tool_input.command'");
  return command.split("\n").flatMap((line) => PATCH_HEADER.exec(line)?.[1]?.replaceAll("\x85", " ").trimEnd() ?? []);
}

/** The hosts of an address, or of those in a prompt. One that clients read differently gets a name that no list holds. */
function destinationsIn(input: JsonObject, argument: string): string[] {
  const text = asText(input[argument]);
  const urls = argument === "url" ? [text] : text.split(/\s+/).filter((word) => /:\/\/|https?:/i.test(word));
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
