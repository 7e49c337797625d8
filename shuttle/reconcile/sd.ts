import { withTimeout } from "../../host/clock.ts";
import { Failure, messageOf } from "../../host/failure.ts";
import { endGroup, spawnGroup } from "../../host/process_group.ts";
import { readReply } from "../../host/read_reply.ts";
import { isObject, type JsonObject } from "../../seal/json.ts";

/** A work item of seeds, as `sd` reports it. */
export type Seed = JsonObject & { id: string; status: string };

/** A request for a seed. Repeating it with the same run, step and visit returns the same seed. */
export interface SeedRequest {
  runIri: string;
  step: string;
  visit: number;
  title: string;
  labels: readonly string[];
}

/** The `sd` program, for the length of one pass. Each call throws a `Failure` when it fails. */
export interface Sd {
  /** Makes a seed, or finds it. */
  create(request: SeedRequest): Promise<Seed>;
  show(ids: readonly string[]): Promise<Seed[]>;
}

/**
 * After this many timeouts in a row, assume that `sd` itself is down. Trying every seed would delay many scheduled
 * passes.
 */
const MAX_TIMEOUTS_IN_A_ROW = 5;
const MAX_STDERR_CHARS = 400;
/** Room for 250 seeds with long descriptions. */
const MAX_REPLY_BYTES = 64 << 20;
const GRACE_MS = 500;

type Output = [status: Deno.CommandStatus, stdout: string, stderr: string];

/** Runs `program` with no shell, in our environment and directory. Nothing is looked up until a seed is needed. */
export function openSd(program: string, timeoutSecs: number): Sd {
  let timeouts = 0;
  const call = async (args: string[]): Promise<Seed[]> => {
    if (timeouts >= MAX_TIMEOUTS_IN_A_ROW) {
      throw new Failure("sd_failed", `sd was skipped after ${timeouts} timeouts in a row`);
    }
    const output = await runWithin([program, ...args, "--json"], timeoutSecs);
    timeouts = output === undefined ? timeouts + 1 : 0;
    if (output === undefined) throw new Failure("sd_failed", `sd ${args[0]} gave no answer in ${timeoutSecs} s`);
    return parseSeeds(`sd ${args[0]}`, output);
  };
  return {
    async create({ runIri, step, visit, title, labels }): Promise<Seed> {
      const [seed, ...more] = await call([
        "create",
        title.startsWith("-") ? `--title=${title}` : title,
        ...flag("--workflow-run", runIri),
        ...flag("--step", step),
        ...flag("--visit", String(visit)),
        ...labels.length > 0 ? flag("--labels", labels.join(",")) : [],
      ]);
      if (seed === undefined || more.length > 0) {
        throw new Failure("sd_failed", "sd create did not answer with one seed");
      }
      return seed;
    },
    show: (ids) => call(["show", ...ids]),
  };
}

/**
 * Returns the arguments for a flag. A value that begins with a dash is joined with `=`, or it would be read as a flag.
 */
function flag(name: string, value: string): string[] {
  return value.startsWith("-") ? [`${name}=${value}`] : [name, value];
}

async function runWithin(argv: string[], timeoutSecs: number): Promise<Output | void> {
  let child: Deno.ChildProcess;
  try {
    child = spawnGroup(argv, { stdin: "null", stdout: "piped", stderr: "piped" });
  } catch (cause) {
    const why = cause instanceof Deno.errors.NotFound ? "not found" : `cannot be run: ${messageOf(cause)}`;
    throw new Failure("sd_failed", `'${argv[0]}' ${why}; install seeds, or set SHUTTLE_SD to its sd`, { cause });
  }
  const read = (stream: ReadableStream<Uint8Array>): Promise<string> => readReply(stream, "sd", MAX_REPLY_BYTES);
  let output: Output | void = undefined;
  try {
    output = await withTimeout(timeoutSecs * 1000, Promise.all([child.status, read(child.stdout), read(child.stderr)]));
  } finally {
    if (output === undefined) await endGroup(child, GRACE_MS);
  }
  return output;
}

function parseSeeds(command: string, [{ code }, stdout, stderr]: Output): Seed[] {
  if (code !== 0) {
    const said = stderr.trim().slice(0, MAX_STDERR_CHARS);
    throw new Failure("sd_failed", `${command} exited ${code}: ${said}`);
  }
  let seeds: unknown[];
  try {
    seeds = [JSON.parse(stdout)].flat();
  } catch (cause) {
    throw new Failure("sd_failed", `${command} did not answer with JSON`, { cause });
  }
  if (seeds.every(isSeed)) return seeds;
  throw new Failure("sd_failed", `${command} answered with something that has no id or status`);
}

function isSeed(value: unknown): value is Seed {
  return isObject(value) && typeof value.id === "string" && value.id !== "" && typeof value.status === "string";
}
