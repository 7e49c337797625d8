import { type Effect, EFFECTS } from "../model/effect.ts";
import type { Analysis } from "./analyse.ts";
import { commandEffects, PROGRAMS } from "./command_effects.ts";
import { fileEffects } from "./file_effects.ts";
import type { ProgramEntry } from "./programs/entries.ts";
import type { Surroundings } from "./project.ts";
import { readPlainLine } from "./shell/read_plain_line.ts";
import { type Machine, pathIn, type Reading } from "./shell/reading.ts";
import { splitArguments } from "./split_arguments.ts";
import { isDryRun, isOneOf } from "./words.ts";

const PROBLEMS = { syntax: "is not valid Bash", size: "is too large to read" };

/** Finds every command that a shell line would run from `dir`. It loads the parser only if the line needs it. */
export async function readLine(line: string, dir: string, machine: Machine): Promise<Reading> {
  return readPlainLine(line, dir, machine) ?? (await import("./shell/read_line.ts")).parseLine(line, dir, machine);
}

/** Works out the effects of a shell line that runs in `dir`. A line that cannot be parsed has every effect. */
export async function analyseLine(line: string, dir: string, around: Surroundings): Promise<Analysis> {
  const reading = await readLine(line, dir, around);
  if (reading.problem !== undefined) {
    const does = `${PROBLEMS[reading.problem]}, so it could do anything`;
    return { reading, effects: EFFECTS.map((name) => ({ name, targets: [], does })) };
  }
  const runs = reading.runs.filter((run) => !isDryRun(run));
  const newTrees = runs.filter(({ program, args }) => program === "git" && args[0] === "worktree" && args[1] === "add")
    .flatMap((run) => {
      const { operands } = splitArguments(run.args.slice(2), { takesValue: (flag) => isOneOf(flag, "-b|-B|--reason") });
      // Git refuses a directory that has files in it.
      return operands.slice(0, 1).map((path) => pathIn(run, path)).filter((path) => !around.disk.kind(path));
    }).slice(0, 16).map(around.disk.real);
  const downloads = runs.filter((run) => run.runs === "downloaded").slice(0, 1).map((): Effect => ({
    name: "download-run",
    targets: runs.flatMap(({ args }) => args.filter((word) => /^https?:\/\//.test(word))),
    does: "runs a script straight from the network",
  }));
  const effects = [
    await commandEffects(reading, around, PROGRAMS),
    await fileEffects(runs, around, newTrees),
    downloads,
  ];
  return { reading, effects: effects.flat() };
}

/** Works out a line's effects from a policy's `programs` entries, instead of the built-in tables. */
export async function ownEffects(
  line: string,
  around: Surroundings,
  table: readonly ProgramEntry[],
): Promise<Effect[]> {
  return await commandEffects(await readLine(line, around.cwd, around), around, table);
}
