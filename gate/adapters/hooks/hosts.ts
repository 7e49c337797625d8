// All that differs between the programs that host a coding agent.
import { absolute, type Env, expandHome } from "../../../host/paths.ts";

/** The hosts, by the names that `--host` takes. */
export const HOST_NAMES = ["claude-code", "codex", "gemini"] as const;

/** One of {@link HOST_NAMES}. */
export type HostName = typeof HOST_NAMES[number];

/** The arguments in which the hosts' reading tools name a file or directory. */
export const PATH_KEYS = ["file_path", "path", "dir_path"] as const;

/** One host's settings, events and tools. */
export interface Host {
  /** The directory of its settings, in a home or a project. */
  readonly dir: string;
  /** A variable that moves the user's directory, and what follows its value. */
  readonly moved: readonly [variable: string, suffix: string];
  /** Where the settings are that hold for every user. */
  readonly systemDirs: readonly string[];
  readonly userFile: string;
  readonly projectFile: string;
  /** Other files of the directory that can switch the hook off or change its environment. */
  readonly otherFiles: readonly string[];
  /** Where in the user's directory the agent keeps plans and notes. */
  readonly notesDirs: readonly string[];
  readonly readsComments: boolean;
  /** A setting, and the value with which it switches every hook off. */
  readonly offSwitch?: readonly [path: readonly string[], value: boolean];
  /** What makes the host block a call whose hook crashed or timed out. */
  readonly failClosed?: Readonly<Record<string, string>>;
  /** The file beside the settings in which terminals are switched off. */
  readonly terminalsFile?: string;
  readonly timeoutUnitsPerSec: number;
  /** What the user has still to do after `install`. */
  readonly afterInstall: string;

  readonly beforeEvent: string;
  readonly afterEvents: readonly string[];
  /** The output that lets a call go on to the host's own permissions. */
  readonly noOpinion: string;

  readonly shellTools: readonly string[];
  /** The tools that write the file in `file_path`. */
  readonly writeTools: readonly string[];
  /** A tool that writes the file in `notebook_path`. */
  readonly notebookTool?: string;
  /** The tools that read or search what is in one of {@link PATH_KEYS}, and change nothing. */
  readonly readTools: readonly string[];
  /** Paths that its file tools change before they open them. */
  readonly rewrittenPath?: RegExp;
  /** A tool that searches the project for a relative path that does not exist. */
  readonly searchingTool?: string;
  /** A tool whose `command` is a patch, which names its files inside. */
  readonly patchTool?: string;
  /** The tool that fetches pages, and the argument that holds their addresses. */
  readonly fetch?: readonly [tool: string, argument: string];
  /** The pattern of its names for MCP tools. */
  readonly mcpTools: string;
}

/** The table of hosts. */
export const HOSTS: Readonly<Record<HostName, Host>> = {
  "claude-code": {
    dir: ".claude",
    moved: ["CLAUDE_CONFIG_DIR", ""],
    systemDirs: ["/etc/claude-code", "/Library/Application Support/ClaudeCode"],
    userFile: "settings.json",
    projectFile: "settings.local.json",
    otherFiles: [],
    notesDirs: ["plans", "projects"],
    readsComments: false,
    offSwitch: [["disableAllHooks"], true],
    failClosed: { onFailure: "block" },
    timeoutUnitsPerSec: 1,
    afterInstall: "Start Claude Code again to load it.",
    beforeEvent: "PreToolUse",
    afterEvents: ["PostToolUse", "PostToolUseFailure"],
    noOpinion: "",
    shellTools: ["Bash", "PowerShell", "Monitor"],
    writeTools: ["Write", "Edit"],
    notebookTool: "NotebookEdit",
    readTools: ["Read", "Grep", "Glob"],
    fetch: ["WebFetch", "url"],
    mcpTools: "mcp__*",
  },
  codex: {
    dir: ".codex",
    moved: ["CODEX_HOME", ""],
    systemDirs: ["/etc/codex"],
    userFile: "hooks.json",
    projectFile: "hooks.json",
    otherFiles: ["config.toml", ".env"],
    notesDirs: [],
    readsComments: false,
    terminalsFile: "config.toml",
    timeoutUnitsPerSec: 1,
    afterInstall:
      "NOT YET IN FORCE: Codex ignores a new or changed hook until you start it and trust that under /hooks.",
    beforeEvent: "PreToolUse",
    afterEvents: ["PostToolUse"],
    noOpinion: "",
    shellTools: ["Bash"],
    writeTools: [],
    readTools: [],
    patchTool: "apply_patch",
    mcpTools: "mcp__*",
  },
  gemini: {
    dir: ".gemini",
    moved: ["GEMINI_CLI_HOME", "/.gemini"],
    systemDirs: ["/etc/gemini-cli", "/Library/Application Support/GeminiCli"],
    userFile: "settings.json",
    projectFile: "settings.json",
    otherFiles: [".env", "trustedFolders.json"],
    notesDirs: ["tmp"],
    readsComments: true,
    offSwitch: [["hooksConfig", "enabled"], false],
    timeoutUnitsPerSec: 1000,
    afterInstall: "Start Gemini CLI again to load it.",
    beforeEvent: "BeforeTool",
    afterEvents: ["AfterTool"],
    noOpinion: "{}\n",
    shellTools: ["run_shell_command"],
    writeTools: ["write_file", "replace"],
    readTools: ["read_file", "grep_search", "glob", "list_directory"],
    rewrittenPath: /^@|%[\da-f]{2}|\p{Cc}/iu,
    searchingTool: "replace",
    fetch: ["web_fetch", "prompt"],
    mcpTools: "mcp_*",
  },
};

/**
 * The directory of the user's own settings.
 * @throws {Failure} when there is no home directory.
 */
export function userDir({ dir, moved: [variable, suffix] }: Host, env: Env): string {
  const moved = env(variable);
  return absolute(expandHome(moved === undefined ? `~/${dir}` : moved + suffix, env));
}
