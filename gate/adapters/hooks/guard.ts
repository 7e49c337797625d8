// The built-in guard keeps an agent from the gate itself. It stops one that reaches for the gate, not one that hides it.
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

/** Each different name costs a look at the disk, and no timer can fire meanwhile. */
const MAX_NAMES = 50_000;
/** Over all those names, since a deep path costs more than a word. */
const MAX_NAME_CHARS = 8 << 20;

const SHELL_KEY = /^(command|cmd|chars)$/;
/** Text that is written or shown, and not opened. A document may well mention the gate's files. */
const PROSE_KEY = /^(contents?|(old|new)_?(string|text|source)|prompt|description|instruction|message|body|plan)$/i;
/** Variables that make whoever reads them an operator. The agent's shell has them if its hook does. */
const SECRET_VARIABLES = ["HEDDLE_STORE", ...namesOf("TOKEN")];
const LOOKS = "use|read|copy|commit|send";
/** Files whose text is there to be run, so that writing a command into one counts as running it. */
const SCRIPTS = "*.sh|*.bash|*.zsh|*/.*rc|*/.*profile|*/.zshenv|*/hooks/*|*/.husky/*|*/Makefile|*/cron*/*|*/bin/*";

/** What the guard keeps an agent from. */
export interface GuardScope extends CommandScope {
  readonly places: readonly Place[];
  readonly around: Surroundings;
}

/** A call, with what the analyser has read of it if its tool is a shell or a file tool. */
export interface GuardedCall {
  readonly tool: string;
  readonly args: JsonObject;
  readonly reading: Reading | undefined;
}

/** What a call would open, change or run that an agent must not, if anything. */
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
      // What an unknown target or script turns out to be may come from any command that feeds another.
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
  // Settings are kept from change and not from sight, and a project's `.claude` is listed and searched all day.
  let [findAny, findUnreadable]: (ReturnType<typeof placeFinder> | undefined)[] = [];
  for (const [path, changes] of paths) {
    const named = (findAny ??= placeFinder(places))(path);
    const found = named === "settings" && !changes ? (findUnreadable ??= placeFinder(unreadable(places)))(path) : named;
    if (found !== undefined) return found;
  }
  return undefined;
}

/** The call's own reading, then those of its other arguments and of the scripts that it writes. None if too large. */
async function readingsOf({ tool, args, reading }: GuardedCall, around: Surroundings): Promise<Reading[] | undefined> {
  const use = toolUse(tool, args);
  const texts = { lines: new Set<string>(), names: new Set<string>() };
  // Of a known tool, `command` has been read already or is a patch, and a search's pattern is no file.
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
  // As one line, they share one limit on work. Each is in a subshell of its own.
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
    accesses.some(({ role, path }) => !isOneOf(role, LOOKS) && path.includes(UNKNOWN));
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

/** Every absolute path that a command may touch. A `cd` may not have run, so the call's own directory stays in play. */
function* pathsOf(run: Run, words: string[], around: Surroundings): Generator<{ path: string; changes: boolean }> {
  const dirs = new Set([...run.dirs, around.cwd]);
  const named = [
    ...run.accesses.map(({ role, path }) => ({ word: path, changes: !isOneOf(role, LOOKS) })),
    ...words.map((word) => ({ word, changes: true })),
  ];
  for (const dir of dirs) {
    // An unknown program may change whatever is in the directory that the line has taken it to.
    if (words.length > 0 && dir !== around.cwd) yield { path: spelled(".", dir, around), changes: true };
    for (const { word, changes } of named) {
      // A tool may shorten a long path before the system sees it, and text has line breaks where a path has none.
      if (word.length > MAX_PATH_CHARS && (word.includes("\n") || !/\/[./]/.test(word))) continue;
      yield { path: spelled(word, dir, around), changes };
    }
  }
}

/** The absolute path that a word would be, if its program fills in `~` and variables itself. */
function spelled(word: string, dir: string, { env, home }: Surroundings): string {
  const path = word.replace(/^file:\/\//, "").replace(/^~(?=\/|$)/, () => home)
    .replace(/\$\{?(\w+)\}?/g, (whole, name) => name === "PWD" ? dir : env(name) ?? whole);
  return anchor(path, dir).replace(/^\uE000/, "/_");
}

/** All but settings. A search shows whatever its directory holds, so one with a secret in it stays out of sight too. */
function unreadable(places: readonly Place[]): Place[] {
  const secrets = places.filter(({ contains }) => contains !== "settings");
  const holders = places.filter(({ alone, path }) => alone && path.startsWith("/")).flatMap((dir) =>
    secrets.filter(({ path }) => path.startsWith(`${dir.path}/`) && pathExists(path)).map(({ contains }) => ({
      ...dir,
      contains,
    }))
  );
  return [...secrets, ...holders];
}
