// Works out which files a command touches, and how, from the tables of file tools.
import { type FileEntry, LOCAL_URL, type Role } from "./programs/entries.ts";
import { FILE_TOOLS } from "./programs/files.ts";
import { GIT_FILES } from "./programs/git.ts";
import { splitArguments } from "./split_arguments.ts";
import { baseName, type Command, has, isOneOf, lookUp } from "./words.ts";

/** What is done to one file. */
export interface Access {
  readonly role: Exclude<Role, "text" | "pattern" | "sed" | "awk" | "form">;
  /** The path as written. It may be relative, a glob, or partly unknown. */
  readonly path: string;
  /** Where it is copied, moved or sent. */
  readonly to?: string;
}

/** What a command does with its arguments. */
export interface Usage {
  readonly accesses: readonly Access[];
  /** The arguments and input whose use is not known. */
  readonly opaque: readonly string[];
}

type Argument = { readonly role: Role; readonly path: string };

const TABLE: readonly FileEntry[] = [...FILE_TOOLS, ...GIT_FILES];
const FIRST_ONLY = "pattern|sed|awk";
const SCRIPT_FLAGS = "-f|--file|--from-file";
const REMOTE = /^([a-z\d]+:\/\/|[^/:]+:)/i;
/** Flags whose value is free text or a filter, and not a file, in any program. */
const PROSE_FLAG = /^(-m|--(message|body|title|description|reason|grep|prompt|exclude|ignore)(-[a-z]+)?)(=|$)/;
/** The commands of sed that open a file or run a line, at the start of a command or after `s///`. */
const SED_OPENS = /(?:^|[;{\n/|#,$\d])[gip ]{0,4}[wWrRe] +([^\n]+)/g;
const AWK_OPENS = /system|getline|[>|] *["a-z(]|unlink|open|rename|`/i;

/** Returns what a command does with its arguments. For a program that is in no table, their use is unknown. */
export function usageOf(command: Command, input?: string): Usage {
  const [match] = lookUp(TABLE, withDashedFlags(command));
  const unknown = (match?.entry.isPartial ?? !match) ? withoutProse(command.args).concat(input ?? []) : [];
  if (match === undefined) return { accesses: [], opaque: unknown };
  const classified = classifyArguments(match.entry, match.rest);
  const opaque = classified.flatMap(({ role, path: script }) => {
    if (role === "sed") return Array.from(script.matchAll(SED_OPENS), ([, target = ""]) => target);
    return role === "awk" && AWK_OPENS.test(script) ? [script] : [];
  });
  return { accesses: toAccesses(command, classified), opaque: opaque.concat(unknown) };
}

/**
 * Returns whether a command keeps its input out of its output, such as by only counting it or printing only its keys.
 */
export function hidesInput(command: Command): boolean {
  if (has(command, "--password-stdin|--with-token")) return true;
  return isOneOf(command.program, "wc|*sum|*grep|rg|cut|awk|sed") &&
    (lookUp(TABLE, command)[0]?.entry.operands.endsWith("use...") ?? false);
}

/**
 * Returns whether a command sends its input to another machine as data. `inner` are the commands that it runs there.
 */
export function sendsInput([command, ...inner]: readonly Command[]): boolean {
  if (command === undefined || has(command, `${LOCAL_URL}|-l|-U|-z`) && command.program !== "ssh") return false;
  if (command.program === "ssh") return inner.some(({ program }) => isOneOf(program, "cat|tar|dd|tee"));
  return isOneOf(command.program, "nc|ncat|netcat") || command.program === "curl" && has(command, "@-|*=@-|-T=-");
}

/** Turns a read or a copy into a `send`, for a command whose output is uploaded. */
export function asSent(access: Access): Access {
  return access.role === "read" || access.role === "copy" ? { role: "send", path: access.path } : access;
}

/** Returns the arguments without the flags that take free text, such as `-m`, and without their values. */
export function withoutProse(args: readonly string[]): string[] {
  const followsProseFlag = (at: number): boolean => PROSE_FLAG.exec(args[at - 1] ?? "")?.at(-1) === "";
  return args.filter((word, at) => !PROSE_FLAG.test(word) && !followsProseFlag(at));
}

/** Rewrites the dashless flags of `dd` and `tar` in the usual form, as in `--if=FILE` and `-xf`. */
function withDashedFlags(command: Command): Command {
  const { program, args } = command;
  if (program === "dd") return { program, args: args.map((word) => `--${word}`) };
  return program === "tar" && /^[a-z]/i.test(args[0] ?? "") ? { program, args: args.with(0, `-${args[0]}`) } : command;
}

function classifyArguments(entry: FileEntry, args: readonly string[]): Argument[] {
  const flags = Object.entries(entry.values ?? {}) as [Role, string][];
  const roleOf = (flag: string): Role | undefined => flags.find(([, names]) => isOneOf(flag, names))?.[0];
  const { operands, values } = splitArguments(args, { takesValue: (flag) => roleOf(flag) !== undefined });
  const given = values.map(([flag, path]) => ({ role: roleOf(flag) ?? "use", path }));
  const isGiven = (wanted: string): boolean => given.some(({ role }) => isOneOf(role, wanted));
  const roles = entry.operands.split(" ").filter((role) =>
    !(isOneOf(role, FIRST_ONLY) && isGiven(FIRST_ONLY)) && !(role === "into" && isGiven("into"))
  );
  const repeats = roles.findIndex((role) => role.endsWith("..."));
  const roleAt = (at: number): string | undefined => {
    if (repeats < 0 || at <= repeats) return roles[at];
    return at === operands.length - 1 ? roles.at(-1) : roles[repeats];
  };
  return [
    ...operands.map((path, at) => ({ role: (roleAt(at)?.replace("...", "") ?? "name") as Role, path })),
    ...given,
    ...values.flatMap(([flag, path]): Argument[] =>
      isOneOf(flag, SCRIPT_FLAGS) && roleOf(flag) === "pattern" ? [{ role: "use", path }] : []
    ),
    ...entry.implied === undefined || isGiven(entry.implied) ? [] : [{ role: entry.implied, path: "." }],
  ];
}

function toAccesses(command: Command, classified: readonly Argument[]): Access[] {
  const into = classified.findLast(({ role }) => role === "into")?.path;
  const to = into ?? classified.find(({ role }) => role === "write")?.path;
  const isUpload = into !== undefined && REMOTE.test(into);
  const isLocalServer = has(command, `${LOCAL_URL}|--unix-socket|:*`);
  const keepsExisting = has(command, "-n|--no-clobber|--ignore-existing");
  return classified.flatMap(({ role, path }): Access[] => {
    switch (role) {
      case "text":
      case "pattern":
      case "sed":
      case "awk":
        return [];
      case "form": {
        const file = /^(?:[^=@:]*=)?[@<]([^;]+)/.exec(path)?.[1] ?? /^[\w-]+@([./~].*)/.exec(path)?.[1];
        return file === undefined || file === "-" ? [] : [{ role: isLocalServer ? "use" : "send", path: file }];
      }
      case "commit":
        // With `--force`, Git also adds the ignored files of a directory.
        return [path, ...has(command, "-f|--force") ? [`${path}/.*`] : []].map((path) => ({ role, path }));
      case "send":
        return [{ role: isLocalServer ? "use" : "send", path }];
      case "into": {
        if (isUpload) return [];
        const prunes = command.program === "rsync" && has(command, "--delete*");
        return [{ role, path }, ...prunes ? [{ role: "wipe", path: `${path}/*` } as const] : []];
      }
      case "copy":
      case "move":
      case "name": {
        if (isUpload) return REMOTE.test(path) ? [] : [{ role: isLocalServer ? "use" : "send", path, to }];
        if (into === undefined) return [{ role, path, to }];
        if (into === "/dev/null") return [{ role: role === "move" ? "delete" : "use", path }];
        // The destination may be a file or a directory, so count both the path itself and the file inside it.
        const replaced = path === "/dev/null" ? "empty" : keepsExisting ? "name" : "write";
        const written = [into, `${into}/${baseName(path)}`].map((path): Access => ({ role: replaced, path }));
        return REMOTE.test(path) ? written : [{ role, path, to }, ...written];
      }
      default:
        return path === "-" ? [] : [{ role, path }];
    }
  });
}
