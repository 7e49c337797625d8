import { SIGNATURES_IN_FLIGHT } from "../../seal/ed25519.ts";
import { emptyProgram, HEDDLE, medianMs, reportFigure, reportRatio, runMetered, runOk, scratch } from "../measure.ts";
import { rawEd25519Rates, TICKET, ticketLines, writeUnsealedLog } from "../workflow_data.ts";

/** HEDDLE_BENCH_RECORDS makes a quicker run. */
const LARGE_RECORDS = Number(Deno.env.get("HEDDLE_BENCH_RECORDS") ?? 1_000_000);
const SIGNED_RECORDS = Math.min(LARGE_RECORDS, 100_000);
const WAITING_SEEDS = 1000;
const SIGNATURES_PER_RECORD = 2;
const MEMORY = { atMost: 200 };

/** The workflow commands on a small log and a large one, signing and verifying in bulk, and a quiet `reconcile`. */
export default async function workflows(): Promise<void> {
  using home = scratch();
  const envFor = (name: string): Record<string, string> => ({ HEDDLE_HOME: `${home.dir}/${name}` });
  for (const records of [10, LARGE_RECORDS]) {
    writeUnsealedLog(`${home.dir}/${records}/shuttle`, records);
    if (records === LARGE_RECORDS) await wholeLog(envFor(String(records)));
    await singleRun(home.dir, envFor(String(records)), records);
  }
  await bulk(home.dir, envFor("bulk"));
  await quietReconcile(home.dir, envFor("seeds"));
}

async function wholeLog(env: Record<string, string>): Promise<void> {
  const jobs = {
    "index rebuild": ["status", "run-0"],
    "first status, which replays every run": ["status"],
    "status": ["status"],
    "audit": ["audit"],
    "first checkpoint": ["checkpoint"],
    "the next checkpoint": ["checkpoint"],
  };
  for (const [what, args] of Object.entries(jobs)) {
    const { secs, peakMb } = await runMetered([HEDDLE, ...args], env);
    const size = `${LARGE_RECORDS.toLocaleString("en-US")} of shuttle's records`;
    reportFigure(`${what}, ${size}, ${secs.toFixed(1)} s`, { value: peakMb, unit: "MB" }, MEMORY);
  }
}

async function singleRun(dir: string, env: Record<string, string>, records: number): Promise<void> {
  const { empty, ...commands } = await medianMs({
    empty: emptyProgram(dir),
    start: (round) => runOk([HEDDLE, "start", "ticket", `new-${round}`, "--agent", "bench"], env),
    advance: (round) => runOk([HEDDLE, "advance", `new-${round}`, "--step", "claim", "--agent", "bench"], env),
    "status RUN": (round) => runOk([HEDDLE, "status", `new-${round}`], env),
  });
  for (const [command, ours] of Object.entries(commands)) {
    const what = `${command} at ${records.toLocaleString("en-US")} records, beside an empty Deno program`;
    reportRatio(what, { ours, theirs: empty, unit: "ms" }, { atMost: 2 });
  }
}

async function bulk(dir: string, env: Record<string, string>): Promise<void> {
  Deno.writeTextFileSync(`${dir}/import.jsonl`, [...ticketLines(SIGNED_RECORDS)].join("\n"));
  const { signs } = await rawEd25519Rates();
  const imported = await runMetered([HEDDLE, "import-run", `${dir}/import.jsonl`, "--agent", "bench"], env);
  Deno.writeTextFileSync(`${dir}/keys.json`, runOk([HEDDLE, "keys", "list", "--json"], env));
  const { verifies } = await rawEd25519Rates();
  const audited = await runMetered([HEDDLE, "audit", "--keys", `${dir}/keys.json`], env);
  for (
    const [command, { secs }, theirs] of [["import-run", imported, signs], ["audit", audited, verifies]] as const
  ) {
    const ours = SIGNED_RECORDS * SIGNATURES_PER_RECORD / secs;
    const what = `${command}, beside WebCrypto with ${SIGNATURES_IN_FLIGHT} in flight`;
    reportRatio(what, { ours, theirs, unit: "signatures/s" }, { atLeast: 0.5 });
  }
  const size = `${SIGNED_RECORDS.toLocaleString("en-US")} sealed records`;
  reportFigure(`audit of ${size}`, { value: audited.peakMb, unit: "MB" }, MEMORY);
}

/** Only starts of `sd` are counted, so a few lines of shell can stand in for it: every seed is open. */
const COUNTING_SD = `#!/bin/sh
echo >> "$0.calls"
if [ "$1" = create ]; then echo "{\\"id\\": \\"sd-\${4##*:}\\", \\"status\\": \\"open\\"}"; exit; fi
shift; printf '['; before=
for id; do [ "$id" = --json ] || printf '%s{"id": "%s", "status": "open"}' "$before" "$id"; before=,; done; echo ']'
`;

async function quietReconcile(dir: string, home: Record<string, string>): Promise<void> {
  const env = { ...home, SHUTTLE_SD: `${dir}/sd` };
  Deno.writeTextFileSync(env.SHUTTLE_SD, COUNTING_SD, { mode: 0o755 });
  const at = "2026-08-01T00:00:00Z";
  const transitions = [{ step: "review", from: "open", to: "done", seed: { title: "Review it" } }];
  const starts = Array.from(
    { length: WAITING_SEEDS },
    (_, n) => ({ type: "start", run: `r${n}`, definition: "ticket", at }),
  );
  const records = [{ ...TICKET, transitions }, ...starts];
  Deno.writeTextFileSync(`${dir}/seeds.jsonl`, records.map((record) => JSON.stringify(record)).join("\n"));
  runOk([HEDDLE, "import-run", `${dir}/seeds.jsonl`, "--agent", "bench"], env);
  runOk([HEDDLE, "reconcile", "--agent", "bench"], env);
  Deno.removeSync(`${dir}/sd.calls`);
  const { secs } = await runMetered([HEDDLE, "reconcile", "--agent", "bench"], env);
  const what = `quiet reconcile of ${WAITING_SEEDS} waiting seeds, ${secs.toFixed(2)} s`;
  reportFigure(what, { value: Deno.statSync(`${dir}/sd.calls`).size, unit: "starts of sd" }, { atMost: 10 });
}
