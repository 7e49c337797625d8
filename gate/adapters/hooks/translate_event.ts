// Translates the events of Copilot CLI, OpenCode and Cursor into Claude Code's form. Copilot CLI and Cursor also run
// Claude Code's hook, whose policy names its tools and arguments: a call under any other name would get past every
// rule.
import { isObject, type Json, type JsonObject } from "../../../seal/json.ts";
import type { HostName } from "./hosts.ts";

const OPENCODE_TOOLS = new Map(Object.entries({
  bash: "Bash",
  read: "Read",
  write: "Write",
  edit: "Edit",
  apply_patch: "Edit",
  grep: "Grep",
  glob: "Glob",
  webfetch: "WebFetch",
  task: "Agent",
  skill: "Skill",
}));
const CURSOR_TOOLS = new Map(Object.entries({ Shell: "Bash", Delete: "Write", Task: "Agent" }));
const FILE_TOOLS = ["Read", "Write", "Edit"];
const PATCH_HEADER = /^\p{White_Space}*\*\*\* (?:Add File|Update File|Delete File|Move to): ?(.*)/su;

/** Returns the host that sent an event to the hook of `installedFor`. It uses only fields that the model cannot set. */
export function senderOf(installedFor: HostName, event: JsonObject): HostName {
  if (installedFor !== "claude-code") return installedFor;
  if (event.cursor_version !== undefined) return "cursor";
  const isCopilot = event.timestamp !== undefined && event.transcript_path === undefined &&
    event.tool_use_id === undefined;
  return isCopilot ? "copilot" : installedFor;
}

/** Returns the event with Claude Code's fields, tool names and `file_path`, and with the project in `workspace_cwd`. */
export function translateEvent(host: HostName, event: JsonObject): JsonObject {
  if (host === "copilot") return fromCopilot(event);
  if (host === "opencode") return fromOpenCode(event);
  return host === "cursor" ? fromCursor(event) : event;
}

function fromCopilot(event: JsonObject): JsonObject {
  const { tool_name: tool, tool_input: input = null } = event;
  // In a subagent's events, `session_id` is the subagent's own id, so use its parent's.
  const translated = { ...event, session_id: event.parent_agent_id ?? event.session_id ?? null };
  const patch = isObject(input) ? input.input ?? input.patch : input;
  if ((tool === "Edit" || tool === "apply_patch") && typeof patch === "string") {
    return { ...translated, tool_name: "Edit", tool_input: withPatch(isObject(input) ? input : { patch }, patch) };
  }
  return { ...translated, tool_input: withFilePath(tool, input, "path") };
}

function fromOpenCode(event: JsonObject): JsonObject {
  const { tool_input: input = null, cwd = null } = event;
  const name = textIn(event.tool_name);
  const tool = OPENCODE_TOOLS.get(name) ?? name;
  const args = isObject(input) ? input : {};
  return {
    ...event,
    workspace_cwd: cwd,
    cwd: under(textIn(cwd), tool === "Bash" ? textIn(args.workdir) : ""),
    tool_name: tool,
    tool_input: name === "apply_patch"
      ? withPatch(args, textIn(args.patchText))
      : withFilePath(tool, input, "filePath"),
  };
}

function fromCursor(event: JsonObject): JsonObject {
  const { tool_input: input = null, workspace_roots: roots } = event;
  const name = textIn(event.tool_name);
  const tool = CURSOR_TOOLS.get(name) ?? name.replace(/^MCP:/, "mcp__");
  const args = isObject(input) ? input : {};
  const root = textIn(Array.isArray(roots) ? roots[0] : undefined);
  const start = textIn(event.cwd) || root;
  return {
    ...event,
    session_id: event.conversation_id ?? event.session_id ?? null,
    workspace_cwd: root,
    cwd: under(start, tool === "Bash" ? textIn(args.working_directory ?? args.cwd) : ""),
    tool_name: tool,
    tool_input: name === "Delete" ? { ...args, delete: true } : input,
    ...event.hook_event_name === "postToolUseFailure" && { error: true },
  };
}

/**
 * Copies a file tool's `key` argument to `file_path`. It overwrites any `file_path` from the model, since the host
 * opens the file in `key`.
 */
function withFilePath(tool: Json | undefined, input: Json, key: string): Json {
  return isObject(input) && FILE_TOOLS.includes(textIn(tool)) ? { ...input, file_path: input[key] ?? null } : input;
}

/**
 * Adds the paths that a patch changes to its arguments. A patch of several files has no one `file_path`, so a rule that
 * reads only that fails, and denies the call.
 */
function withPatch(input: JsonObject, patch: string): JsonObject {
  const paths = [...patchedFiles(patch), ...typeof input.path === "string" ? [input.path] : []];
  return { ...input, file_paths: paths, file_path: paths.length === 1 ? paths[0] ?? null : null };
}

/** The files that a patch names. A header may be indented, so a line of context that looks like one counts too. */
export function patchedFiles(patch: string): string[] {
  return patch.split("\n").flatMap((line) => PATCH_HEADER.exec(line)?.[1]?.replaceAll("\x85", " ").trimEnd() ?? []);
}

/** Joins a relative path to a directory. An absolute path is returned unchanged. */
export function under(dir: string, path: string): string {
  return path.startsWith("/") ? path : path === "" ? dir : `${dir}/${path}`;
}

/** Returns a value if it is a string, or else the empty string. */
export function textIn(value: Json | undefined): string {
  return typeof value === "string" ? value : "";
}
