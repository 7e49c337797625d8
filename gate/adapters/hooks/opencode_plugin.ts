// OpenCode has plugins in place of hooks. It skips one that fails to load, so ours imports nothing of Heddle's: it
// starts the hook's command with an event like Claude Code's, and throws unless that exits 0.

/** The text of the plugin that runs `command`. */
export function pluginText(command: string, timeoutMs: number): string {
  return `// Written by \`heddle gate hook install\`. Remove it with \`heddle gate hook uninstall --host opencode\`.
import { spawn } from "node:child_process";

const COMMAND = ${JSON.stringify(command)};

function runHook(event, signal) {
  return new Promise((resolve, reject) => {
    const child = spawn("/bin/sh", ["-c", COMMAND], { stdio: ["pipe", "ignore", "pipe"], timeout: ${timeoutMs}, signal });
    let reason = "";
    child.stderr.setEncoding("utf8").on("data", (text) => reason += text);
    child.stdin.on("error", () => {}).end(JSON.stringify(event));
    child.on("error", reject);
    child.on("close", (code) => code === 0 ? resolve() : reject(new Error(reason.trim() || "Heddle gave no answer.")));
  });
}

export const Heddle = async ({ client, directory }) => {
  const calls = new Map();

  async function conversationOf(id) {
    const { data } = await client.session.get({ path: { id } });
    return data.parentID ? await conversationOf(data.parentID) : id;
  }

  async function finish({ sessionID, callID }, fields) {
    const call = calls.get(sessionID + callID);
    calls.delete(sessionID + callID);
    // A call that is given up while it is held must not use a late approval.
    if (call?.isAdmitted) await runHook({ ...call.event, ...fields }).catch(() => {});
    else call?.asking.abort();
  }

  return {
    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const session_id = await conversationOf(sessionID);
      const agent_id = session_id === sessionID ? undefined : sessionID;
      const event = { session_id, agent_id, cwd: directory, tool_name: tool, tool_input: args, tool_use_id: callID };
      const call = { event, asking: new AbortController() };
      calls.set(sessionID + callID, call);
      await runHook({ ...event, hook_event_name: "PreToolUse" }, call.asking.signal);
      call.isAdmitted = true;
    },
    async "tool.execute.after"(call, result) {
      const isError = Boolean(result?.isError || result?.metadata?.exit);
      await finish(call, { hook_event_name: "PostToolUse", tool_response: { isError } });
    },
    async event({ event }) {
      const part = event.properties?.part;
      if (part?.state?.status === "error") await finish(part, { hook_event_name: "PostToolUseFailure", error: true });
    },
  };
};
`;
}

/** Extracts the hook's command from the text of Heddle's plugin. */
export function pluginCommand(text: string): string | undefined {
  const literal = /^const COMMAND = (".*");\r?$/m.exec(text)?.[1];
  return literal && JSON.parse(literal);
}
