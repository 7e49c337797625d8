// A one-liner in Python, JavaScript, Ruby, Perl or PHP is not parsed. Only calls on a literal string are recognised.
import type { Access } from "./accesses.ts";
import { quoted } from "./tool_use.ts";

/** What a piece of code visibly does, judging by its literal strings. */
export interface CodeUse {
  readonly accesses: readonly Access[];
  /** The shell lines that it runs. */
  readonly lines: readonly string[];
  /** Its string literals that could be a path or a word of a command. */
  readonly names: readonly string[];
  /** Whether it has any call that could change a file or start a program. */
  readonly mayChange: boolean;
  readonly startsProgram: boolean;
}

const STRING = /"([^"\n]*)"|'([^'\n]*)'|`([^`\n]*)`/g;
const FROM_HOME = /(?:(?:pathlib\.)?Path\.home|os\.homedir)\(\) ?[/+] ?(["'])\/?/g;
const STARTS_PROGRAM = /system|subprocess|exec|spawn|popen|passthru|`|%x|\bqx|\b(run|call|Command)\(/i;
const CHANGES_FILE =
  /write|dump\(|remove|unlink|\brm|rename|move|copy|replace|trunc|chmod|link|delete|touch|mkdir|inplace|save|put_|append|shutil|\bO_|["'][wax>][bt+>]?["' ]|r\+/i;

const ROLES: Readonly<Record<string, Access["role"]>> = {
  ...{ rmtree: "wipe", rmSync: "wipe", rmdirSync: "wipe", rm_rf: "wipe", rm_r: "wipe", removeSync: "wipe" },
  ...{ remove: "delete", unlink: "delete", unlinkSync: "delete" },
  ...{ writeFileSync: "write", writeFile: "write", file_put_contents: "write", appendFileSync: "append" },
  ...{ readFileSync: "read", file_get_contents: "read", read: "read" },
};
const RUNNERS = new Set(["system", "execSync", "exec", "popen", "run", "call", "check_call", "check_output", "Popen"]);
/**
 * Matches a call: a known function, any helpers such as `expanduser(` around its first argument, that argument, and the
 * text after it.
 */
const CALL = new RegExp(
  `\\b(open|Path|execute|executescript|${
    [...Object.keys(ROLES), ...RUNNERS].join("|")
  }) ?\\((?:[\\w.]{1,24}\\(){0,2}\\[?\\s?` +
    `(["'])([^"'\\n]{1,400})\\2(?=([^\\n]{0,80}))`,
  "g",
);

/** Finds what code does to files by name, and the shell lines that it runs. */
export function readCode(code: string, home: string): CodeUse {
  const startsProgram = STARTS_PROGRAM.test(code);
  const accesses: Access[] = [];
  const lines: string[] = [];
  const hasShell = /os\.(system|popen)|subprocess|child_process|^system/.test(code);
  const hasOwnTables = /:memory:|\/tmp\/|create table/i.test(code);
  for (const [whole, name = "", , text = "", after = ""] of code.replace(FROM_HOME, "$1~/").matchAll(CALL)) {
    if (name.startsWith("execute") && !hasOwnTables) lines.push(`sqlite3 ${quoted(text)}`);
    if (RUNNERS.has(name) && hasShell) {
      const others = whole.includes("[") ? stringsIn(after.split("]", 1).join()) : [];
      lines.push([text, ...others].join(" "));
    }
    const role = roleOf(name, after);
    // With a `+` after it, the literal is only the start of a path.
    if (role !== undefined && !/^ ?\+/.test(after)) accesses.push({ role, path: text.replace(/^~(?=\/|$)/, home) });
  }
  const names = stringsIn(code).filter((text) => !text.includes(" ") || /^[~/.]/.test(text));
  return { accesses, lines, names, startsProgram, mayChange: startsProgram || CHANGES_FILE.test(code) };
}

function roleOf(name: string, after: string): Access["role"] | undefined {
  if (name === "open") {
    const mode = /^\)*, *(?:mode=)?["'](\w)/.exec(after)?.[1];
    return mode === "w" ? "write" : mode === "a" ? "append" : "read";
  }
  if (name !== "Path") return ROLES[name];
  const method = /^\)(?:\.expanduser\(\))?\.(read|write|unlink)/.exec(after)?.[1];
  return method === "unlink" ? "delete" : method as "read" | "write" | undefined;
}

/**
 * Lists the string literals in some code. A quote of one kind may appear inside a string of another kind, so each
 * string is searched recursively.
 */
function stringsIn(code: string): string[] {
  const outer = Array.from(code.matchAll(STRING), (found) => found[1] ?? found[2] ?? found[3] ?? "");
  return outer.flatMap((text) => [text, ...stringsIn(text)]);
}
