import { messageOf } from "../../host/failure.ts";
import { absolute } from "../../host/paths.ts";
import { spawnGroup } from "../../host/process_group.ts";
import { settingsFrom } from "../../shuttle/shuttle.ts";
import { openLog } from "../open_log.ts";
import { type CheckResult, type DoctorContext, failure, passed, quoted, TIMEOUT_MS, warning } from "./check.ts";

/**
 * If a workflow has a seed step, checks that `sd` is installed, is the seeds program, and uses the same ledger when
 * cron runs it.
 */
export async function* checkSd({ env }: DoctorContext): AsyncGenerator<CheckResult> {
  using log = openLog(settingsFrom(env), env, { readOnly: true });
  await log.refresh();
  const versions = await Promise.all((await log.versions.names()).map((name) => log.versions.all(name)));
  const withSeeds = versions.flat().find(({ edges }) => edges.some(({ seed }) => seed))?.name;
  if (withSeeds === undefined) return yield passed("not needed: no workflow has a seed step");
  const program = env("SHUTTLE_SD") ?? "sd";
  const problem = await sdProblem(program);
  if (problem !== undefined) {
    const fix = "install seeds, and set SHUTTLE_SD to the full path of its sd, since cron has a short PATH";
    return yield failure(`workflow '${withSeeds}' has a seed step, but '${program}' ${problem}`, fix);
  }
  const [here, atHome] = await Promise.all([ledgerOf(program), ledgerOf(program, env("HOME"))]);
  if (here === undefined || atHome === undefined || here === atHome) {
    return yield passed(`'${program}' makes the seeds of workflows${here === undefined ? "" : `, in ${here}`}`);
  }
  yield warning(
    `'${program}' keeps seeds in ${here}, but in ${atHome} when it is run from the home directory, as by cron`,
    `begin cron's line with \`cd ${quoted(Deno.cwd())} &&\`, or name one ledger in ~/.config/seeds/config.toml`,
  );
}

/** Returns why a program is not a usable `sd`, or `undefined` if it is. A well-known text tool is also called `sd`. */
async function sdProblem(program: string): Promise<string | undefined> {
  try {
    const help = await ask([program, "create", "--help"]);
    return help.includes("--workflow-run") ? undefined : "is another program, or too old to know --workflow-run";
  } catch (error) {
    return error instanceof Deno.errors.NotFound ? "is not found" : `cannot be run: ${messageOf(error)}`;
  }
}

/**
 * Returns the ledger that `sd` uses from a directory. `sd` chooses it by its working directory, and silently creates a
 * new one if there is none.
 */
async function ledgerOf(program: string, cwd?: string): Promise<string | undefined> {
  try {
    const path = program.includes("/") ? absolute(program) : program;
    const { database_path, quipu_url } = JSON.parse(await ask([path, "where", "--json"], cwd));
    // Show only a URL's origin, since the rest may contain a password.
    return database_path ?? new URL(quipu_url).origin;
  } catch {
    return undefined;
  }
}

function ask(argv: string[], cwd?: string): Promise<string> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  return new Response(spawnGroup(argv, { stdin: "null", stdout: "piped", stderr: "null", cwd, signal }).stdout).text();
}
