// All that differs between the programs that host a coding agent.
import { absolute, type Env, expandHome } from "../../../host/paths.ts";

/** The hosts, by the names that `--host` takes. */
export const HOST_NAMES = ["claude-code", "codex", "gemini", "copilot", "opencode", "cursor"] as const;

/** One of {@link HOST_NAMES}. */
export type HostName = typeof HOST_NAMES[number];

/** One host's settings, events and tools. */
export interface Host {
  /** The command that starts it. */
  readonly program: string;
  /** The directory of its settings, in a home and, for most hosts, in a project. */
  readonly dir: string;
  /** The environment variable that overrides the user's directory, and the suffix to append to its value. */
  readonly moved?: readonly [variable: string, suffix: string];
  /** The locations of the system-wide settings. */
  readonly systemDirs: readonly string[];
  /** The file that contains the hook, in the user's directory. */
  readonly userFile: string;
  /** The file that contains the hook, relative to the root of a project. */
  readonly projectFile: string;
  /** Whether those two files are Heddle's alone, so that uninstalling deletes them. */
  readonly hasOwnFile?: boolean;
  /** How a hook is written: in a group with a matcher, directly under its event, or as a JavaScript plugin. */
  readonly format: "grouped" | "flat" | "plugin";
  /** The keys of a hook's command and timeout, where they are not `command` and `timeout`. */
  readonly entryKeys?: readonly [command: string, timeout: string];
  /** Other files of the directory that can switch the hook off or change its environment. */
  readonly otherFiles: readonly string[];
  /** Like `otherFiles`, for a project's files that are outside `dir`. */
  readonly otherProjectFiles?: readonly string[];
  /** Where in the user's directory the agent keeps plans and notes. */
  readonly notesDirs: readonly string[];
  readonly readsComments: boolean;
  /** Whether it is known to accept JSON that starts with a byte order mark. */
  readonly readsBom?: boolean;
  /** A setting, and the value with which it switches every hook off. */
  readonly offSwitch?: readonly [path: readonly string[], value: boolean];
  /** What makes the host block a call whose hook crashed or timed out. */
  readonly failClosed?: Readonly<Record<string, string | boolean>>;
  /** A setting that must be true, or the host runs commands with no hook. */
  readonly shellSwitch?: string;
  /** The file beside the settings in which terminals are switched off. */
  readonly terminalsFile?: string;
  readonly timeoutUnitsPerSec: number;
  /** The message that tells the user what to do after `install`. */
  readonly afterInstall: string;

  readonly beforeEvent: string;
  readonly afterEvents: readonly string[];
  /** The output that lets a call go on to the host's own permissions. */
  readonly noOpinion: string;
  /** The output for a denial, where the model is not shown standard error. */
  readonly refusal?: (reason: string) => object;
  /** Whether the model chooses the event's `cwd`. The hook itself is then started in the project. */
  readonly isCwdChosen?: boolean;
  /** By tool, the arguments that do not change what a call does. */
  readonly incidentalArgs: Readonly<Record<string, readonly string[]>>;

  readonly shellTools: readonly string[];
  /** Its tools that open files. effects/tool_use.ts says what each does. */
  readonly fileTools: readonly string[];
  /** Matches the paths that its file tools rewrite before opening them. */
  readonly rewrittenPath?: RegExp;
  /** A tool that searches the project for a relative path that does not exist. */
  readonly searchingTool?: string;
  /** A tool whose `command` is a patch, which names its files inside. */
  readonly patchTool?: string;
  /** By tool, the arguments that contain URLs to fetch. In a `prompt`, the URLs are among other words. */
  readonly addresses?: Readonly<Record<string, readonly string[]>>;
  /** The pattern of its names for MCP tools. */
  readonly mcpTools: string;
}

/** Claude Code's tools. The calls of the hosts that share them are translated: see `translate_event.ts`. */
const CLAUDE_TOOLS = {
  shellTools: ["Bash", "PowerShell", "Monitor"],
  fileTools: ["Write", "Edit", "NotebookEdit", "Read", "Grep", "Glob"],
  addresses: { WebFetch: ["url"], Monitor: ["ws.url"] },
  mcpTools: "mcp__*",
};

