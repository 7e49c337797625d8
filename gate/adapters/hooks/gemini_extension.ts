// In a folder that is not trusted, Gemini CLI loads no hook from any settings file, but it does load an extension's. So
// the hook is installed in both. When both load, Gemini CLI runs the identical command only once.
import { Failure } from "../../../host/failure.ts";
import { processEnv } from "../../../host/paths.ts";
import { isObject } from "../../../seal/json.ts";
import { parseJsonc } from "../../../seal/jsonc.ts";
import { sha256Hex } from "../../../seal/sha256.ts";
import { resolve } from "../../effects/within.ts";
import { type HookEntry, installedCommand, withHook } from "./edit_settings.ts";
import { HOSTS, userDir } from "./hosts.ts";
import { type FileChange, readFile, settingsPath, type Where } from "./settings_file.ts";

/**
 * Returns the changes that put `entry` in the extension, or that remove the extension if `entry` is absent. A project's
 * extension is enabled only in that project.
 * @throws {Failure} `bad_request` when a file cannot be read.
 */
export function extensionChanges(where: Where, entry?: HookEntry): FileChange[] {
  const { dir, name, isScoped } = extensionOf(where);
  const hooks = readFile("gemini", `${dir}/${name}/hooks/hooks.json`);
  const manifest = readFile("gemini", `${dir}/${name}/gemini-extension.json`);
  const changes: FileChange[] = [{ file: hooks, text: entry ? withHook({ ...hooks, text: "" }, entry) : "" }, {
    file: manifest,
    text: entry ? jsonText({ name, version: "1.0.0", description: "Puts tool calls before Heddle" }) : "",
    note: "adds an extension, since no other hook is loaded in a folder that is not trusted",
  }];
  if (!isScoped) return changes;
  const file = readFile("gemini", `${dir}/extension-enablement.json`);
  const all = file.text.trim() === "" ? {} : parseJsonc(file.text, file.path).value;
  if (!isObject(all)) throw new Failure("bad_request", `'${file.path}' must contain an object`);
  if (entry === undefined && all[name] === undefined) return changes;
  const text = jsonText({ ...all, [name]: entry && { overrides: ["!/*", `${Deno.cwd().replace(/\/$/, "")}/*`] } });
  const scope = { file, text: text === "{}" ? "" : text };
  // Write the scope first and remove it last, so that the extension is never enabled everywhere.
  return entry ? [scope, ...changes] : [...changes, scope];
}

/**
 * Checks that the extension contains the same command as the settings.
 * @throws {Failure} `bad_request` when it does not.
 */
export function requireExtension(isProject: boolean, command: string): void {
  const { dir, name } = extensionOf({ project: isProject });
  const hasManifest = readFile("gemini", `${dir}/${name}/gemini-extension.json`).text !== "";
  if (hasManifest && installedCommand(readFile("gemini", `${dir}/${name}/hooks/hooks.json`)) === command) return;
  throw new Failure("bad_request", `'${dir}/${name}' lacks the hook, so a folder that is not trusted has none`);
}

/** The directory of the extension that goes with some settings. */
export function extensionDir(where: Where): string {
  const { dir, name } = extensionOf(where);
  return `${dir}/${name}`;
}

function extensionOf(where: Where): { dir: string; name: string; isScoped: boolean } {
  const path = settingsPath("gemini", where);
  const dir = `${userDir(HOSTS.gemini, processEnv)}/extensions`;
  // In the home directory, the project's settings are the user's.
  if (path === settingsPath("gemini", { project: false })) return { dir, name: "heddle", isScoped: false };
  const isScoped = path === settingsPath("gemini", { project: true });
  return { dir, name: `heddle-${sha256Hex(isScoped ? Deno.cwd() : resolve(path)).slice(0, 8)}`, isScoped };
}

function jsonText(value: object): string {
  return JSON.stringify(value, null, 2);
}
