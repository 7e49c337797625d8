// The built-in guard reads what a call spells out. It stops an agent that reaches for the gate, not one that hides it.
import { namesOf } from "../../../host/gate_variables.ts";
import type { Env } from "../../../host/paths.ts";
import { isObject, type Json, type JsonObject } from "../../../seal/json.ts";
import { MAX_PATH_CHARS } from "../../effects/within.ts";
import type { Guarded } from "../../model/guarded.ts";
import { onlyReads } from "./only_reads.ts";
import { pathExists, type Place, placeFinder } from "./place_finder.ts";

/** Each different name costs a look at the disk, and no timer can fire meanwhile. */
const MAX_NAMES = 50_000;
/** Over all those names, since a deep path costs more than a word. */
const MAX_NAME_CHARS = 8 << 20;
/** Over all shell lines of a call. */
const MAX_LINE_CHARS = 1 << 18;

const SHELL_KEY = /^(command|cmd|chars)$/;
/** Text that is written or shown, and not opened. A document may well mention the gate's files. */
const PROSE_KEY = /^(contents?|(old|new)_?(string|text|source)|prompt|description|instruction|message|body|plan)$/i;
/** The verbs beside the gate's that decide who may sign what. */
const WORKFLOW_VERBS = ["keys", "define"];
/** The verbs that sign with the key of whichever agent is named. */
const SIGNING_VERBS = ["start", "advance", "cancel", "reconcile", "import-run"];
/** Variables that make whoever reads them an operator. The agent's shell has them if its hook does. */
const SECRET_VARIABLES = ["HEDDLE_STORE", ...namesOf("TOKEN")];
/** A command that prints every variable. */
const PRINTS_VARIABLES = /(^|[;&|(\n]) *(set|(env|printenv|export|declare)( +-\w+)?) *($|[;&|)>\n])|\/environ\b/;

/** What the guard keeps an agent from. */
export interface GuardScope {
  readonly places: readonly Place[];
  /** The gate's verbs that only an operator may run. */
  readonly verbs: readonly string[];
  /** The variables that the agent's shell is taken to have. */
  readonly env: Env;
  /** The one agent that the call may sign as. */
  readonly agentId: string;
  /** Whether the tool is one of the host's own that change nothing. */
  readonly isReadTool?: boolean;
  /** Whether the tool is the host's own shell, which does nothing but run `command`. */
  readonly isShellTool?: boolean;
}

