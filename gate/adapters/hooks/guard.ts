// The built-in guard denies calls that touch the gate's own state, keys, settings or commands. It stops direct
// attempts, but not an agent that disguises what it does.
import { namesOf } from "../../../host/gate_variables.ts";
import { isObject, type Json, type JsonObject } from "../../../seal/json.ts";
import type { Access } from "../../effects/accesses.ts";
import type { Surroundings } from "../../effects/project.ts";
import { MAX_LINE_CHARS } from "../../effects/shell/check_size.ts";
import { anchor, type Reading, type Run } from "../../effects/shell/reading.ts";
import { quoted, toolUse } from "../../effects/tool_use.ts";
import { MAX_PATH_CHARS } from "../../effects/within.ts";
import { isFlag, isOneOf, UNKNOWN } from "../../effects/words.ts";
import type { Guarded } from "../../model/guarded.ts";
import { type CommandScope, guardCommand, guardWords } from "./guard_commands.ts";
import { pathExists, type Place, placeFinder } from "./place_finder.ts";

/** The most distinct paths that one call may name. Each needs a synchronous disk lookup, which blocks timers. */
const MAX_NAMES = 50_000;
/** The limit on the total length of those paths, since a deep path costs more to check than a short one. */
const MAX_NAME_CHARS = 8 << 20;

const SHELL_KEY = /^(command|cmd|chars)$/;
/** Text that is written or shown, and not opened. A document may well mention the gate's files. */
const PROSE_KEY = /^(contents?|(old|new)_?(string|text|source)|prompt|description|instruction|message|body|plan)$/i;
/** Variables that make whoever reads them an operator. The agent's shell has them if its hook does. */
const SECRET_VARIABLES = ["HEDDLE_STORE", ...namesOf("TOKEN")];
const READ_ROLES = "use|read|copy|commit|send";
/** Files whose text is there to be run, so that writing a command into one counts as running it. */
const SCRIPTS = "*.sh|*.bash|*.zsh|*/.*rc|*/.*profile|*/.zshenv|*/hooks/*|*/.husky/*|*/Makefile|*/cron*/*|*/bin/*";

/** What the guard protects, and where the call would run. */
export interface GuardScope extends CommandScope {
  readonly places: readonly Place[];
  readonly around: Surroundings;
}

/** A call, with the analyser's result if its tool is a shell or a file tool. */
export interface GuardedCall {
  readonly tool: string;
  readonly args: JsonObject;
  readonly reading: Reading | undefined;
}

/** Returns the kind of protected thing that a call would open, change or run, or undefined if the call may proceed. */
export async function guard(call: GuardedCall, scope: GuardScope): Promise<Guarded | undefined> {
  const { around, places } = scope;
  const readings = await readingsOf(call, around);
  if (readings === undefined || readings.some(({ problem }) => problem === "size")) return "size";
  /** Whether each path may be changed, or is only looked at. */
  const paths = new Map<string, boolean>();
  let chars = 0;
  for (const reading of readings) {
    if (showsSecretVariable(reading, around)) return "keys";
    const isUnsure = reading.runs.some(actsOnUnknown);
    for (const run of reading.runs) {
      // An unknown target or script may come from any command whose output feeds another, so check their words too.
      const unsure = isUnsure && run.feeds !== undefined ? [run.program, ...run.args, run.input ?? ""] : [];
      const words = [...run.opaque, ...unsure].flatMap(piecesOf);
      const found = guardCommand(run.program, run.args, scope.agentId) ?? guardWords(words, scope);
      if (found !== undefined) return found;
      const names = new Set([...run.opaque, ...run.opaque.flatMap((word) => word.split(/[=:,]/)), ...words]);
      for (const { path, changes } of pathsOf(run, [...names], around)) {
        if (!paths.has(path)) chars += path.length;
        paths.set(path, changes || paths.get(path) === true);
        if (paths.size > MAX_NAMES || chars > MAX_NAME_CHARS) return "size";
      }
    }
  }
  // Settings may be read but not changed, because agents routinely list and search a project's `.claude`.
  let [findAny, findUnreadable]: (ReturnType<typeof placeFinder> | undefined)[] = [];
  for (const [path, changes] of paths) {
    const named = (findAny ??= placeFinder(places))(path);
    const found = named === "settings" && !changes ? (findUnreadable ??= placeFinder(unreadable(places)))(path) : named;
    if (found !== undefined) return found;
  }
  return undefined;
}

/**
 * Returns everything to check: the analysis of the call itself, of its other arguments, and of the scripts that it
 * writes. Returns undefined if they are too large.
 */
