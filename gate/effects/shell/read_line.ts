// Walks a line's parse tree in the order that Bash would run it, tracking its directory and variables.
import {
  type AndOr,
  type Assignment,
  type Command,
  forEachChild,
  parse,
  type Redirection,
  type SyntaxNode,
} from "unbash";
import { type Access, asSent, hidesInput, sendsInput } from "../accesses.ts";
import { isOneOf, UNKNOWN } from "../words.ts";
import { whyTooLarge } from "./check_size.ts";
import { expandParts, expandText, expandWord, type Scope, variablesIn } from "./expand.ts";
import {
  DECLARES,
  eitherDir,
  FIELD,
  type Machine,
  pathIn,
  type Reading,
  type Run,
  type Shell,
  subshell,
} from "./reading.ts";
import { type Reader, runCommand, withArguments } from "./run_command.ts";

/**
 * The limit on the total text that a line expands to, which bounds the time to analyse it. Loops, functions and
 * variables can multiply a short line.
 */
const MAX_WORK = 1 << 23;
const WORK_PER_WORD = 32;
const MAX_DEPTH = 200;
/** A loop's body is analysed once for each of this many values, and once more for all the rest together. */
const MAX_ROUNDS = 16;

/**
 * Parses a line, and finds every command that it would run from `dir`. It runs nothing. A line that is invalid or too
 * large sets `problem` instead of throwing.
 */
export function parseLine(line: string, dir: string, machine: Machine): Reading {
  const reader = new LineReader(machine);
  try {
    reader.readAll(line, { dirs: [dir], vars: Object.create(null) });
  } catch (error) {
    // A stack overflow is a RangeError too.
    if (!(error instanceof RangeError)) throw error;
    reader.reading.problem = "size";
  }
  return reader.reading;
}

class LineReader implements Reader {
  readonly reading: Reading = { runs: [], variables: new Set(), files: new Map() };
  readonly machine: Machine;
  readonly #functions = new Map<string, { body: SyntaxNode; state: "defined" | "running" | "called" }>();
  readonly #deferred: (() => void)[] = [];
  #work = 0;
  #depth = 0;
  /** Whether a redirect sends the output of the current command to a file. */
  #isToFile = false;

  constructor(machine: Machine) {
    this.machine = machine;
  }

