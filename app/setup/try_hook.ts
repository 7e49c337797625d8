import { installedCommand } from "../../gate/adapters/hooks/edit_settings.ts";
import { type HostName, HOSTS } from "../../gate/adapters/hooks/hosts.ts";
import { readSettings } from "../../gate/adapters/hooks/settings_file.ts";
import { expandHome } from "../../host/paths.ts";

/** Sample commands, sent in events and never run. The guard denies the second under any policy, and opens no review. */
export const SAMPLES = { allowed: "ls", stopped: "heddle gate unhalt" };

const CONVERSATION = "setup-check";
/** The hosts whose own name for the shell tool is translated. */
const SHELL_TOOLS: Partial<Record<HostName, string>> = { opencode: "bash", cursor: "Shell" };

/**
 * Sends two sample events to the hook command in a host's settings, as the host would. Returns what went wrong, if
 * anything did.
 * @throws {Failure} `bad_request` when the host would skip the hook.
 */
export async function tryHook(name: HostName): Promise<string | undefined> {
  const { beforeEvent, afterEvents: [afterEvent], shellTools, noOpinion } = HOSTS[name];
  const hook = installedCommand(readSettings(name, { project: false }));
  if (hook === undefined) return "it is not in the settings";
  const cwd = expandHome("~/");
  const send = async (command: string, event = beforeEvent) => {
    const child = new Deno.Command("/bin/sh", {
      args: ["-c", hook],
      cwd,
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
    })
      .spawn();
    const input = JSON.stringify({
      hook_event_name: event,
      session_id: CONVERSATION,
      tool_use_id: `${name} ${command}`,
      tool_name: SHELL_TOOLS[name] ?? shellTools[0],
      tool_input: { command },
      cwd,
    });
    // A hook that fails at once does not read its input, and its exit code says so.
    await new Blob([input]).stream().pipeTo(child.stdin).catch(() => {});
    const { code, stdout, stderr } = await child.output();
    const decoder = new TextDecoder();
    return { code, stdout: decoder.decode(stdout), why: decoder.decode(stderr).split("\n")[0] ?? "" };
  };
  const allowed = await send(SAMPLES.allowed);
  if (allowed.code !== 0 || allowed.stdout !== noOpinion) {
    return `it did not allow \`${SAMPLES.allowed}\`: ${allowed.why}`;
  }
  await send(SAMPLES.allowed, afterEvent);
  const stopped = await send(SAMPLES.stopped);
  if (stopped.code === 2 && stopped.why.startsWith("Heddle denied")) return undefined;
  return `it did not deny \`${SAMPLES.stopped}\`: ${stopped.why}`;
}
