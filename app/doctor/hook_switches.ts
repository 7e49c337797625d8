// Finds settings, outside the file that a hook is installed in, that make a host skip the hook.
import { parse } from "smol-toml";
import { type HostName, HOSTS, userDir } from "../../gate/adapters/hooks/hosts.ts";
import { readFile } from "../../gate/adapters/hooks/settings_file.ts";
import { absolute, type Env } from "../../host/paths.ts";
import { isObject, type Json } from "../../seal/json.ts";
import { parseJsonc } from "../../seal/jsonc.ts";

/**
 * Each host's settings files, from lowest to highest precedence. `~` is the host's own directory in the user's home.
 */
const LAYERS: Partial<Record<HostName, string[]>> = {
  "claude-code": ["~/settings.json", ".claude/settings.json", ".claude/settings.local.json"],
  codex: ["~/config.toml", ".codex/config.toml"],
  gemini: ["~/settings.json", ".gemini/settings.json"],
  copilot: ["~/config.json", "~/settings.json", ".github/copilot/settings.json", ".github/copilot/settings.local.json"],
};

/** Returns which setting disables a host's hook in the current directory, if one does. */
export function switchedOff(host: HostName, command: string, env: Env): string | undefined {
  const inHome = (name: string): string => `${userDir(HOSTS[host], env)}${name.slice(1)}`;
  const read = (name: string): { path: string; value: unknown }[] => {
    if (name.startsWith("~") && env("HOME") === undefined) return [];
    const { path, text } = readFile(host, name.startsWith("~") ? inHome(name) : absolute(name));
    if (text.trim() === "") return [];
    return [{
      path,
      value: path.endsWith(".toml") ? parse(text, { integersAsBigInt: true }) : parseJsonc(text, path).value,
    }];
  };
  const layers = (LAYERS[host] ?? []).flatMap(read);
  const [keys, off] = HOSTS[host].offSwitch ?? [["features", "hooks"], false];
  const strongest = layers.findLast(({ value }) => valueAt(value, keys) !== undefined);
  if (valueAt(strongest?.value, keys) === off) {
    return `'${keys.join(".")}' in ${strongest?.path} switches every hook off`;
  }
  const { shellSwitch } = HOSTS[host];
  if (shellSwitch !== undefined) {
    const last = layers.findLast(({ value }) => valueAt(value, [shellSwitch]) !== undefined);
    if (valueAt(last?.value, [shellSwitch]) === false) {
      return `'${shellSwitch}' is false in ${last?.path}, so a skill can run commands with no hook`;
    }
  }
  if (host !== "gemini") return undefined;

  const listing = layers.find(({ value }) =>
    [valueAt(value, ["hooksConfig", "disabled"])].flat().some((name) => String(name).startsWith(command))
  );
  if (listing !== undefined) return `'hooksConfig.disabled' in ${listing.path} lists the hook`;
  const [scope] = read("~/extensions/extension-enablement.json");
  // The last rule that covers a directory decides. One that ends in `*` covers all below it.
  const rule = [valueAt(scope?.value, ["heddle", "overrides"]) ?? []].flat().map(String).findLast((each) => {
    const [path, here] = [each.replace(/^!/, ""), `${Deno.cwd().replace(/\/$/, "")}/`];
    return path.endsWith("*") ? here.startsWith(path.slice(0, -1)) : here === path;
  });
  return rule?.startsWith("!")
    ? `${scope?.path} disables the extension, which a folder that is not trusted needs`
    : undefined;
}

function valueAt(value: unknown, keys: readonly string[]): Json | undefined {
  // It was parsed from JSON or TOML.
  return keys.reduce((found, key) => isObject(found) ? found[key] : undefined, value as Json | undefined);
}
