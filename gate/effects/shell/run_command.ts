// Analyses one command, including the command that it wraps, the script that it runs, and its changes to the shell.
import { type Access, usageOf, withoutProse } from "../accesses.ts";
import type { WrapperEntry } from "../programs/entries.ts";
import { INTERPRETERS, SHELLS, WRAPPERS } from "../programs/wrappers.ts";
import { readCode } from "../read_code.ts";
import { splitArguments } from "../split_arguments.ts";
import { baseName, DOWNLOADED, has, isFlag, isOneOf, lookUp, type Match, programName, UNKNOWN } from "../words.ts";
import { outputOf } from "./output_of.ts";
import { asFind, readFind } from "./read_find.ts";
import { eitherDir, FIELD, type Machine, pathIn, type Reading, type Run, type Shell, subshell } from "./reading.ts";

/** What {@link runCommand} needs from the code that reads the whole line. */
export interface Reader {
  readonly reading: Reading;
  readonly machine: Machine;
  /** Analyses a script, and returns its output. */
  script(text: string, shell: Shell, input?: string): string;
  /** Analyses a script after the rest of the line, as for a `trap`. */
  defer(text: string, shell: Shell): void;
  spend(text: string): string;
}

/** A command to analyse, with its shell, its input and the `NAME=value` words before it. */
export interface Start {
  readonly words: readonly string[];
  readonly shell: Shell;
  readonly input: string | undefined;
  readonly variables: readonly string[];
}

const GIT_VALUED = "-C|-c|--git-dir|--work-tree|--namespace";
const MAX_MOUNTS = 32;
const ASSIGNMENT = /^\w+=/;

/** Records a command and everything that it runs, and returns its predicted output. It executes nothing. */
export function runCommand(reader: Reader, start: Start): string {
  const { words, shell, input, variables } = start;
  const [name = "", ...args] = words;
  const { dirs, place, feeds, afterFailure } = shell;
  // Charge now for later work: each word may be joined to the directory, and the input may be searched.
  for (const word of words) reader.spend(dirs.join() + word);
  reader.spend(input ?? "");
  const bare: Run = {
    program: programName(name),
    args,
    variables,
    dirs,
    place,
    feeds,
    afterFailure,
    input,
    accesses: [],
    opaque: [],
  };
  const { program } = bare;
  const record = (known: Partial<Run>): void => void reader.reading.runs.push({ ...bare, ...known });

  if (name.includes("/")) record({ program: "", args: [], accesses: [{ role: "use", path: name }] });
  if (program.includes(UNKNOWN)) {
    record({ opaque: args, runs: name.includes(DOWNLOADED) ? "downloaded" : "unknown" });
    return UNKNOWN;
  }
  const written = name.includes("/") ? reader.reading.files.get(pathIn(shell, name)) : undefined;
  if (written !== undefined && !/^#!.*(python|node|ruby|perl)/.test(written)) {
    record({ opaque: args });
    return runScript(reader, written, { ...start, shell: withArguments(shell, words) });
  }
  if (program === "git" && isFlag(args[0] ?? "")) return runGit(reader, start, record);
  if (isOneOf(program, SHELLS)) return runShell(reader, start, record);
  if (Object.hasOwn(INTERPRETERS, program) && !has(bare, "-i")) return runInterpreter(reader, start, record);
  if (program === "find" || isOneOf(program, "fd|fdfind") && has(bare, "-x|-X|--exec|--exec-batch")) {
    const { found, accesses, commands } = readFind(program === "find" ? args : asFind(args), reader.spend);
    record({ accesses });
    for (const words of commands) runCommand(reader, { ...start, words, shell: subshell(shell) });
    return found.join("\n");
  }
  const [wrapper] = lookUp(WRAPPERS, bare);
  if (wrapper !== undefined) return runWrapped(reader, start, { ...wrapper, record });

  const run = { ...bare, ...usageOf(bare, input === UNKNOWN ? undefined : input) };
  if (program === "trap") reader.defer(args[0] ?? "", shell);
  record(program === "trap" ? {} : run);
  changeShell(reader, run, shell);
  const output = reader.spend(outputOf(run, reader.reading, reader.machine));
  recordWrites(reader, run, output);
  return output;
}

/** A subshell whose `$0`, `$1` and so on are `words`. */
export function withArguments(shell: Shell, words: readonly string[]): Shell {
  const inner = subshell(shell);
  for (let at = 0; at < 10; at++) inner.vars[at] = words[at] ?? "";
  inner.vars["@"] = inner.vars["*"] = words.slice(1).join(FIELD);
  return inner;
}

type Recorder = (known: Partial<Run>) => void;

