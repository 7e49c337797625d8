import type { Access } from "../accesses.ts";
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
export function readFind(args: readonly string[]): Find {
  const rest = args.filter((word) => !/^-[HLP]$/.test(word));
  const end = rest.findIndex((word) => /^[-(!]/.test(word));
  const named = end < 0 ? rest : rest.slice(0, end);
  const starts = named.length === 0 ? ["."] : named;
  const accesses = starts.map((path): Access => ({ role: "use", path }));
  const templates: string[][] = [];
  let names: string[] = [];
  let [depth, deletes, isEmpty] = ["**/", false, false];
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
    else if (word === "-delete") deletes = true;
    else if (word === "-empty" || word === "-xtype") isEmpty = true;
    else if (isOneOf(word, "-fprint*|-fls")) accesses.push({ role: "write", path: value });
  }
  const globs = (names.length === 0 ? ["*"] : names).slice(0, 64).map((name) => name.replace(/^[.*]\//, ""));
  const found = starts.slice(0, 64).flatMap((start) => globs.map((glob) => `${start}/${depth}${glob}`));
  const removed = deletes ? found.map((path): Access => ({ role: isEmpty ? "name" : "delete", path })) : [];
  const commands = templates.map((words) =>
    words.flatMap((word) => word.includes("{}") ? found.map((path) => word.split("{}").join(path)) : [word])
  );
  return { found, accesses: [...accesses, ...removed], commands };
}

function regexToGlob(regex: string): string {
  return /^\.\*\\?\.\\?\(?(\w+)/.exec(regex)?.[1]?.replace(/^/, "*.") ?? "*";
}
