import { unlessMissing } from "../host/failure.ts";
import { ISOLATION_FLAGS } from "../host/self.ts";

/** The executable under test. */
export const HEDDLE: string = Deno.env.get("HEDDLE_BIN") ?? Deno.realPathSync(`${import.meta.dirname}/../dist/heddle`);

/** A bound on a ratio or a figure. */
export type Target = { atLeast: number } | { atMost: number };

/** A temporary directory, removed when disposed of. */
export function scratch(): { dir: string } & Disposable {
  const dir = Deno.makeTempDirSync({ prefix: "heddle-bench-" });
  return { dir, [Symbol.dispose]: () => Deno.removeSync(dir, { recursive: true }) };
}

/** Finds a peer program on PATH. When it is missing, says how to install it. */
export function findPeer(name: string, install: string): string | undefined {
  const paths = (Deno.env.get("PATH") ?? "").split(":").map((dir) => `${dir}/${name}`);
  const found = paths.find((path) => unlessMissing(() => Deno.statSync(path))?.isFile);
  if (found === undefined) console.log(`  skipped: ${name} is not on PATH (${install})`);
  return found;
}

/**
 * Runs a command to its end and gives its stdout.
 * @throws {Error} when it fails, since a failure is quick and would flatter the figure.
 */
export function runOk(argv: readonly string[], env: Record<string, string> = {}): string {
  const [program = "", ...args] = argv;
  const { code, stdout, stderr } = new Deno.Command(program, { args, env }).outputSync();
  if (code !== 0) throw new Error(`${argv.join(" ")} exited ${code}: ${new TextDecoder().decode(stderr)}`);
  return new TextDecoder().decode(stdout);
}

/**
 * Gives one of Claude Code's events to the hook.
 * @throws {Error} when the hook refuses it.
 */
export async function runHook(
  gate: { home: string; agent: string; flags?: string[]; command?: string[] },
  fields: object,
): Promise<void> {
  const event = { session_id: "s", hook_event_name: "PreToolUse", ...fields };
  const [program = HEDDLE, ...before] = gate.command ?? [];
  const args = [
    ...before,
    "gate",
    "hook",
    "--host",
    "claude-code",
    "--agent",
    gate.agent,
    "--wait",
    "0",
    ...gate.flags ?? [],
  ];
  const child = new Deno.Command(program, { args, env: { HEDDLE_HOME: gate.home }, stdin: "piped" }).spawn();
  await new Blob([JSON.stringify(event)]).stream().pipeTo(child.stdin);
  if (!(await child.status).success) throw new Error("the hook refused a call");
}

/** The yardstick for start-up: a job that runs an empty Deno program. */
export function emptyProgram(dir: string): () => void {
  Deno.writeTextFileSync(`${dir}/empty.js`, "");
  // Our own V8 flags could only slow it, and so flatter us.
  return () => runOk([Deno.execPath(), ...ISOLATION_FLAGS, `${dir}/empty.js`], { DENO_NO_UPDATE_CHECK: "1" });
}

/** The middle value. */
export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;
}

const WARM_UP_ROUNDS = 3;

/** Times jobs in turn, round after round, so that noise falls on all alike. Gives each one's median in ms. */
export async function medianMs<K extends string>(
  jobs: Record<K, (round: number) => unknown>,
  rounds = 31,
): Promise<Record<K, number>> {
  const timed = Object.entries<(round: number) => unknown>(jobs).map(([name, job]) => ({
    name,
    job,
    times: new Array<number>(),
  }));
  for (let round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
    for (const { job, times } of timed) {
      const startMs = performance.now();
      await job(round);
      if (round >= WARM_UP_ROUNDS) times.push(performance.now() - startMs);
    }
  }
  // Object.fromEntries forgets which keys it was given.
  return Object.fromEntries(timed.map(({ name, times }) => [name, median(times)])) as Record<K, number>;
}

/** The most memory that a running process has held, in MB. Linux only. */
export function peakMb(pid: number): number {
  return Number(/VmHWM:\s*(\d+)/.exec(Deno.readTextFileSync(`/proc/${pid}/status`))?.[1]) / 1024;
}

/** Runs a command to its end, discarding its output, and gives its time and peak memory. Linux only. */
export async function runMetered(
  argv: readonly string[],
  env: Record<string, string> = {},
): Promise<{ secs: number; peakMb: number }> {
  const [program = "", ...args] = argv;
  const startMs = performance.now();
  const child = new Deno.Command(program, { args, env, stdout: "null" }).spawn();
  let peak = 0;
  const sampler = setInterval(() => peak = unlessMissing(() => peakMb(child.pid)) || peak, 20);
  const { code } = await child.status;
  clearInterval(sampler);
  if (code !== 0) throw new Error(`${argv.join(" ")} exited ${code}`);
  return { secs: (performance.now() - startMs) / 1000, peakMb: peak };
}

/** Prints ours beside theirs, their ratio, and whether that meets the target. */
export function reportRatio(
  what: string,
  figures: { ours: number; theirs: number; unit: string },
  target?: Target,
): void {
  const { ours, theirs, unit } = figures;
  const ratio = ours / theirs;
  console.log(
    `  ${what}: ${round(ours)} beside ${round(theirs)} ${unit} = ${ratio.toFixed(2)}x${judge(ratio, target)}`,
  );
}

/** Prints one figure, and whether it meets the target. */
export function reportFigure(what: string, figure: { value: number; unit: string }, target?: Target): void {
  console.log(`  ${what}: ${round(figure.value)} ${figure.unit}${judge(figure.value, target)}`);
}

function judge(value: number, target?: Target): string {
  if (target === undefined) return "";
  const [met, bound] = "atLeast" in target
    ? [value >= target.atLeast, `at least ${target.atLeast}`]
    : [value <= target.atMost, `at most ${target.atMost}`];
  return ` (target ${bound}: ${met ? "met" : "MISSED"})`;
}

function round(value: number): string {
  return value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}
