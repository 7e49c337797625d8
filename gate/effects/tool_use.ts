// Which tools run a shell line or open files, and in which arguments. Hosts' names for tools do not clash.
import type { JsonObject } from "../../seal/json.ts";

/** The names of the arguments that contain a tool's shell line and paths. A path argument may be one path or a list. */
interface ToolArguments {
  /** A shell line, or the words of one command. */
  readonly line?: string;
  /** The directory that the tool starts in, relative to the call's. */
  readonly dir?: string;
  /** Files whose contents it shows, or directories that it searches. */
  readonly reads?: readonly string[];
  /** Directories whose names it lists. */
  readonly lists?: readonly string[];
  /** Files that it creates, changes or deletes. */
  readonly writes?: readonly string[];
}

const SHELL = { line: "command" };
const WRITES_FILE = { writes: ["file_path"] };

const TOOLS: Readonly<Record<string, ToolArguments>> = {
  // Claude Code, and Codex's shell. The hook gives these names to the tools of Copilot CLI, OpenCode and Cursor too.
  Bash: SHELL,
  PowerShell: SHELL,
  Monitor: SHELL,
  Write: WRITES_FILE,
  Edit: { writes: ["file_path", "file_paths"] },
  MultiEdit: WRITES_FILE,
  NotebookEdit: { writes: ["notebook_path"] },
  Read: { reads: ["file_path"] },
  Grep: { reads: ["path", "paths", "glob"] },
  Glob: { lists: ["path", "paths"] },
  // Codex. The hook copies the names out of the patch.
  apply_patch: { writes: ["file_paths"] },
  // Gemini CLI.
  run_shell_command: { line: "command", dir: "dir_path" },
  write_file: WRITES_FILE,
  replace: WRITES_FILE,
  read_file: { reads: ["file_path"] },
  grep_search: { reads: ["dir_path", "path"] },
  glob: { lists: ["dir_path", "path"] },
  list_directory: { lists: ["dir_path", "path"] },
};

/** The tools whose calls can have effects. */
export const KNOWN_TOOLS: readonly string[] = Object.keys(TOOLS);

/** What one call of a shell or file tool asks for, in terms that are the same for every host. */
export interface ToolUse {
  readonly line?: string;
  readonly dir?: string;
  readonly reads: readonly string[];
  readonly lists: readonly string[];
  readonly writes: readonly string[];
}

/** Returns what a call asks for, or undefined if its tool is neither a shell nor a file tool. */
export function toolUse(tool: string, args: JsonObject = {}): ToolUse | undefined {
  const known = Object.hasOwn(TOOLS, tool) ? TOOLS[tool] : undefined;
  if (known === undefined) return undefined;
  const texts = (keys: readonly (string | undefined)[] = []): string[] =>
    keys.flatMap((key) => key === undefined ? [] : args[key]).filter((value) => typeof value === "string");
  // PowerShell is read as Bash, in which its backslashes would be escapes.
  const words = texts([known.line]).map((word) => tool === "PowerShell" ? word.replaceAll("\\", "/") : word);
  return {
    line: words.length > 1 ? words.map(quoted).join(" ") : words[0],
    dir: texts([known.dir])[0],
    reads: texts(known.reads),
    lists: texts(known.lists),
    writes: texts(known.writes),
  };
}

/** Quotes a word for a shell, if it needs quoting. */
export function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
