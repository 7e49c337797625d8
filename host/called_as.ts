// How the program finds its own name and path. Nothing else differs between the compiled executable and a launcher.
import { absolute, IS_WINDOWS } from "./paths.ts";

/** The three names that the one executable answers to. */
export const PROGRAM_NAMES = ["heddle", "shuttle", "deadbolt"] as const;

/** One of the program's names. */
export type ProgramName = typeof PROGRAM_NAMES[number];

/**
 * Launchers and shims pass their own path in this leading argument, since the runtime cannot see it. If it is repeated,
 * the last one is used.
 */
export const CALLED_AS_FLAG = "--called-as=";

/** Returns the name that the program was called by, and the user's own arguments. */
export function calledAs(argv: readonly string[]): { name: ProgramName; args: string[] } {
  const args = [...argv];
  let path: string | undefined;
  while (args[0]?.startsWith(CALLED_AS_FLAG)) path = args.shift()?.slice(CALLED_AS_FLAG.length);
  return { name: programName(path ?? argv0()), args };
}

/** Reads the program's name from a path, such as `/opt/bin/shuttle-v2` or `C:\bin\deadbolt.exe`. */
export function programName(path: string): ProgramName {
  const match = /(?:^|[/\\])(shuttle|deadbolt)[^/\\]*$/i.exec(path)?.[1]?.toLowerCase();
  return match === "shuttle" || match === "deadbolt" ? match : "heddle";
}

/** How this process was started. */
export interface Start {
  /** Whether it is the compiled executable, and not a runtime that a launcher started. */
  readonly isExecutable: boolean;
  readonly argv0: string;
  readonly args: readonly string[];
  /** The running file, with symlinks resolved. */
  readonly execPath: string;
  /** The value of PATH. */
  readonly searchPath: string;
}

/**
 * Returns the absolute path that the program was started by, without resolving symlinks. That path stays valid after an
 * upgrade, while the versioned file behind it may not.
 */
export function startedPath(start: Start = thisStart()): string {
  const { isExecutable, argv0, args: [first = ""], execPath, searchPath } = start;
  if (!isExecutable) return first.startsWith(CALLED_AS_FLAG) ? absolute(first.slice(CALLED_AS_FLAG.length)) : execPath;
  const candidates = /[/\\]/.test(argv0)
    ? [argv0]
    : searchPath.split(IS_WINDOWS ? ";" : ":").map((dir) => `${dir || "."}/${argv0}`);
  // A parent can put anything in argv[0], so a path counts only if it leads to the running file.
  return candidates.map(absolute).find((path) => leadsTo(path, execPath)) ?? execPath;
}

function leadsTo(path: string, file: string): boolean {
  try {
    return Deno.realPathSync(path) === file;
  } catch {
    return false;
  }
}

function thisStart(): Start {
  return {
    isExecutable: Deno.build.standalone,
    argv0: argv0(),
    args: Deno.args,
    execPath: Deno.realPathSync(Deno.execPath()),
    searchPath: Deno.env.get("PATH") ?? "",
  };
}

/** Returns argv[0]. On Linux it reads /proc, because loading `process` costs as much as the rest of start-up. */
function argv0(): string {
  if (Deno.build.os === "linux") return Deno.readTextFileSync("/proc/self/cmdline").split("\0", 1)[0] ?? "";
  // deno-lint-ignore no-process-global -- importing node:process would load it for every command.
  return process.argv0;
}
