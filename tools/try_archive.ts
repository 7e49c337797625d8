// Tries this machine's archive in release/assets/ as a user would get it, then runs the black-box tests against it.
import { parseArgs } from "node:util";
import { PROGRAM_NAMES } from "../host/called_as.ts";
import { Failure } from "../host/failure.ts";
import { write } from "../host/output.ts";
import { IS_WINDOWS } from "../host/paths.ts";
import { sha256Hex } from "../seal/sha256.ts";
import { VERSION } from "../version.ts";
import { capture, RELEASE, ROOT, runTool, temporaryDir } from "./project.ts";
import { archiveName, archiveStem, chooseTargets, executableName, isWindows, type Target } from "./targets.ts";

/** The other tests need signals, Unix sockets, file modes or a POSIX shell. */
const WINDOWS_TESTS = ["tests/release/portable_test.ts"];
const TESTS = IS_WINDOWS ? WINDOWS_TESTS : ["--ignore=tests/peers,tests/ci", "tests"];

/**
 * Checks an archive's checksum, unpacks it into `into` with the system's `tar`, and runs `version` under each of the
 * program's names. Returns the path of `heddle`.
 * @throws {Failure} at the first thing that is wrong.
 */
export async function unpackArchive(target: Target, { from, into }: { from: string; into: string }): Promise<string> {
  const name = archiveName(target);
  const digest = sha256Hex(Deno.readFileSync(`${from}/${name}`));
  if (!Deno.readTextFileSync(`${from}/checksums.txt`).split("\n").includes(`${digest}  ${name}`)) {
    throw new Failure("failed", `${name} does not have the checksum that checksums.txt gives`);
  }
  // Git's tar, which may come first on Windows, cannot read a zip.
  const tar = IS_WINDOWS ? `${Deno.env.get("SystemRoot")}\\System32\\tar.exe` : "tar";
  await capture([tar, "-xf", `${from}/${name}`], { cwd: into });
  const dir = `${into}/${archiveStem(target)}`;
  for (const program of PROGRAM_NAMES) {
    // Only cmd.exe runs the shims.
    const command: [string, ...string[]] = isWindows(target)
      ? ["cmd", "/d", "/c", `.\\${program}`]
      : [`${dir}/${program}`];
    const { stdout } = await capture([...command, "version"], { cwd: dir });
    if (stdout !== `${program} ${VERSION}\n`) throw new Failure("failed", `${program} version said '${stdout.trim()}'`);
  }
  return `${dir}/${executableName(target)}`;
}

if (import.meta.main) {
  await runTool("try:archive", async () => {
    const { values } = parseArgs({ args: Deno.args, options: { target: { type: "string" } } });
    for (const target of chooseTargets(values.target)) {
      using place = temporaryDir();
      const heddle = await unpackArchive(target, { from: `${RELEASE}/assets`, into: place.path });
      write((await capture([heddle, "drill"], { cwd: place.path })).stdout);
      const args = ["test", "-A", "--no-check", "--parallel", ...TESTS];
      const tests = new Deno.Command(Deno.execPath(), { args, cwd: ROOT, env: { HEDDLE_BIN: heddle } }).spawn();
      if (!(await tests.status).success) throw new Failure("failed", `the tests fail against ${archiveName(target)}`);
    }
  });
}