/** The table of hosts. */
export const HOSTS: Readonly<Record<HostName, Host>> = {
  "claude-code": {
    program: "claude",
    dir: ".claude",
    moved: ["CLAUDE_CONFIG_DIR", ""],
    systemDirs: ["/etc/claude-code", "/Library/Application Support/ClaudeCode"],
    userFile: "settings.json",
    projectFile: ".claude/settings.local.json",
    format: "grouped",
    otherFiles: [],
    notesDirs: ["plans", "projects"],
    readsComments: false,
    readsBom: true,
    offSwitch: [["disableAllHooks"], true],
    failClosed: { onFailure: "block" },
    shellSwitch: "disableSkillShellExecution",
    timeoutUnitsPerSec: 1,
    afterInstall: "Start Claude Code again to load it.",
    beforeEvent: "PreToolUse",
    afterEvents: ["PostToolUse", "PostToolUseFailure"],
    noOpinion: "",
    ...CLAUDE_TOOLS,
    incidentalArgs: {
      Bash: ["description", "timeout"],
      PowerShell: ["description", "timeout"],
      Monitor: ["description", "timeout_ms"],
      Agent: ["description"],
    },
  },
  codex: {
    program: "codex",
    dir: ".codex",
    moved: ["CODEX_HOME", ""],
    systemDirs: ["/etc/codex"],
    userFile: "hooks.json",
    projectFile: ".codex/hooks.json",
    format: "grouped",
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
    isCwdChosen: true,
    incidentalArgs: {},
    shellTools: ["Bash"],
    fileTools: [],
    patchTool: "apply_patch",
    mcpTools: "mcp__*",
  },
  gemini: {
    program: "gemini",
    dir: ".gemini",
    moved: ["GEMINI_CLI_HOME", "/.gemini"],
    systemDirs: ["/etc/gemini-cli", "/Library/Application Support/GeminiCli"],
    userFile: "settings.json",
    projectFile: ".gemini/settings.json",
    format: "grouped",
    otherFiles: [".env", "trustedFolders.json", "extensions"],
    notesDirs: ["tmp"],
    readsComments: true,
    offSwitch: [["hooksConfig", "enabled"], false],
    timeoutUnitsPerSec: 1000,
    afterInstall: "Start Gemini CLI again to load it.",
    beforeEvent: "BeforeTool",
    afterEvents: ["AfterTool"],
    noOpinion: "{}\n",
    shellTools: ["run_shell_command"],
    fileTools: ["write_file", "replace", "read_file", "grep_search", "glob", "list_directory"],
    rewrittenPath: /^@|%[\da-f]{2}|\p{Cc}/iu,
    searchingTool: "replace",
    addresses: { web_fetch: ["url", "prompt"] },
    incidentalArgs: { run_shell_command: ["description"] },
    mcpTools: "mcp_*",
  },
  copilot: {
    program: "copilot",
    dir: ".copilot",
    moved: ["COPILOT_HOME", ""],
    systemDirs: ["/etc/github-copilot"],
    userFile: "hooks/heddle.json",
    projectFile: ".github/hooks/heddle.json",
    hasOwnFile: true,
    format: "flat",
    entryKeys: ["bash", "timeoutSec"],
    otherFiles: ["hooks", "settings.json", "config.json"],
    otherProjectFiles: [".github/hooks", ".github/copilot/settings.json", ".github/copilot/settings.local.json"],
    notesDirs: ["session-state"],
    readsComments: false,
    offSwitch: [["disableAllHooks"], true],
    timeoutUnitsPerSec: 1,
    afterInstall: "Start Copilot CLI again to load it.",
    beforeEvent: "PreToolUse",
    afterEvents: ["PostToolUse", "PostToolUseFailure"],
    noOpinion: "",
    refusal: (reason) => ({ permissionDecision: "deny", permissionDecisionReason: reason }),
    ...CLAUDE_TOOLS,
    incidentalArgs: { Bash: ["description", "initial_wait"], Agent: ["description"] },
  },
  opencode: {
    program: "opencode",
    dir: ".config/opencode",
    moved: ["XDG_CONFIG_HOME", "/opencode"],
    systemDirs: ["/etc/opencode", "/Library/Application Support/opencode"],
    userFile: "plugins/heddle.js",
    projectFile: ".opencode/plugins/heddle.js",
    hasOwnFile: true,
    format: "plugin",
    otherFiles: ["plugins", "plugin", "opencode.json", "opencode.jsonc"],
    otherProjectFiles: [".opencode/plugins", ".opencode/plugin", ".opencode/opencode.json", ".opencode/opencode.jsonc"],
    notesDirs: [],
    readsComments: true,
    timeoutUnitsPerSec: 1000,
    afterInstall: "Start OpenCode again to load it.",
    beforeEvent: "PreToolUse",
    afterEvents: ["PostToolUse", "PostToolUseFailure"],
    noOpinion: "",
    ...CLAUDE_TOOLS,
    incidentalArgs: { Bash: ["description", "timeout"], Agent: ["description"] },
  },
  cursor: {
    program: "cursor-agent",
    dir: ".cursor",
    systemDirs: ["/etc/cursor", "/Library/Application Support/Cursor/hooks.json"],
    userFile: "hooks.json",
    projectFile: ".cursor/hooks.json",
    format: "flat",
    otherFiles: [],
    notesDirs: ["plans", "projects"],
    readsComments: false,
    failClosed: { failClosed: true },
    timeoutUnitsPerSec: 1,
    afterInstall:
      "Start Cursor again to load it. This hook follows Cursor's documentation, and has not been run in it.",
    beforeEvent: "preToolUse",
    afterEvents: ["postToolUse", "postToolUseFailure"],
    // Silence counts as a failure, and `allow` leaves Cursor's own prompts in place.
    noOpinion: '{"permission":"allow"}\n',
    refusal: (reason) => ({ permission: "deny", user_message: reason, agent_message: reason }),
    ...CLAUDE_TOOLS,
    incidentalArgs: { Bash: ["description", "timeout"] },
  },
};

/**
 * The directory of the user's own settings.
 * @throws {Failure} when there is no home directory.
 */
export function userDir({ dir, moved }: Host, env: Env): string {
  const value = moved && env(moved[0]);
  return absolute(expandHome(moved && value ? value + moved[1] : `~/${dir}`, env));
}
