import type { Access } from "../accesses.ts";
import { splitArguments } from "../split_arguments.ts";
import { isOneOf } from "../words.ts";

/** What a `find` command does. */
export interface Find {
  /** Globs for the files that it selects. */
  readonly found: readonly string[];
  readonly accesses: readonly Access[];
  /** The commands that it runs on them. */
  readonly commands: readonly (readonly string[])[];
}

/** Reads the arguments of `find`. Tests other than names only narrow what it selects, so they are left out. */
export function readFind(args: readonly string[], spend: (text: string) => string): Find {
  const rest = args.filter((word) => !/^-[HLP]$/.test(word));
  const end = rest.findIndex((word) => /^[-(!]/.test(word));
  const named = end < 0 ? rest : rest.slice(0, end);
  const starts = named.length === 0 ? ["."] : named;
  const accesses = starts.map((path): Access => ({ role: "use", path }));
  const templates: string[][] = [];
  let names: string[] = [];
  let [depth, deletes, isEmpty] = ["**/", false, false];
  /** Whether `-delete` comes before any name test. A test that comes after it protects no file. */
  let isTooEarly = false;
  for (let at = named.length; at < rest.length; at++) {
    const [word = "", value = ""] = [rest[at], rest[at + 1]];
    if (isOneOf(word, "-exec|-execdir|-ok|-okdir")) {
      const from = at + 1;
      while (at < rest.length && !isOneOf(rest[at] ?? "", ";|+")) at++;
      templates.push(rest.slice(from, at));
    } else if (isOneOf(word, "-name|-iname|-path|-ipath|-wholename|-regex")) {
      if (!isOneOf(rest[at - 1] ?? "", "!|-not")) names.push(word === "-regex" ? regexToGlob(value) : value);
      at++;
    } else if (word === "-prune" && value === "-o") names = [];
    else if (word === "-maxdepth" && value === "1") depth = "";
    else if (word === "-delete") [deletes, isTooEarly] = [true, names.length === 0 && !deletes];
    else if (word === "-empty" || word === "-xtype") isEmpty = true;
    else if (isOneOf(word, "-fprint*|-fls")) accesses.push({ role: "write", path: value });
  }
  const globs = (names.length === 0 || isTooEarly ? ["*"] : names).map((name) => name.replace(/^[.*]\//, ""));
  const found = starts.flatMap((start) => globs.map((glob) => spend(`${start}/${depth}${glob}`)));
  const removed = deletes ? found.map((path): Access => ({ role: isEmpty ? "name" : "delete", path })) : [];
  const commands = templates.map((words) =>
    words.flatMap((word) => word.includes("{}") ? found.map((path) => spend(word.split("{}").join(path))) : [word])
  );
  return { found, accesses: [...accesses, ...removed], commands };
}

/** Translates the arguments of `fd --exec` into equivalent arguments of `find`. */
export function asFind(args: readonly string[]): string[] {
  const cut = args.findIndex((word) => isOneOf(word, "-x|-X|--exec|--exec-batch"));
  const takesValue = (flag: string): boolean => isOneOf(flag, "-e|--extension|-t|--type|-E|--exclude|-d");
  const { operands: [pattern = "", ...dirs], values } = splitArguments(args.slice(0, Math.max(cut, 0)), { takesValue });
  const extensions = values.flatMap(([flag, value]) => isOneOf(flag, "-e|--extension") ? [`*.${value}`] : []);
  const names = extensions.length > 0 ? extensions : [`*${pattern.replace(/^\.$|[\\^$]/g, "")}*`];
  const command = args.slice(cut + 1);
  const placed = command.some((word) => word.includes("{}")) ? command : [...command, "{}"];
  return [...dirs, ...names.flatMap((name) => ["-name", name]), "-exec", ...placed, ";"];
}

function regexToGlob(regex: string): string {
  return /^\.\*\\?\.\\?\(?(\w+)/.exec(regex)?.[1]?.replace(/^/, "*.") ?? "*";
}
