// A sandbox with a policy for the agent `a`, and events in the shape that each real host sends.
import assert from "node:assert/strict";
import { policyBox } from "../policy/policy_box.ts";

export const SHAPES = {
  "claude-code": { before: "PreToolUse", shell: "Bash", noOpinion: "", file: ".claude/settings.json" },
  codex: { before: "PreToolUse", shell: "Bash", noOpinion: "", file: ".codex/hooks.json" },
  gemini: { before: "BeforeTool", shell: "run_shell_command", noOpinion: "{}\n", file: ".gemini/settings.json" },
};

/** An event that runs `command` in a host's shell tool, with any fields replaced. */
export function shellEvent(host, cwd, command, fields = {}) {
  const { before, shell } = SHAPES[host];
  const id = host === "gemini" ? {} : { tool_use_id: `use ${command}` };
  return {
    session_id: "s1",
    cwd,
    hook_event_name: before,
    tool_name: shell,
    tool_input: { command },
    ...id,
    ...fields,
  };
}

/** Asserts the one refusal that every host heeds. */
export function assertBlocked({ code, stdout, stderr }, reason) {
  assert.deepEqual({ code, stdout }, { code: 2, stdout: "" }, stderr);
  assert.match(stderr, reason);
}

export async function hookBox(agent = { tools: ["*"] }) {
  const box = await policyBox(agent === null ? undefined : { a: agent });

  /** Runs the hook. Options: `host`, `flags`, and those of the sandbox's `run`. */
  function hook(command, fields = {}, { host = "claude-code", flags = "--wait 0", ...options } = {}) {
    const input = JSON.stringify(shellEvent(host, box.dir, command, fields));
    return box.run(`gate hook --host ${host} --agent a ${flags}`, { input, ...options });
  }

  return {
    ...box,
    hook,
    async allowed(...call) {
      const { code, stderr } = await hook(...call);
      assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
    },
    records: (kind) => box.evidence().filter((record) => record.kind === kind).map(({ payload }) => payload),
  };
}