  readAll(line: string, shell: Shell): void {
    this.script(line, shell);
    for (const read of this.#deferred) read();
  }

  script(text: string, shell: Shell, input?: string): string {
    if (whyTooLarge(this.spend(text)) !== undefined) throw new RangeError("too large");
    const tree = parse(text);
    // Nothing is known of a line that does not parse, so any of it may name a file.
    if (tree.errors?.length) this.#note(shell, { opaque: [text] });
    return this.#walk(tree, shell, input);
  }

  defer(text: string, shell: Shell): void {
    this.#deferred.push(() => this.script(text, shell));
  }

  readonly spend = (text: string): string => {
    this.#work += text.length + WORK_PER_WORD;
    if (this.#work > MAX_WORK) throw new RangeError("too large");
    return text;
  };

  /** Analyses a node, and returns its output. */
  #walk(node: SyntaxNode, shell: Shell, input?: string): string {
    if (++this.#depth > MAX_DEPTH) throw new RangeError("too deep");
    const output = this.#step(node, shell, input);
    this.#depth--;
    this.#work += WORK_PER_WORD;
    return output;
  }

  #step(node: SyntaxNode, shell: Shell, input: string | undefined): string {
    switch (node.type) {
      case "Command":
        return this.#redirect(node.redirects, shell, input, (input) => this.#command(node, shell, input));
      case "Redirected":
        return this.#redirect(node.redirects, shell, input, (input) => this.#walk(node.command, shell, input));
      case "Pipeline": {
        const last = node.commands.length - 1;
        const { runs } = this.reading;
        let from = runs.length;
        return node.commands.reduce<string | undefined>((text, command, at) => {
          const start = runs.length;
          const feeds = shell.feeds ?? (at < last ? "pipe" : undefined);
          const output = this.#walk(command, last === 0 ? shell : subshell(shell, { feeds }), text);
          if (command.type === "Command" && runs.slice(start, start + 2).some(hidesInput)) {
            this.#silence(from, start);
            from = start;
          } else if (sendsInput(runs.slice(start, start + 4))) {
            runs.slice(from, start).forEach((run, at) =>
              runs[from + at] = { ...run, accesses: run.accesses.map(asSent) }
            );
            from = start;
          }
          return output;
        }, input) ?? "";
      }
      case "Statement": {
        const { command, background } = node;
        const output = this.#walk(command, background ? subshell(shell) : shell, input);
        const isChecked = shell.stopsOnError || command.type === "AndOr" && command.operators.includes("||");
        if (shell.ifCdFails !== undefined && !isChecked) shell.dirs = eitherDir(shell.dirs, [shell.ifCdFails]);
        shell.ifCdFails = undefined;
        return output;
      }
      case "AndOr":
        return this.#andOr(node, shell, input);
      case "If":
        return this.#walk(node.clause, shell, input) +
          this.#branches([node.then, ...node.elif, node.else], shell, input);
      case "Case":
        return this.#walk(node.word, shell) + this.#branches([...node.items, undefined], shell, input);
      case "Subshell":
        return this.#walk(node.body, subshell(shell), input);
      case "For":
      case "Select": {
        const values = node.wordlist?.flatMap((word) => expandWord(word, this.#scope(shell))) ?? [UNKNOWN];
        const rest = values.length > MAX_ROUNDS ? [values.slice(MAX_ROUNDS).join(FIELD)] : [];
        return [...values.slice(0, MAX_ROUNDS), ...rest].map((value) => {
          shell.vars[node.name.value] = value;
          return this.#walk(node.body, shell, input);
        }).join("");
      }
      case "Function": {
        const defined = { body: node.body, state: "defined" } as const;
        this.#functions.set(node.name.value, defined);
        // Analyse the body even if the line never calls it: the shell may persist, and the next tool call may run it.
        this.#deferred.push(() => defined.state === "defined" && this.#walk(node.body, subshell(shell)));
        return "";
      }
      case "TestUnary":
        this.#note(shell, {
          program: "test",
          accesses: [{ role: "use", path: expandText(node.operand, this.#scope(shell)) }],
        });
        return "";
      case "Word":
        expandText(node, this.#scope(shell));
        return "";
      case "CommandExpansion":
      case "ProcessSubstitution":
      case "ArithmeticCommandExpansion":
        this.#scope(shell).substitute(node.script);
        return "";
      default: {
        if (node.type === "Script" && "errors" in node && node.errors?.length) this.reading.problem ??= "syntax";
        let output = "";
        forEachChild(node, (child) => void (output += this.#walk(child, shell, input)));
        return output;
      }
    }
  }

  #andOr({ commands, operators }: AndOr, shell: Shell, input: string | undefined): string {
    const { afterFailure } = shell;
    /** Where the shell stays if a test skips the rest, as in `[ -n "$CI" ] && cd build`. */
    let skipped: readonly string[] = [];
    const outputs = commands.map((command, at) => {
      if (operators[at - 1] === "||") shell.afterFailure = true;
      const output = this.#walk(command, shell, input);
      if (isOneOf(this.reading.runs.at(-1)?.program ?? "", "test|[")) skipped = eitherDir(skipped, shell.dirs);
      return output;
    });
    Object.assign(shell, { afterFailure, dirs: eitherDir(shell.dirs, skipped) });
    return outputs.join("");
  }

  /**
   * Analyses branches of which one runs, with `undefined` for one that does nothing. Afterwards the shell may be in the
   * directory of any that does not exit.
   */
  #branches(branches: readonly (SyntaxNode | undefined)[], shell: Shell, input: string | undefined): string {
    const before = shell.dirs;
    let after: readonly string[] = [];
    const outputs = branches.map((branch) => {
      shell.dirs = before;
      const output = branch === undefined ? "" : this.#walk(branch, shell, input);
      if (!this.#exits(branch)) after = eitherDir(after, shell.dirs);
      return output;
    });
    shell.dirs = after.length > 0 ? after : before;
    return outputs.join("");
  }

  #exits(branch: SyntaxNode | undefined): boolean {
    const last = branch?.type === "CompoundList" ? branch.commands.at(-1) : undefined;
    if (last?.command.type !== "Command" || last.background || this.#functions.has("exit")) return false;
    // The shell skips a command whose redirect fails.
    return last.command.name?.value === "exit" && last.command.redirects.length === 0;
  }

  #command({ name, prefix, args }: Command, shell: Shell, input: string | undefined): string {
    const declares = name === undefined || isOneOf(name.value, DECLARES);
    const assignments = prefix.filter((node) => node.type === "Assignment");
    if (declares && (name === undefined || args.some(({ text }) => !text.startsWith("-")))) {
      const scope = this.#scope(shell, "variables");
      const values = [...assignments, ...args].flatMap((node) =>
        node.type === "Word" ? expandWord(node, scope) : [shell.vars[node.name] = this.#value(node, shell, scope)]
      );
      // Another program may open what an exported variable names.
      const accesses = values.map((path): Access => ({ role: "use", path }));
      this.#note(shell, name?.value === "export" ? { opaque: values } : { accesses });
      return "";
    }
    const scope = this.#scope(shell);
    const assignmentText = (node: Assignment): string => `${node.name}=${this.#value(node, shell, scope)}`;
    const variables = assignments.map(assignmentText);
    if (variables.length > 0) this.#note(shell, { opaque: variables });
    const argumentScope = name?.value === "env" ? this.#scope(shell, "variables") : scope;
    const words = [...name === undefined ? [] : [name], ...args].flatMap((node) =>
      node.type === "Word" ? expandWord(node, argumentScope) : [assignmentText(node)]
    );
    if (isOneOf(words[0] ?? "", "echo|printf") && shell.feeds === undefined && !this.#isToFile) {
      // Showing a variable of the environment is what `printenv` does, and the tables know which names are secrets.
      const shown = args.flatMap(variablesIn).filter((name) => shell.vars[name] === undefined);
      if (shown.length > 0) this.#note(shell, { program: "printenv", args: shown });
    }
    const called = this.#functions.get(words[0] ?? "");
    if (called === undefined || called.state === "running") {
      return words.length === 0 ? "" : runCommand(this, { words, shell, input, variables });
    }
    called.state = "running";
    const inner = withArguments(shell, words);
    const output = this.#walk(called.body, inner, input);
    shell.dirs = inner.dirs;
    called.state = "called";
    return output;
  }

  #value({ name, value, append }: Assignment, shell: Shell, scope: Scope): string {
    const before = append ? shell.vars[name] ?? UNKNOWN : "";
    if (value.type === "Word") return this.spend(before + expandText(value, scope));
    return this.spend(
      [...append ? [before] : [], ...value.elements.flatMap((word) => expandWord(word, scope))].join(FIELD),
    );
  }

  /** Runs `body` with its redirects, and returns its output, or empty text if that goes to a file. */
  #redirect(
    redirects: readonly Redirection[],
    shell: Shell,
    piped: string | undefined,
    body: (input: string | undefined) => string,
  ): string {
    if (redirects.length === 0) return body(piped);
    const { files, runs } = this.reading;
    const [scope, { dirs }] = [this.#scope(shell), shell];
    const accesses: Access[] = [];
    let input = piped;
    let stdout: Access | undefined;
    for (const redirect of redirects) {
      if (redirect.type === "HereDoc") {
        const { parts, text } = redirect.body;
        input = parts === undefined ? this.spend(text) : expandParts(parts, scope);
        continue;
      }
      const { operator, descriptor } = redirect;
      const path = expandText(redirect.target, scope);
      if (operator === "<<<") input = path;
      else if (operator === "<") {
        input = files.get(pathIn(shell, path)) ?? UNKNOWN;
        accesses.push({ role: "read", path });
      } else if (!(operator.endsWith("&") && /^(\d+-?|-)$/.test(path))) {
        accesses.push({ role: /(>>|<>)$/.test(operator) ? "append" : "write", path });
        if (descriptor === undefined || "value" in descriptor && descriptor.value === 1) stdout = accesses.at(-1);
      }
    }
    const from = runs.length;
    const wasToFile = this.#isToFile;
    if (stdout !== undefined) this.#isToFile = !/^\/dev\/(std|tty|fd\/)/.test(stdout.path);
    const output = body(input);
    this.#isToFile = wasToFile;
    const ran = runs.slice(from, from + 8);
    // A redirect loses the file's text if the output is empty, if the command reads the same file (the shell truncates
    // it first), or if Git prints the committed version over it.
    const losesText = ({ path }: Access): boolean =>
      output.trim() === "" ||
      ran.some((run) =>
        run.program === "git" && run.args.some((word) => word.endsWith(`:${path}`)) ||
        run.accesses.some((access) => access.role === "read" && access.path === path)
      );
    const isCounted = ran.some((run) => run.program === "read" || hidesInput(run));
    if (stdout?.path === "/dev/null" && ran.length === 1) this.#silence(from, runs.length);
    this.#note({ ...shell, dirs }, {
      accesses: accesses.map((access) => {
        if (access.role === "read") {
          return isCounted ? { ...access, role: "use" } : sendsInput(ran) ? asSent(access) : access;
        }
        return access === stdout && access.role === "write" && losesText(access)
          ? { ...access, role: "empty" }
          : access;
      }),
    });
    if (stdout === undefined) return output;
    const path = pathIn({ dirs }, stdout.path);
    files.set(path, (stdout.role === "append" ? files.get(path) ?? "" : "") + output);
    return "";
  }

  /** Marks a range of runs as having output that nobody sees. */
  #silence(from: number, to: number): void {
    const { runs } = this.reading;
    runs.slice(from, to).forEach((run, at) => runs[from + at] = { ...run, feeds: "nothing" });
  }

  #note({ dirs, place, feeds }: Shell, known: Partial<Run>): void {
    known.accesses?.forEach(() => this.spend(dirs.join()));
    this.reading.runs.push({ program: "", args: [], dirs, place, feeds, accesses: [], opaque: [], ...known });
  }

  #scope(shell: Shell, feeds: Run["feeds"] = "word"): Scope {
    const { reading, spend, machine: { env, home } } = this;
    return {
      home,
      spend,
      variable(name) {
        const own = shell.vars[name];
        if (own !== undefined) return { value: spend(own), isOwn: true };
        reading.variables.add(name);
        const known = name === "PWD" ? pathIn(shell, ".") : name === "HOME" ? home : /^\w+$/.test(name) && env(name);
        const fallback = name === "TMPDIR" ? "/tmp" : isOneOf(name, "$|RANDOM|?|!") ? "0" : UNKNOWN;
        // Only paths are taken from the environment. Anything else may be a secret, and an effect would quote it.
        return { value: known && /^[/\uE000]/.test(known) ? known : fallback, isOwn: false };
      },
      substitute: (script) => {
        if (script !== undefined) return this.#walk(script, subshell(shell, { feeds }));
        reading.problem ??= "syntax";
        return UNKNOWN;
      },
      fileOf(text) {
        const path = `/dev/fd/${reading.files.size + 10}`;
        reading.files.set(path, text);
        return path;
      },
      readSubstitutions: (node) => forEachChild(node, (child) => void this.#walk(child, shell)),
    };
  }
}
