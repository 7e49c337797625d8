// What a call of a shell or file tool would do.
import { type Effect, EFFECTS, MAX_EFFECT_CHARS, MAX_EFFECTS, MAX_TARGETS } from "../model/effect.ts";
import type { Access } from "./accesses.ts";
import { NO_DISK } from "./disk.ts";
import { fileEffects } from "./file_effects.ts";
import type { Surroundings } from "./project.ts";
import { anchor, type Reading } from "./shell/reading.ts";
import type { ToolUse } from "./tool_use.ts";

/** A call's effects, and the commands and files that they were worked out from. */
export interface Analysis {
  readonly effects: Effect[];
  readonly reading: Reading;
}

/** Works out what a call would do. It runs nothing but read-only Git commands. */
export async function analyse(use: ToolUse, around: Surroundings): Promise<Analysis> {
  const expandPath = (path: string): string => path.replace(/^file:\/\//, "").replace(/^~(?=\/|$)/, () => around.home);
  const dir = anchor(expandPath(use.dir ?? ""), around.cwd).replace(/(?<=.)\/$/, "");
  if (use.line !== undefined) {
    // Loading the shell parser is slow, and a file tool does not need it.
    const { effects, reading } = await (await import("./analyse_line.ts")).analyseLine(use.line, dir, around);
    return { effects: bounded(effects), reading };
  }
  const as = (role: Access["role"]) => (path: string): Access => ({ role, path: expandPath(path.trim()) });
  const accesses = [...use.reads.map(as("read")), ...use.lists.map(as("use")), ...use.writes.map(as("edit"))];
  const runs = [{ program: "", args: [], dirs: [dir], accesses, opaque: [] }];
  return {
    effects: bounded(await fileEffects(runs, around)),
    reading: { runs, variables: new Set(), files: new Map() },
  };
}

/** Returns the surroundings of a call on a machine that Heddle cannot inspect. Its directory is used as its project. */
export function unseenSurroundings(cwd: string | undefined): Surroundings {
  const dir = cwd?.startsWith("/") ? NO_DISK.real(cwd) : "/project";
  return { cwd: dir, project: dir, notesDirs: [], home: "/home/~", env: () => undefined, disk: NO_DISK };
}

/**
 * Merges duplicate effects, and truncates the rest to the limits for one call. Each effect name has an equal share of
 * the limit, so that one cannot crowd out the others.
 */
export function bounded(effects: readonly Effect[]): Effect[] {
  const text = (words: string): string =>
    words.replace(/[\uE000-\uE002]+/g, "…").slice(0, MAX_EFFECT_CHARS).toWellFormed();
  return EFFECTS.flatMap((name) => {
    const alike = Map.groupBy(effects.filter((effect) => effect.name === name), ({ does }) => does);
    return [...alike].slice(0, Math.floor(MAX_EFFECTS / EFFECTS.length)).map(([does, same]) => {
      const targets = [...new Set(same.flatMap(({ targets }) => targets))].slice(0, MAX_TARGETS).map(text);
      const safer = same[0]?.safer;
      return { name, targets, does: text(does), ...safer !== undefined && { safer } };
    });
  });
}
