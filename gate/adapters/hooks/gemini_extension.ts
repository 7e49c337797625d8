// In a folder that is not trusted, Gemini CLI loads no hook from any settings file, but it does load an extension's.
// So the hook stands in both. Where both load, Gemini CLI runs two equal commands once.
import { Failure } from "../../../host/failure.ts";
import { processEnv } from "../../../host/paths.ts";
import { isObject } from "../../../seal/json.ts";
import { parseJsonc } from "../../../seal/jsonc.ts";
import { sha256Hex } from "../../../seal/sha256.ts";
import { type HookEntry, installedCommand, withHook } from "./edit_settings.ts";
import { HOSTS, userDir } from "./hosts.ts";
import { type FileChange, readFile } from "./settings_file.ts";

/**
 * The changes that put `entry` in the extension, or that take the extension away when there is none. A project's
 * extension is switched on only in that project.
 * @throws {Failure} `bad_request` when a file cannot be read.
 */
export function extensionChanges(isProject: boolean, entry?: HookEntry): FileChange[] {
  const { dir, name } = extensionOf(isProject);
  const hooks = readFile("gemini", `${dir}/${name}/hooks/hooks.json`);
  const manifest = readFile("gemini", `${dir}/${name}/gemini-extension.json`);
  const changes: FileChange[] = [{ file: hooks, text: entry ? withHook({ ...hooks, text: "" }, entry) : "" }, {
    file: manifest,
    text: entry ? jsonText({ name, version: "1.0.0", description: "Puts tool calls before Heddle" }) : "",
    note: `added the extension ${dir}/${name}: in a folder that is not trusted, no other hook is loaded`,
  }];
  if (name === "heddle") return changes;
  const file = readFile("gemini", `${dir}/extension-enablement.json`);
  const all = file.text.trim() === "" ? {} : parseJsonc(file.text, file.path).value;
  if (!isObject(all)) throw new Failure("bad_request", `'${file.path}' must hold an object`);
  if (entry === undefined && all[name] === undefined) return changes;
  const text = jsonText({ ...all, [name]: entry && { overrides: ["!/*", `${Deno.cwd().replace(/\/$/, "")}/*`] } });
  const scope = { file, text: text === "{}" ? "" : text };
  // The extension must never be there without its scope.
  return entry ? [scope, ...changes] : [...changes, scope];
}

/**
 * Checks that the extension holds the same command as the settings.
 * @throws {Failure} `bad_request` when it does not.
 */
export function requireExtension(isProject: boolean, command: string): void {
  const { dir, name } = extensionOf(isProject);
  const hasManifest = readFile("gemini", `${dir}/${name}/gemini-extension.json`).text !== "";
  if (hasManifest && installedCommand(readFile("gemini", `${dir}/${name}/hooks/hooks.json`)) === command) return;
  throw new Failure("bad_request", `'${dir}/${name}' lacks the hook, so a folder that is not trusted has none`);
}

function extensionOf(isProject: boolean): { dir: string; name: string } {
  const home = userDir(HOSTS.gemini, processEnv);
  // In the home directory, the project's settings are the user's.
  const isOwn = isProject && home !== `${Deno.cwd()}/${HOSTS.gemini.dir}`;
  return { dir: `${home}/extensions`, name: isOwn ? `heddle-${sha256Hex(Deno.cwd()).slice(0, 8)}` : "heddle" };
}

function jsonText(value: object): string {
  return JSON.stringify(value, null, 2);
}
