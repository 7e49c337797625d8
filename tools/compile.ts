// Wraps the bundle in dist/ into one executable for each chosen target, under release/compiled/.
import { parseArgs } from "node:util";
import { Failure, messageOf } from "../host/failure.ts";
import { print } from "../host/output.ts";
import { V8_FLAG } from "../host/self.ts";
import { VERSION } from "../version.ts";
import { capture, DIST, namesIn, RELEASE, runTool, temporaryDir } from "./project.ts";
import { chooseTargets, executableName, type Target } from "./targets.ts";

// With its code cache, the executable would run what it finds under a known name in the shared temporary directory.
const FLAGS = ["-A", "--no-config", "--no-lock", "--no-remote", "--no-npm", "--no-check", "--no-code-cache"];

/**
 * Compiles one target into `outDir`, and returns the executable's path. An executable for this machine is also run, to
 * check it.
 * @throws {Failure} when the base runtime cannot be downloaded, or is the wrong one.
 */
export async function compile(target: Target, outDir = `${RELEASE}/compiled/${target}`): Promise<string> {
  const isHost = target === Deno.build.target;
  if (!isHost && Deno.env.has("DENORT_BIN")) {
    throw new Failure("bad_request", `DENORT_BIN names one runtime, and it cannot be checked for ${target}; unset it`);
  }
  const output = `${outDir}/${executableName(target)}`;
  await embed(target, output);
  if (!isHost) return output;
  const answer = await capture([output, "version"]).catch(() => undefined);
  if (answer?.stdout === `heddle ${VERSION}\n`) return output;
  Deno.removeSync(output);
  throw new Failure("failed", "the executable did not answer `version`, and was removed; is DENORT_BIN set?");
}

/** Writes the base runtime with the whole bundle embedded in it, and returns the runtime's list of what it embedded. */
export async function embed(target: Target, output: string): Promise<string> {
  using stage = temporaryDir();
  const names = namesIn(`${DIST}/lib`);
  for (const name of names) {
    Deno.copyFileSync(`${DIST}/lib/${name}`, `${stage.path}/${name}`);
    // A file's time is embedded with it, and would make each build differ.
    Deno.utimeSync(`${stage.path}/${name}`, 0, 0);
  }
  // The build hides lazy imports from the runtime, so each chunk has to be named.
  const includes = names.map((name) => `--include=./${name}`);
  const args = ["compile", ...FLAGS, V8_FLAG, "--target", target, "--output", output, ...includes, "main.js"];
  try {
    return (await capture([Deno.execPath(), ...args], { cwd: stage.path })).stderr;
  } catch (error) {
    if (!messageOf(error).includes("Setting up base binary")) throw error;
    const advice = "`deno task build` makes a program that needs no download";
    throw new Failure("no_runtime", `cannot download Deno's base runtime for ${target}; ${advice}`, { cause: error });
  }
}

if (import.meta.main) {
  await runTool("compile", async () => {
    const { values } = parseArgs({ args: Deno.args, options: { target: { type: "string" } } });
    for (const target of chooseTargets(values.target)) print(await compile(target));
  });
}
