import { installedCommand } from "../../gate/adapters/hooks/edit_settings.ts";
import { requireExtension } from "../../gate/adapters/hooks/gemini_extension.ts";
import { HOST_NAMES, type HostName } from "../../gate/adapters/hooks/hosts.ts";
import { readSettings } from "../../gate/adapters/hooks/settings_file.ts";
import { wordsIn } from "../../gate/policy/commands.ts";
import { Failure, messageOf, unlessMissing } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import { type CheckResult, type DoctorContext, failure, passed, warning } from "./check.ts";
import { checkHookAgent } from "./hook_agent.ts";
import { switchedOff } from "./hook_switches.ts";

/** Checks Heddle's hooks in the user's and this project's settings, because a host skips a broken hook silently. */
export async function* checkHooks({ env }: DoctorContext): AsyncGenerator<CheckResult> {
  const places = env("HOME") === undefined ? [true] : [false, true];
  const results: CheckResult[] = [];
  for (const host of HOST_NAMES) {
    for (const project of places) results.push(...[await checkHook(host, project, env) ?? []].flat());
  }
  // In a home directory, the project's file can be the user's.
  yield* new Map(results.map((result) => [result.text, result])).values();
  if (results.length === 0) yield passed("none in the user's settings or this project's");
}

async function checkHook(host: HostName, project: boolean, env: Env): Promise<CheckResult | undefined> {
  const install = `heddle gate hook install --host ${host} --agent AGENT${project ? " --project" : ""}`;
  let settings;
  try {
    settings = readSettings(host, { project });
  } catch (error) {
    if (error instanceof Failure && error.cause instanceof TypeError) {
      return warning(`${host} may run tools ungated: ${error.message}`, `fix that, then: ${install}`);
    }
    // A service account often runs in a directory that it cannot read, and has no coding agent of its own.
    return undefined;
  }
  try {
    const command = installedCommand(settings);
    if (command === undefined) return undefined;
    if (host === "gemini") requireExtension(project, command);
    const off = switchedOff(host, command, env);
    if (off !== undefined) return failure(`${host} runs tools ungated: ${off}`, "remove that setting");
    // The command begins with `env` and its flags and assignments.
    const program = wordsIn(command).slice(1).find((word) => !/^(-u|\w+=)/.test(word)) ?? "";
    if (unlessMissing(() => Deno.statSync(program))) {
      const unreached = (error: unknown): CheckResult =>
        failure(
          `the hook in ${settings.path} cannot reach its gate: ${messageOf(error)}`,
          "fix that; until then every call is blocked",
        );
      const result = await checkHookAgent(wordsIn(command), settings.path, env).catch(unreached);
      return result ?? passed(`the hook for ${host} is in ${settings.path}`);
    }
    return failure(`the hook in ${settings.path} runs ${program}, which is gone, so every call is blocked`, install);
  } catch (error) {
    return failure(`${host} runs tools ungated: ${messageOf(error)}`, `fix that, then: ${install}`);
  }
}
