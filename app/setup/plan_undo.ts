import { planUninstall } from "../../gate/adapters/hooks/install_hook.ts";
import { readText } from "../../gate/adapters/hooks/settings_file.ts";
import { withoutProxies } from "../../gate/adapters/mcp/host_config.ts";
import { type Changed, exactText, originalOf } from "./change_record.ts";

/** What undoing does to one file. */
export interface Undoing {
  readonly path: string;
  /** `null` for no file. */
  readonly text: string | null;
  /** What happens to it, in a few words. */
  readonly words: string;
}

/**
 * Plans how to undo the changes to a file: restore its original bytes or, if it has been edited since, remove only what
 * Heddle added.
 * @throws {Failure} `bad_request` when an edited file cannot be read.
 */
export function planUndo(changed: Changed): Undoing {
  const { path, kind } = changed;
  const original = originalOf(changed);
  if (original !== undefined) return { path, text: original, words: original === null ? "delete" : "restore" };
  const present = exactText(path);
  if (present === null) return { path, text: null, words: "already gone" };
  const file = readText(path);
  const text = kind === "policy"
    ? file.text
    : kind === "mcp"
    ? withoutProxies(file)
    : planUninstall(kind, { project: false }).find((change) => change.file.path === path)?.text ?? file.text;
  if (text === file.text) return { path, text: present, words: "keep, as it has been edited since" };
  return { path, text: text || null, words: "remove Heddle's entries, and keep later edits" };
}