function runScript(reader: Reader, text: string, { shell, input }: Start): string {
  const runs = text.includes(DOWNLOADED) && /(^|\n)[ \t]*\uE000\uE001/.test(text) ? "downloaded" : undefined;
  if (runs === undefined) return reader.script(text, shell, input);
  reader.reading.runs.push({ program: "", args: [], dirs: shell.dirs, accesses: [], opaque: [], runs });
  return UNKNOWN;
}

/** Strips Git's global options, so that the tables see the subcommand first. */
function runGit(reader: Reader, start: Start, record: Recorder): string {
  const syntax = { takesValue: (flag: string) => isOneOf(flag, GIT_VALUED), among: 0 };
  const { operands, values } = splitArguments(start.words.slice(1), syntax);
  const shell = subshell(start.shell);
  for (const [flag, value] of values) if (flag === "-C" || flag === "--work-tree") shell.dirs = [pathIn(shell, value)];
  record({ args: [], opaque: values.flatMap(([flag, value]) => flag === "-C" ? [] : [value]) });
  return isFlag(operands[0] ?? "--") ? UNKNOWN : runCommand(reader, { ...start, shell, words: ["git", ...operands] });
}

function runShell(reader: Reader, start: Start, record: Recorder): string {
  const [name = "", ...args] = start.words;
  const { operands } = splitArguments(args, { takesValue: (flag) => /^-[a-z]*o$|^--rcfile$/i.test(flag), among: 0 });
  const flags = { program: name, args: args.slice(0, args.length - operands.length) };
  const [first = "-", ...others] = operands;
  const isInline = has(flags, "-c");
  const isPiped = !isInline && (has(flags, "-s") || isOneOf(first, "-|/dev/stdin"));
  const file = isInline || isPiped ? undefined : first;
  record({ args: flags.args, accesses: file === undefined ? [] : [{ role: "use", path: file }] });
  if (has(flags, "-n|--version")) return "";
  const text = isInline ? first : isPiped ? start.input : reader.reading.files.get(pathIn(start.shell, first));
  if (text === undefined) {
    // A script on disk is not read. Only its name is looked up in the tables.
    const isOwn = file === undefined || isOneOf(programName(file), SHELLS);
    return isOwn ? UNKNOWN : runCommand(reader, { ...start, words: [baseName(first), ...others] });
  }
  const shell = isOneOf(name, "source|.") ? start.shell : withArguments(start.shell, isInline ? others : operands);
  for (const variable of start.variables) {
    const cut = variable.indexOf("=");
    shell.vars[variable.slice(0, cut)] = variable.slice(cut + 1);
  }
  return runScript(reader, text, { ...start, shell, input: isPiped ? undefined : start.input });
}

