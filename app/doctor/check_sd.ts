import { messageOf } from "../../host/failure.ts";
import { absolute } from "../../host/paths.ts";
import { spawnGroup } from "../../host/process_group.ts";
import { settingsFrom } from "../../shuttle/shuttle.ts";
import { openLog } from "../open_log.ts";
import { ANSWER_MS, failure, passed, type Patient, quoted, type Sign, warning } from "./check.ts";

/** Finds out whether `sd` is there, is seeds', and keeps its seeds where cron will look, if a workflow needs it. */
export async function* checkSd({ env }: Patient): AsyncGenerator<Sign> {
  using log = openLog(settingsFrom(env), env, { readOnly: true });
  await log.refresh();
  const versions = await Promise.all((await log.versions.names()).map((name) => log.versions.all(name)));
  const needy = versions.flat().find(({ edges }) => edges.some(({ seed }) => seed))?.name;
  if (needy === undefined) return yield passed("not needed: no workflow has a seed step");
  const program = env("SHUTTLE_SD") ?? "sd";
  const flaw = await sdFlaw(program);
  if (flaw !== undefined) {
    const fix = "install seeds, and set SHUTTLE_SD to the full path of its sd, since cron has a short PATH";
    return yield failure(`workflow '${needy}' has a seed step, but '${program}' ${flaw}`, fix);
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

/** Says why a program is not a usable `sd`, if it is not. A well-known text tool is called `sd` too. */
async function sdFlaw(program: string): Promise<string | undefined> {
  try {
    const help = await ask([program, "create", "--help"]);
    return help.includes("--workflow-run") ? undefined : "is another program, or too old to know --workflow-run";
  } catch (error) {
    return error instanceof Deno.errors.NotFound ? "is not found" : `cannot be run: ${messageOf(error)}`;
  }
}

/** `sd` finds its ledger from the directory that it runs in, and makes a new one without a word. */
async function ledgerOf(program: string, cwd?: string): Promise<string | undefined> {
  try {
    const path = program.includes("/") ? absolute(program) : program;
    const { database_path, quipu_url } = JSON.parse(await ask([path, "where", "--json"], cwd));
    // A URL may hold a password.
    return database_path ?? new URL(quipu_url).origin;
  } catch {
    return undefined;
  }
}

function ask(argv: string[], cwd?: string): Promise<string> {
  const signal = AbortSignal.timeout(ANSWER_MS);
  return new Response(spawnGroup(argv, { stdin: "null", stdout: "piped", stderr: "null", cwd, signal }).stdout).text();
}
