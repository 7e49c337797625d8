// The types of the tables in this folder.
import type { EffectName } from "../../model/effect.ts";
import type { CommandPattern } from "../words.ts";

/** The kind of work that a Git command discards. The command has its effect only if the repository has such work. */
export type Loss = "changes" | "paths" | "untracked" | "stash" | "branch" | "tip" | "worktree";

/** A language in which a database client is given statements. */
export type Language = "sql" | "redis" | "mongo" | "orm";

/** Commands that have an effect. For each effect, the first matching entry is used. */
export interface ProgramEntry extends CommandPattern {
  readonly effect: EffectName;
  /** Completes "It ...". */
  readonly does: string;
  readonly safer?: string;
  readonly loses?: Loss;
  /** The language of a database client. The command has the effect only if one of its statements deletes data. */
  readonly speaks?: Language;
}

/** What a program does with one of its arguments. */
export type Role =
  /** Not a file. */
  | "text"
  /** Text in the first operand, such as grep's pattern. The operand is absent if a flag supplies the text. */
  | "pattern"
  /** Like a pattern, but a script in sed's language or awk's. */
  | "sed"
  | "awk"
  /** A form field or request body, which names a file after `@`. */
  | "form"
  /** Looks at a file, but shows nothing of its contents. */
  | "use"
  | "read"
  | "copy"
  | "commit"
  | "send"
  /** May change it, but loses nothing: `mkdir`, or the target of a link. */
  | "name"
  /** Where copied or moved files go. */
  | "into"
  | "append"
  | "edit"
  | "write"
  | "empty"
  | "move"
  | "delete"
  /** Deletes it recursively. */
  | "wipe";

/** Commands for which the role of every argument is known. The first matching entry is used. */
export interface FileEntry extends CommandPattern {
  /** The role of each operand, with `...` after the one that repeats. */
  readonly operands: string;
  /** The flags that take a value, by that value's role. */
  readonly values?: Readonly<Partial<Record<Role, string>>>;
  /** A role that the current directory takes when no argument has it. */
  readonly implied?: Role;
  /** Set if its input, or a flag that is not listed, may name more files to change. */
  readonly isPartial?: boolean;
}

/** Commands that run another command. The first matching entry is used. */
export interface WrapperEntry extends CommandPattern {
  /** The flags that take a value. */
  readonly valued?: string;
  /** Flags that take no value, even though `valued` matches them. */
  readonly switches?: string;
  /** How many operands come before the command. */
  readonly skip?: number;
  /** Whether the command comes after `--`. */
  readonly afterDashes?: boolean;
  /** Whether the command's words are joined and given to a shell. */
  readonly joins?: boolean;
  /** The flags whose value is a shell line. */
  readonly line?: string;
  /** The flags whose value is the directory to run in. */
  readonly dir?: string;
  /** Where the command runs, if not on this machine. A `container` is thrown away afterwards. */
  readonly place?: "remote" | "container";
}

/** Builds the entries of one effect. Each row has a `run` pattern, a description, and any other fields. */
export function entries(
  effect: EffectName,
  rows: readonly (readonly [run: string, does: string, more?: Partial<ProgramEntry>])[],
): ProgramEntry[] {
  return rows.map(([run, does, more]) => ({ run, effect, does, ...more }));
}

/** Arguments that name this machine as the server. */
export const LOCAL_URL = "localhost*|127.0.0.1*|*//localhost*|*//127.0.0.1*|*//0.0.0.0*|*//[::1]*";
