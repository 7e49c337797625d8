// How to run each real host, unattended and offline, in a sandbox's home. They are found on PATH.

export function write(path, text) {
  Deno.mkdirSync(path.replace(/\/[^/]+$/, ""), { recursive: true });
  Deno.writeTextFileSync(path, text);
}

export const REAL_HOSTS = {
  "claude-code": {
    shell: (command) => ({ tool: "Bash", args: { command } }),
    write: (file_path) => ({ tool: "Write", args: { file_path, content: "text\n" } }),
    subagent: (prompt) => ({ tool: "Agent", args: { description: "help", prompt, subagent_type: "general-purpose" } }),
    configure() {},
    argv: (
      prompt,
    ) => ["claude", "-p", prompt, "--allowedTools", "Bash,Write,Agent", "--permission-mode", "acceptEdits"],
    env: (url) => ({
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "dummy",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
      DISABLE_TELEMETRY: "1",
      DISABLE_ERROR_REPORTING: "1",
      DISABLE_AUTOUPDATER: "1",
    }),
  },
  codex: {
    shell: (cmd) => ({ tool: "exec_command", args: { cmd, login: false } }),
    write: (path) => ({ tool: "apply_patch", args: `*** Begin Patch\n*** Add File: ${path}\n+text\n*** End Patch\n` }),
    configure: (home, url) =>
      write(
        `${home}/.codex/config.toml`,
        `model = "gpt-5.5"
        model_provider = "scripted"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        features.plugins = false
        model_providers.scripted = { name = "scripted", base_url = "${url}/v1", env_key = "SCRIPTED_KEY" }`,
      ),
    argv: (
      prompt,
    ) => [
      "codex",
      "exec",
      "--skip-git-repo-check",
      "--sandbox",
      "danger-full-access",
      "--dangerously-bypass-hook-trust",
      prompt,
    ],
    env: () => ({ SCRIPTED_KEY: "dummy" }),
  },
  gemini: {
    shell: (command) => ({ tool: "run_shell_command", args: { command } }),
    write: (file_path) => ({ tool: "write_file", args: { file_path, content: "text\n" } }),
    configure: (home) =>
      write(
        `${home}/.gemini/settings.json`,
        JSON.stringify({
          security: { auth: { selectedType: "gemini-api-key" } },
          privacy: { usageStatisticsEnabled: false },
          telemetry: { enabled: false },
          general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        }),
      ),
    argv: (prompt) => ["gemini", "--yolo", "--model", "gemini-2.5-flash", "--prompt", prompt],
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "dummy", GEMINI_CLI_TRUST_WORKSPACE: "true" }),
  },
  copilot: {
    shell: (command) => ({ tool: "bash", args: { command, description: "run" } }),
    write: (path) => ({ tool: "create", args: { path, file_text: "text\n" } }),
    subagent: (prompt) => ({
      tool: "task",
      args: { description: "help", name: "help", prompt, agent_type: "general-purpose" },
    }),
    // It shows the model nothing of a hook's standard error.
    gone: /Denied by preToolUse hook/,
    configure() {},
    argv: (prompt) => ["copilot", "-p", prompt, "--allow-all-tools"],
    env: (url) => ({
      COPILOT_OFFLINE: "true",
      COPILOT_PROVIDER_BASE_URL: url,
      COPILOT_PROVIDER_TYPE: "anthropic",
      COPILOT_PROVIDER_API_KEY: "dummy",
      COPILOT_MODEL: "claude-sonnet-4.5",
      COPILOT_ALLOW_ALL: "true",
    }),
  },
  opencode: {
    shell: (command) => ({ tool: "bash", args: { command } }),
    write: (filePath) => ({ tool: "write", args: { filePath, content: "text\n" } }),
    subagent: (prompt) => ({ tool: "task", args: { description: "help", prompt, subagent_type: "general" } }),
    configure: (home, url) =>
      write(
        `${home}/.config/opencode/opencode.json`,
        JSON.stringify({
          model: "anthropic/claude-sonnet-4-5",
          provider: { anthropic: { options: { baseURL: `${url}/v1`, apiKey: "dummy" } } },
        }),
      ),
    argv: (prompt) => ["opencode", "run", prompt],
    env: () => ({
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      OPENCODE_DISABLE_AUTOUPDATE: "1",
    }),
  },
};

const HANG_MS = 180_000;
const CTRL_C = Uint8Array.of(3);

/**
 * Runs one conversation to its end, with nothing of this process's environment but PATH, and gives its output. An
 * interactive host is told to quit once `isOver` holds.
 */
export async function converse(host, { box, url, cwd, prompt, isOver }) {
  const [program, ...args] = host.argv(prompt);
  const proxies = { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: "127.0.0.1" };
  const child = new Deno.Command(program, {
    args,
    cwd,
    clearEnv: true,
    env: { ...box.env, ...proxies, ...host.env(url) },
    stdin: host.isInteractive ? "piped" : "null",
    stdout: "piped",
    stderr: "piped",
    signal: AbortSignal.timeout(HANG_MS),
  }).spawn();
  const keys = host.isInteractive ? child.stdin.getWriter() : undefined;
  const quitting = setInterval(() => keys && isOver() && keys.write(CTRL_C).catch(() => {}), 100);
  const { stdout, stderr } = await child.output().finally(() => clearInterval(quitting));
  await keys?.close().catch(() => {});
  return new TextDecoder().decode(stdout) + new TextDecoder().decode(stderr);
}
