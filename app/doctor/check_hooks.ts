import { installedCommand } from "../../gate/adapters/hooks/edit_settings.ts";
import { requireExtension } from "../../gate/adapters/hooks/gemini_extension.ts";
import { HOST_NAMES, type HostName } from "../../gate/adapters/hooks/hosts.ts";
import { readSettings } from "../../gate/adapters/hooks/settings_file.ts";
import { wordsIn } from "../../gate/policy/commands.ts";
import { messageOf, unlessMissing } from "../../host/failure.ts";
import { failure, passed, type Patient, type Sign } from "./check.ts";

/** Looks at our hooks in the user's settings and this project's, since a host says nothing when it passes over one. */
export function* checkHooks({ env }: Patient): Generator<Sign> {
  const places = env("HOME") === undefined ? [true] : [false, true];
  const signs = HOST_NAMES.flatMap((host) => places.flatMap((project) => signOf(host, project) ?? []));
  // In a home directory, the project's file can be the user's.
  yield* new Map(signs.map((sign) => [sign.text, sign])).values();
  if (signs.length === 0) yield passed("none in the user's settings or this project's");
}

function signOf(host: HostName, project: boolean): Sign | undefined {
  const install = `heddle gate hook install --host ${host} --agent AGENT${project ? " --project" : ""}`;
  let settings;
  try {
    settings = readSettings(host, { project });
  } catch {
    // A service's user is often run from a directory that it cannot read, and has no host of its own.
    return undefined;
  }
  try {
    const command = installedCommand(settings);
    if (command === undefined) return undefined;
    if (host === "gemini") requireExtension(project, command);
    // The command begins with `env` and its assignments.
    const program = wordsIn(command).slice(1).find((word) => !/^\w+=/.test(word)) ?? "";
    if (unlessMissing(() => Deno.statSync(program))) return passed(`${host}'s is in ${settings.path}`);
    return failure(`the hook in ${settings.path} runs ${program}, which is gone, so every call is blocked`, install);
  } catch (error) {
    return failure(`${host} runs tools ungated: ${messageOf(error)}`, `mend that, then: ${install}`);
  }
}