async function readingsOf({ tool, args, reading }: GuardedCall, around: Surroundings): Promise<Reading[] | undefined> {
  const use = toolUse(tool, args);
  const texts = { lines: new Set<string>(), names: new Set<string>() };
  // For a known tool, `command` has already been analysed or is a patch, and a search's pattern is not a file.
  const { command: _command, pattern, ...others } = args;
  collect(use === undefined ? args : /grep/i.test(tool) ? others : { ...others, pattern }, "", texts);
  for (const [path, text] of reading?.files ?? []) if (isOneOf(path, SCRIPTS)) texts.lines.add(text);
  if (texts.lines.values().reduce((sum, line) => sum + line.length, 0) > MAX_LINE_CHARS) return undefined;

  const role = use === undefined || use.writes.length > 0 ? "name" : "use";
  const accesses = Array.from(texts.names, (path): Access => ({ role, path }));
  const dirs = reading?.runs[0]?.dirs ?? [around.cwd];
  const runs = [{ program: "", args: [], dirs, accesses, opaque: [] }];
  const readings: Reading[] = [...reading === undefined ? [] : [reading], {
    runs,
    variables: new Set(),
    files: new Map(),
  }];
  if (texts.lines.size === 0) return readings;
  const { readLine } = await import("../../effects/analyse_line.ts");
  // Join them into one line, so that they share one work limit. Each runs in its own subshell.
  const line = Array.from(texts.lines, (text) => `sh -c ${quoted(text)}`).join("\n");
  return [...readings, await readLine(line, around.cwd, around)];
}

/** Sorts every string of the arguments into shell lines and what may be a file's name, since any tool may take one. */
function collect(value: Json | undefined, key: string, texts: { lines: Set<string>; names: Set<string> }): void {
  if (isObject(value)) Object.entries(value).forEach(([name, member]) => collect(member, name, texts));
  else if (Array.isArray(value)) {
    if (SHELL_KEY.test(key)) texts.lines.add(value.map((word) => quoted(String(word))).join(" "));
    value.forEach((item) => collect(item, key, texts));
  } else if (typeof value !== "string" || PROSE_KEY.test(key)) return;
  else if (SHELL_KEY.test(key)) texts.lines.add(value);
  else texts.names.add(value.trim());
}

function actsOnUnknown({ runs, accesses, opaque }: Run): boolean {
  return runs !== undefined || opaque.some((word) => word.includes(UNKNOWN)) ||
    accesses.some(({ role, path }) => !isOneOf(role, READ_ROLES) && path.includes(UNKNOWN));
}

/**
 * Splits a word into the names that it may contain. An unknown program may take a word as a command, a list or
 * `name=path`, so each part of it counts.
 */
function piecesOf(word: string): string[] {
  return word.replace(/\\\n|\\(?![.\w])|["']/g, "").replace(/\$\{(\w+)\}/g, "$$$1").match(/[^\s;|&()<>=,:`[\]{}]+/g) ??
    [];
}

function showsSecretVariable({ runs, variables }: Reading, { env }: Surroundings): boolean {
  const secrets = SECRET_VARIABLES.filter((name) => env(name));
  if (secrets.length === 0) return false;
  return secrets.some((name) => variables.has(name)) || runs.some(({ program, args, input = "", accesses, opaque }) => {
    if (isOneOf(program, "env|printenv|export|declare|typeset") && args.every(isFlag)) return true;
    if (program === "set" && args.length === 0) return true;
    const paths = [...accesses.map(({ path }) => path), ...opaque];
    const texts = isOneOf(program, "echo|printf|cat|tee|git|gh|grep|rg|sed") ? paths : [...paths, ...args, input];
    return texts.some((text) => /\/environ\b/.test(text) || secrets.some((name) => text.includes(name)));
  });
}

/**
 * Yields every absolute path that a command may touch. A `cd` may not have run, so relative paths are also resolved
 * against the call's own directory.
 */
function* pathsOf(run: Run, words: string[], around: Surroundings): Generator<{ path: string; changes: boolean }> {
  const dirs = new Set([...run.dirs, around.cwd]);
  const named = [
    ...run.accesses.map(({ role, path }) => ({ word: path, changes: !isOneOf(role, READ_ROLES) })),
    ...words.map((word) => ({ word, changes: true })),
  ];
  for (const dir of dirs) {
    // An unknown program may change whatever is in the directory that the line has changed to.
    if (words.length > 0 && dir !== around.cwd) yield { path: expandPath(".", dir, around), changes: true };
    for (const { word, changes } of named) {
      // Skip a word that is too long for a path, unless it has no line break and a tool could shorten it by removing
      // `.`, `..` or repeated slashes.
      if (word.length > MAX_PATH_CHARS && (word.includes("\n") || !/\/[./]/.test(word))) continue;
      yield { path: expandPath(word, dir, around), changes };
    }
  }
}

/** Returns the absolute path that a word names, assuming that its program expands `~` and variables itself. */
function expandPath(word: string, dir: string, { env, home }: Surroundings): string {
  const path = word.replace(/^file:\/\//, "").replace(/^~(?=\/|$)/, () => home)
    .replace(/\$\{?(\w+)\}?/g, (whole, name) => name === "PWD" ? dir : env(name) ?? whole);
  return anchor(path, dir).replace(/^\uE000/, "/_");
}

/**
 * Returns the places that must not even be read: everything but settings. That includes a host's directory if it
 * contains a secret, because searching the directory would show the secret.
 */
function unreadable(places: readonly Place[]): Place[] {
  const secrets = places.filter(({ contains }) => contains !== "settings");
  const secretDirs = places.filter(({ alone, path }) => alone && path.startsWith("/")).flatMap((dir) =>
    secrets.filter(({ path }) => path.startsWith(`${dir.path}/`) && pathExists(path)).map(({ contains }) => ({
      ...dir,
      contains,
    }))
  );
  return [...secrets, ...secretDirs];
}
