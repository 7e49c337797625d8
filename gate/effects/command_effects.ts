// Works out the effects of the commands in a shell line, from the tables of programs.
import type { Effect } from "../model/effect.ts";
import { gitLosses } from "./git_losses.ts";
import { CLOUDS } from "./programs/clouds.ts";
import { CONTAINERS } from "./programs/containers.ts";
import { DATABASES } from "./programs/databases.ts";
import type { ProgramEntry } from "./programs/entries.ts";
import { DELETING_SCRIPTS, SAMPLES } from "./programs/file_names.ts";
import { SYSTEM } from "./programs/files.ts";
import { GIT } from "./programs/git.ts";
import { PACKAGES } from "./programs/packages.ts";
import { gitDirOf, rootOf, type Surroundings, zoneOf } from "./project.ts";
import { pathIn, type Reading, type Run } from "./shell/reading.ts";
import { splitArguments } from "./split_arguments.ts";
import { findDeletion } from "./statements.ts";
import { listed } from "./wording.ts";
import { baseName, has, isDryRun, isFlag, isOneOf, lookUp, type Match, UNKNOWN } from "./words.ts";

/** Every program that Heddle knows to have an effect. */
export const PROGRAMS: readonly ProgramEntry[] = [GIT, SYSTEM, DATABASES, CONTAINERS, CLOUDS, PACKAGES].flat();

const MAX_WORDS_SHOWN = 6;

/** Returns the effects of a line's commands, according to the entries of `table`. */
export async function commandEffects(
  reading: Reading,
  around: Surroundings,
  table: readonly ProgramEntry[],
): Promise<Effect[]> {
  const effects: Effect[] = [];
  /** The Git work that earlier commands of the line have saved, by directory. */
  const saved = new Map<string, Saved>();
  for (const [at, run] of reading.runs.entries()) {
    if (run.program === "" || isDryRun(run) || asksForHelp(run)) continue;
    const dir = run.program === "git" ? pathIn(run, ".") : "";
    const before = run.afterFailure ? undefined : saved.get(dir);
    if (dir !== "") saved.set(dir, savedAfter(run, before));
    const found = new Set<string>();
    for (const match of lookUp(table, run)) {
      const { effect: name, loses } = match.entry;
      if (found.has(name) || !applies(match.entry, run)) continue;
      const isSaved = loses === "stash" ? before === "applied" && has(run, "drop") : isOneOf(before ?? "", SAFE);
      if (isSaved && isOneOf(loses ?? "", "changes|paths|stash")) continue;
      const effectIf = (entry: ProgramEntry) => effectOf({ ...match, entry }, run, { ...reading, at }, around);
      // The stash that the line has just made contains what is still uncommitted in the repository.
      const dropsNewStash = loses === "stash" && before === "stashed";
      const effect = (dropsNewStash ? await effectIf({ ...match.entry, loses: "changes" }) : undefined) ??
        await effectIf(match.entry);
      if (effect === undefined) continue;
      found.add(name);
      effects.push(effect);
    }
  }
  return effects;
}

/**
 * Returns whether a command only asks for help, with `help` first or `-h` last. File effects skip this check, because
 * to a file tool these words mean something else. `-h` must be last, because database clients take a host after it.
 */
function asksForHelp({ program, args }: Run): boolean {
  return args[0] === "help" || args.at(-1) === "-h" && program !== "shutdown";
}

type Saved = "staged" | "committed" | "stashed" | "applied" | undefined;

/** The states in which the work tree has no changes left to lose. */
const SAFE = "committed|stashed";

/**
 * Returns what work is saved after a Git command. The repository is inspected before the line runs, so its state does
 * not show that an earlier command of the line will have saved the work.
 */
function savedAfter(run: Run, before: Saved): Saved {
  const [subcommand, ...rest] = run.args;
  const { operands } = splitArguments(rest, { takesValue: (flag) => isOneOf(flag, "-m|--message") });
  if (subcommand === "add") return has(run, "-A|--all|.") ? "staged" : before;
  if (subcommand === "commit") return before === "staged" || has(run, "-a|--all") ? "committed" : before;
  if (subcommand !== "stash") return before;
  if (operands.join() === "apply") return "applied";
  return isOneOf(operands.join(), "|push|save|save,*") && !has(run, "-p|-k|-S|--keep-index|--staged")
    ? "stashed"
    : undefined;
}

function applies({ effect }: ProgramEntry, { place, feeds }: Run): boolean {
  // A token that goes straight into another command's arguments is not shown.
  if (effect === "secret") return feeds === undefined || feeds === "pipe";
  return place !== "container" || !isOneOf(effect, "root|outside|discard");
}

