/** The three names that the one executable answers to. */
export const PROGRAM_NAMES = ["heddle", "shuttle", "deadbolt"] as const;

/** One of the program's names. */
export type ProgramName = typeof PROGRAM_NAMES[number];

/** Launchers and shims pass their own path in a leading argument, since the runtime cannot see it. The last counts. */
export const CALLED_AS_FLAG = "--called-as=";

/** Learns the name that the program was called by, and the arguments that belong to the user. */
export async function calledAs(argv: readonly string[]): Promise<{ name: ProgramName; args: string[] }> {
  const args = [...argv];
  let path: string | undefined;
  while (args[0]?.startsWith(CALLED_AS_FLAG)) path = args.shift()?.slice(CALLED_AS_FLAG.length);
  return { name: programName(path ?? await argv0()), args };
}

/** Reads the program's name from a path, such as `/opt/bin/shuttle-v2` or `C:\bin\deadbolt.exe`. */
export function programName(path: string): ProgramName {
  const match = /(?:^|[/\\])(shuttle|deadbolt)[^/\\]*$/i.exec(path)?.[1]?.toLowerCase();
  return match === "shuttle" || match === "deadbolt" ? match : "heddle";
}

// Deno.execPath() resolves symlinks, and loading node:process costs as much as the whole start-up.
async function argv0(): Promise<string> {
  if (Deno.build.os === "linux") return Deno.readTextFileSync("/proc/self/cmdline").split("\0", 1)[0] ?? "";
  return (await import("node:process")).argv0;
}
