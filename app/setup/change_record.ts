// Records each file as it was before `setup` or `wrap` changed it, so that undoing restores the same bytes.
import * as v from "valibot";
import { HOST_NAMES } from "../../gate/adapters/hooks/hosts.ts";
import { type FileText, readText, wouldChange, writeSettings } from "../../gate/adapters/hooks/settings_file.ts";
import { wrappedListPath, wrappedListText } from "../../gate/adapters/hooks/wrapped_files.ts";
import { Failure, unlessMissing } from "../../host/failure.ts";
import { defaultDir, parentOf } from "../../host/paths.ts";
import { makePrivateDir, writePrivate } from "../../host/private_files.ts";
import { parseJsonc } from "../../seal/jsonc.ts";
import { sha256Hex } from "../../seal/sha256.ts";

const CHANGED = v.object({
  path: v.string(),
  /** The host whose hook the file belongs to, or `mcp` or `policy`. */
  kind: v.picklist([...HOST_NAMES, "mcp", "policy"]),
  /** Its text before the first change, or `null` if there was no file. Absent if it was edited between two changes. */
  before: v.nullish(v.string()),
  /** The digest of its text after the last change. */
  after: v.string(),
  /** The directories that were made for it, deepest first. */
  madeDirs: v.array(v.string()),
});

/** One file that was changed. */
export type Changed = v.InferOutput<typeof CHANGED>;

/**
 * Returns the files that were changed, oldest first.
 * @throws {Failure} `bad_request` when the record is damaged.
 */
export function changedFiles(): Changed[] {
  const path = recordPath();
  const found = v.safeParse(v.array(CHANGED), parseJsonc(exactText(path) ?? "[]", path).value);
  if (found.success) return found.output;
  throw new Failure(
    "bad_request",
    `'${path}' is damaged; delete it, and use \`hook uninstall\` and \`unwrap\` to undo`,
  );
}

/**
 * Writes a file, having first recorded how to undo that.
 * @throws {Failure} `bad_request` when it is no longer as it was read, or cannot be written.
 */
export function changeFile(kind: Changed["kind"], file: FileText, text: string): void {
  if (!wouldChange(file, text)) return;
  const { path } = file;
  if (readText(path).text !== file.text) throw new Failure("bad_request", `'${path}' changed meanwhile; try again`);
  const all = changedFiles();
  const earlier = all.find((changed) => changed.path === path);
  const madeDirs = earlier?.madeDirs ?? [];
  for (let dir = parentOf(path); !unlessMissing(() => Deno.lstatSync(dir)); dir = parentOf(dir)) madeDirs.push(dir);
  const present = exactText(path);
  const before = earlier === undefined || present === null ? present : originalOf(earlier);
  save([...all.filter((changed) => changed !== earlier), { path, kind, before, after: sha256Hex(text), madeDirs }]);
  writeSettings(file, text);
}

/**
 * Returns a file's original text, or `null` if there was no file. Returns `undefined` if someone has edited it since,
 * because their changes must be kept.
 */
export function originalOf({ path, before, after }: Changed): string | null | undefined {
  return sha256Hex(exactText(path) ?? "") === after ? before : undefined;
}

/** Writes `text` to a file, or deletes the file for `null`, and removes it from the record. */
export function restoreFile(path: string, text: string | null): void {
  const present = exactText(path);
  if (text === "" && present !== null) Deno.truncateSync(path);
  else writeSettings({ path, text: present ?? "" }, text ?? "");
  const all = changedFiles();
  const undone = all.find((changed) => changed.path === path);
  if (undone === undefined) return;
  for (const dir of undone.madeDirs) {
    if (unlessMissing(() => [...Deno.readDirSync(dir)])?.length === 0) Deno.removeSync(dir);
  }
  save(all.filter((changed) => changed !== undone));
}

/** Returns a file's text including any byte order mark, or `null` if there is no file. */
export function exactText(path: string): string | null {
  const bytes = unlessMissing(() => Deno.readFileSync(path));
  return bytes === undefined ? null : new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
}

/**
 * Returns the path of the record. Settings can contain secrets, so the record is private and is in a directory that the
 * guard protects from agents.
 */
function recordPath(): string {
  return `${defaultDir("gate")}/setup.json`;
}

function save(all: readonly Changed[]): void {
  makePrivateDir(defaultDir("gate"));
  const wrapped = all.filter(({ kind }) => kind === "mcp").map(({ path }) => path);
  if (wrapped.length === 0) unlessMissing(() => Deno.removeSync(wrappedListPath()));
  else writePrivate(wrappedListPath(), wrappedListText(wrapped), { replace: true });
  if (all.length === 0) return Deno.removeSync(recordPath());
  writePrivate(recordPath(), JSON.stringify(all), { replace: true });
}