function runInterpreter(reader: Reader, start: Start, record: Recorder): string {
  const [name = "", ...args] = start.words;
  const { code: codeFlags, valued } = INTERPRETERS[programName(name)] ?? {};
  const takesValue = (flag: string): boolean => isOneOf(flag, codeFlags) || isOneOf(flag, valued);
  const { operands, values } = splitArguments(args, { takesValue, among: 0 });
  const inline = values.filter(([flag]) => isOneOf(flag, codeFlags)).map(([, code]) => code).join("\n");
  const [file = "-"] = operands;
  const code = inline || (file === "-" ? start.input : reader.reading.files.get(pathIn(start.shell, file)));
  if (code === undefined) {
    record({ args: [], opaque: values.map(([, value]) => value) });
    return operands.length === 0 ? UNKNOWN : runCommand(reader, { ...start, words: operands });
  }
  const { accesses, lines, names, mayChange, startsProgram } = readCode(reader.spend(code), reader.machine.home);
  const named = [...names, ...operands];
  const fetchesCode = /\b(exec|eval)\((await )?[\w.(]{0,40}(urlopen|requests\.get|fetch)\(/.test(code);
  record({
    accesses: [...accesses, ...mayChange ? [] : named.map((path): Access => ({ role: "use", path }))],
    opaque: startsProgram ? [code, ...named] : mayChange ? named : [],
    runs: code.trimStart().startsWith(DOWNLOADED) || fetchesCode ? "downloaded" : undefined,
  });
  for (const line of lines) {
    const { problem } = reader.reading;
    reader.script(line, subshell(start.shell));
    // The string may be only part of a shell line, so ignore its syntax errors.
    if (reader.reading.problem === "syntax") reader.reading.problem = problem;
  }
  return UNKNOWN;
}

function runWrapped(
  reader: Reader,
  start: Start,
  { entry, rest, record }: Match<WrapperEntry> & { record: Recorder },
): string {
  const { skip = 0, afterDashes, joins, place = start.shell.place } = entry;
  const takesValue = (flag: string): boolean =>
    [entry.valued, entry.line, entry.dir].some((flags) => isOneOf(flag, flags)) && !isOneOf(flag, entry.switches);
  const { operands, values } = splitArguments(rest, { takesValue, among: afterDashes ? Infinity : skip });
  const valueOf = (flags: string | undefined): string | undefined => values.find(([flag]) => isOneOf(flag, flags))?.[1];
  const inner = afterDashes ? rest.slice(rest.indexOf("--") + 1 || rest.length) : operands.slice(skip);
  const program = programName(start.words[0] ?? "");
  const [line, dir] = [valueOf(entry.line), valueOf(entry.dir)];
  const own = start.words.slice(1, start.words.length - inner.length);
  const count = joins ? 0 : inner.findIndex((word) => !ASSIGNMENT.test(word));
  const variables = inner.slice(0, count < 0 ? inner.length : count);
  const opaque = withoutProse([...own, ...variables]).filter((word) => word !== line);
  // Keep all the arguments of these wrappers, because the tables may have an entry for their own subcommand.
  record({ args: isOneOf(program, "pnpm|yarn|bun|git|env") ? start.words.slice(1) : own, opaque });

  const shell = program === "eval" ? start.shell : subshell(start.shell, { place });
  if (entry.place !== undefined) shell.dirs = ["/"];
  // Changes to a mounted directory outlast the container, so a command that names one counts as remote.
  const mounts = values.flatMap(([flag, value]) => isOneOf(flag, "-v|--volume") ? value.split(":").slice(1, 2) : []);
  const command = place === "container" ? inner.join(" ") : "";
  if (mounts.slice(0, MAX_MOUNTS).some((mount) => command.includes(` ${mount}`))) shell.place = "remote";
  if (dir !== undefined) shell.dirs = [pathIn(shell, dir)];
  const next = { ...start, shell, variables: [...start.variables, ...variables], words: inner.slice(variables.length) };
  if (line !== undefined) return runScript(reader, line, next);
  if (joins) return runScript(reader, inner.length === 0 ? start.input ?? "" : inner.join(" "), next);
  if (next.words.length === 0) return UNKNOWN;
  if (!isOneOf(program, "xargs|parallel")) return runCommand(reader, next);

  const cut = next.words.indexOf(":::");
  const template = cut < 0 ? next.words : next.words.slice(0, cut);
  const items = cut < 0 ? (start.input ?? UNKNOWN).match(/\S+/g) ?? [] : next.words.slice(cut + 1);
  const mark = valueOf("-I") || "{}";
  const filled = (item: string): string[] => template.map((word) => reader.spend(word.split(mark).join(item)));
  const commands = template.some((word) => word.includes(mark)) ? items.map(filled) : [[...template, ...items]];
  return commands.map((words) => runCommand(reader, { ...next, words, input: undefined })).join("");
}

function changeShell({ reading, machine }: Reader, run: Run, shell: Shell): void {
  const { program, args, input = UNKNOWN } = run;
  const operands = args.filter((word) => !isFlag(word));
  if (program === "set" && has(run, "-e|errexit")) shell.stopsOnError = true;
  else if (program === "unset") operands.forEach((name) => shell.vars[name] = "");
  else if (isOneOf(program, "read|mapfile|readarray")) {
    for (const name of operands) shell.vars[name] = input.trim().replaceAll("\n", FIELD);
  } else if (isOneOf(program, "cd|pushd|popd")) {
    const [from = UNKNOWN] = shell.dirs;
    const goesBack = program === "popd" || operands[0] === "-";
    const [target = machine.home] = operands;
    const to = goesBack ? shell.vars.OLDPWD ?? UNKNOWN : pathIn(shell, target);
    const isMissing = !machine.disk.isBlind && !/[*\uE000]|XXX/.test(to) && !reading.files.has(to) &&
      machine.disk.kind(to) !== "dir";
    shell.ifCdFails = isMissing && shell.place === undefined ? shell.ifCdFails ?? from : undefined;
    shell.vars.OLDPWD = from;
    shell.dirs = goesBack ? [to] : eitherDir(shell.dirs.map((dir) => pathIn({ dirs: [dir] }, target)));
  }
}

/** Records the files and directories that a command creates, in case the line later runs or enters them. */
function recordWrites({ reading: { files } }: Reader, run: Run, output: string): void {
  const { program, args, accesses } = run;
  const write = (path: string, text: string): void => void files.set(pathIn(run, path), text);
  if (program === "mkdir") accesses.forEach(({ path }) => write(path, ""));
  if (program === "git" && isOneOf(args[0] ?? "", "clone|worktree|init")) args.forEach((word) => write(word, ""));
  if (program !== "tee" && output !== DOWNLOADED) return;
  const named = accesses.filter(({ role }) => role === "write" || role === "append").map(({ path }) => path);
  const urls = args.filter((word) => word.includes("://")).map(baseName);
  const keepsName = program === "wget" ? !has(run, "-O") : program === "curl" && has(run, "-O|--remote-name");
  for (const path of keepsName ? urls : named) write(path, output);
}