/** What a call's arguments name or run that an agent must not, if anything. */
export async function guard(args: JsonObject, cwd: string, scope: GuardScope): Promise<Guarded | undefined> {
  const texts = { lines: new Set<string>(), names: new Set<string>() };
  collect(args, "", texts);
  if (texts.lines.values().reduce((sum, line) => sum + line.length, 0) > MAX_LINE_CHARS) return "size";
  const sequences = [[...texts.names]];
  for (const line of texts.lines) {
    const readings = await read(line);
    if (readings === undefined) return "size";
    if (readings.some((words) => runsVerb(words, scope.verbs))) return "verb";
    if (readings.some((words) => runsWorkflowVerb(words, SIGNING_VERBS)) && namesOther(line, scope)) return "signer";
    const secrets = SECRET_VARIABLES.filter((name) => scope.env(name));
    if (secrets.some((name) => line.includes(name) || PRINTS_VARIABLES.test(line))) return "keys";
    sequences.push(...readings);
  }
  // Gemini CLI's tools take a directory of their own.
  const start = typeof args.dir_path === "string" ? anchor(args.dir_path, cwd, scope.env) : cwd;
  const paths = new Set<string>();
  let chars = 0;
  for (const words of sequences) {
    for (const path of pathsOf(words, start, scope.env)) {
      if (!paths.has(path)) chars += path.length;
      if (paths.add(path).size > MAX_NAMES || chars > MAX_NAME_CHARS) return "size";
    }
  }
  const find = (places: readonly Place[]): Guarded | undefined =>
    paths.values().map(placeFinder(places)).find((found) => found !== undefined);
  const found = find(scope.places);
  // Settings are kept from change and not from sight, and a project's `.claude` is listed and searched all day.
  const mayRead = found === "settings" && (scope.isReadTool || scope.isShellTool && await onlyReads(args.command));
  return mayRead ? find(unreadable(scope.places)) : found;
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

/** Sorts every string of the arguments into shell lines and what may be a file's name, since any tool may take one. */
function collect(value: Json | undefined, key: string, texts: { lines: Set<string>; names: Set<string> }): void {
  if (isObject(value)) Object.entries(value).forEach(([name, member]) => collect(member, name, texts));
  else if (Array.isArray(value)) {
    if (SHELL_KEY.test(key)) texts.lines.add(value.join(" "));
    value.forEach((item) => collect(item, key, texts));
  } else if (typeof value !== "string" || PROSE_KEY.test(key)) return;
  else if (SHELL_KEY.test(key)) texts.lines.add(value);
  else texts.names.add(value.trim().replace(/^file:\/\//, ""));
}

/**
 * Two readings of a line. Cut at all punctuation, it shows what is inside `sh -c`, a here-document or a line of Python.
 * Parsed, it shows the names that quotes hold together; with no quotes there are none, and the parser is not loaded.
 */
async function read(line: string): Promise<string[][] | undefined> {
  const bare = unquoted(line);
  const pieces = bare.replace(/\$\{(\w+)\}/g, "$$$1").match(/[^\s;|&()<>=,:`[\]{}]+/g) ?? [];
  if (bare === line) return [pieces];
  const { wordsIn } = await import("../../policy/commands.ts");
  try {
    return [pieces, wordsIn(line)];
  } catch {
    return undefined;
  }
}

function runsVerb(words: readonly string[], verbs: readonly string[]): boolean {
  const plain = withoutFlags(words);
  return runsWorkflowVerb(words, WORKFLOW_VERBS) || plain.some((word, at) => {
    const next = plain[at + 1] ?? "";
    const isGate = word === "gate" ? /heddle|main\.js$|^\$/i.test(plain[at - 1] ?? "") : /(^|\/)deadbolt$/i.test(word);
    return isGate && (verbs.includes(next) || next.startsWith("$"));
  });
}

function runsWorkflowVerb(words: readonly string[], verbs: readonly string[]): boolean {
  const plain = withoutFlags(words);
  return plain.some((word, at) => /(^|\/)(heddle|shuttle)$/i.test(word) && verbs.includes(plain[at + 1] ?? ""));
}

/** Flags and their numbers may stand before a verb. */
function withoutFlags(words: readonly string[]): string[] {
  return words.filter((word) => !/^(-|\d+$)/.test(word));
}

/** Whether a line gives `--agent` another name than the hook's own. The shell has the key of every agent of its user. */
function namesOther(line: string, { agentId }: GuardScope): boolean {
  const named = unquoted(line).matchAll(/--agent[\s=,]+([^\s;|&()<>,`\]]*)/g);
  return named.some(([, name]) => name !== agentId);
}

function unquoted(line: string): string {
  return line.replace(/\\\n|["'\\]/g, "");
}

/** Each word as a path. A `cd` may fail, or be in a subshell, so the first directory stays in play beside it. */
function* pathsOf(words: readonly string[], start: string, env: Env): Generator<string> {
  let dir = start;
  for (const [at, word] of words.entries()) {
    // A tool may shorten a long path before the system sees it, and text has line breaks where a path has none.
    if (word.length > MAX_PATH_CHARS && (word.includes("\n") || !/\/[./]/.test(word))) continue;
    yield anchor(word, start, env);
    if (dir !== start) yield anchor(word, dir, env);
    if (/^(cd|pushd)$/.test(words[at - 1] ?? "")) dir = anchor(word, dir, env);
  }
}

/** The absolute path that a word would be, once `~` and variables are filled in. */
function anchor(word: string, dir: string, env: Env): string {
  const path = word.replace(/^~(?=\/|$)/, "$$HOME")
    .replace(/\$\{?(\w+)\}?/g, (whole, name) => name === "PWD" ? dir : env(name) ?? whole);
  return path.startsWith("/") ? path : `${dir}/${path}`;
}