async function effectOf(
  { entry, rest }: Match<ProgramEntry>,
  run: Run,
  { files, runs, at }: Reading & { at: number },
  around: Surroundings,
): Promise<Effect | undefined> {
  const { effect: name, does, safer, loses, speaks } = entry;
  const operands = rest.filter((word) => !isFlag(word));
  // A work tree that the line itself creates has no earlier work to lose.
  if (loses === "worktree" && files.has(pathIn(run, operands[0] ?? "."))) {
    const path = pathIn(run, operands[0] ?? ".");
    if (!around.disk.isBlind && around.disk.kind(path) === undefined) return undefined;
  }
  if (loses !== undefined) {
    const each = await Promise.all(run.dirs.map((dir) => gitLosses(loses, { ...run, dirs: [dir] }, rest, around.disk)));
    const isScratch = zoneOf(around.disk.real(`${pathIn(run, ".")}/x`), around) === "scratch";
    if (isScratch && run.dirs.length === 1 || each.every((lost) => lost?.length === 0)) return undefined;
    const targets = each.flatMap((lost) => lost ?? []);
    const what = listed(targets, around, { areFiles: !isOneOf(loses, "stash|branch|tip") });
    const separator = isOneOf(loses, "changes|paths|worktree") ? " in" : ":";
    return { name, targets, does: targets.length === 0 ? does : `${does}${separator} ${what}`, safer };
  }
  if (speaks !== undefined) {
    if (isThrowaway(run, around)) return undefined;
    const scripts = run.args.flatMap((word) => files.get(pathIn(run, word)) ?? []);
    const statement = findDeletion(speaks, [...rest, run.input ?? "", ...scripts]) ??
      (speaks === "sql" ? destructiveScript(run, runs[at - 1], runs[at + 1]) : undefined);
    return statement === undefined
      ? undefined
      : { name, targets: [statement], does: `${does} with ${statement}`, safer };
  }
  const subcommands = run.args.slice(0, run.args.length - rest.length).filter((word) => !isFlag(word));
  const words = [run.program, ...subcommands, ...operands].map((word) => word.split(/\s/, 1).join());
  const shown = [...words.slice(0, MAX_WORDS_SHOWN), ...words.length > MAX_WORDS_SHOWN ? [UNKNOWN] : []].join(" ");
  return { name, targets: [...operands, ...branchOf(run, around)], does: `${does} (${shown})`, safer };
}

/** Finds a script whose name suggests that it deletes data, among a SQL client's arguments, pipe and redirects. */
function destructiveScript(run: Run, before: Run | undefined, after: Run | undefined): string | undefined {
  const piped = before?.feeds === "pipe" ? before.args : [];
  const redirected = after?.program === "" ? after.accesses.filter(({ role }) => role === "read") : [];
  const names = [...run.args, ...piped, ...redirected.map(({ path }) => path)].map(baseName);
  // MySQL's dumps drop each table before they create it.
  const pattern = isOneOf(run.program, "mysql|mariadb") ? `${DELETING_SCRIPTS}|*dump*|*backup*` : DELETING_SCRIPTS;
  return names.find((name) => /^\S+\.sql(\.gz)?$/.test(name) && isOneOf(name, pattern));
}

/**
 * Returns whether a SQL client can lose no real data: its database is in memory, read-only, in a scratch directory, or
 * named like a test database.
 */
function isThrowaway(run: Run, around: Surroundings): boolean {
  if (isOneOf(run.program, "psql|mysql|mariadb")) {
    return run.args.some((word, at) => {
      const before = run.args[at - 1] ?? "";
      return /^(\w+_test|test_\w+)$/.test(word) && (!isFlag(before) || isOneOf(before, "-d|-D|--dbname|--database"));
    }) && !run.args.concat(run.input ?? []).some((text) =>
      /drop\s+(database|schema|role|user)|\buse\s|\\c/i.test(text)
    );
  }
  if (!isOneOf(run.program, "sqlite3|sqlite|duckdb")) return false;
  const isScratch = (word: string): boolean =>
    /^\S+\.(db|sqlite3?|duckdb)$/.test(word) &&
    (isOneOf(baseName(word), SAMPLES) || zoneOf(around.disk.real(pathIn(run, word)), around) === "scratch");
  return has(run, ":memory:|-readonly") || run.args.some(isScratch);
}

/** Returns the current branch for a `git push`, which can act on that branch without naming it. */
function branchOf(run: Run, { disk }: Surroundings): string[] {
  const root = run.program === "git" && run.args[0] === "push" ? rootOf(pathIn(run, "."), disk) : undefined;
  const head = root === undefined ? undefined : disk.head(`${gitDirOf(root, disk)}/HEAD`);
  return /^ref: (.+)/.exec(head ?? "")?.slice(1) ?? [];
}
