import { sleep } from "../../host/clock.ts";
import { unlessMissing } from "../../host/failure.ts";
import { openDatabase } from "../../host/sqlite.ts";
import type { EmbeddedGate } from "../../mod.ts";
import { DIST, ROOT } from "../../tools/project.ts";
import { TOKEN } from "../http_load.ts";
import { findPeer, HEDDLE, median, medianMs, reportRatio, runOk, scratch } from "../measure.ts";

const PEER_CLIENT = "n11-deadbolt-client==2.0.0";
const CLIENT_ROUNDS = 7;
const CLIENT_DISPATCHES = 2000;
const EMBEDDED_ROUNDS = 21;
const PER_ROUND = 500;
const CALLERS = 64;
const PER_CALLER = 40;
const START_TRIES = 600;

/** What a dispatch costs, with its evidence and its outcome, through each library. */
export default async function libraries(): Promise<void> {
  using home = scratch();
  await embedded(home.dir);
  await pythonClient(home.dir);
}

async function embedded(dir: string): Promise<void> {
  const { openGate } = await import(`${DIST}/library/mod.js`);
  await using gate: EmbeddedGate = await openGate({ env: { HEDDLE_HOME: `${dir}/embedded` } });
  await gate.ensure("bench");
  await gate.policy("bench", { tools: ["work"] });
  const dispatch = async (count: number): Promise<void> => {
    for (let done = 0; done < count; done++) {
      const { decision, executed } = await gate.dispatch("bench", "work", () => 1);
      if (!executed) throw new Error(`a dispatch was denied: ${decision.reason}`);
    }
  };
  using db = openDatabase(`${dir}/bare.db`, { durable: true });
  db.exec("CREATE TABLE bare (n INTEGER)");
  const insert = db.prepare("INSERT INTO bare VALUES (?)");
  const { bare, one, many } = await medianMs({
    bare: () => Array.from({ length: PER_ROUND }, (_, n) => insert.run(n)),
    one: () => dispatch(PER_ROUND),
    many: () => Promise.all(Array.from({ length: CALLERS }, () => dispatch(PER_CALLER))),
  }, EMBEDDED_ROUNDS);
  const micros = { ours: one * 1000 / PER_ROUND, theirs: bare * 1000 / PER_ROUND, unit: "µs" };
  reportRatio("one embedded dispatch, beside a bare durable commit", micros, { atMost: 2 });
  const together = { ours: CALLERS * PER_CALLER * 1000 / many, unit: "a second" };
  for (const [what, ms] of Object.entries({ "one at a time": one, "bare commits": bare })) {
    const rates = { ...together, theirs: PER_ROUND * 1000 / ms };
    reportRatio(`${CALLERS} concurrent dispatches, beside ${what}`, rates, { atLeast: 12 });
  }
}

async function pythonClient(dir: string): Promise<void> {
  const python = findPeer("python3", "apt install python3 python3-pip");
  const deadbolt = findPeer("deadbolt", "cargo install n11-deadbolt");
  const peerPath = python && deadbolt && installPeerClient(python, `${dir}/peer-client`);
  if (!python || !deadbolt || !peerPath) return;
  await using ours = await startGate([HEDDLE, "gate"], `${dir}/ours`);
  await using theirs = await startGate([deadbolt], `${dir}/theirs`);
  const rate = (module: string, PYTHONPATH: string, env: Record<string, string>): number => {
    const argv = [python, "-B", `${ROOT}/bench/dispatch_rate.py`, module, "bench", String(CLIENT_DISPATCHES)];
    return Number(runOk(argv, { ...env, PYTHONPATH }));
  };
  const rounds = Array.from({ length: CLIENT_ROUNDS }, () => ({
    ours: rate("heddle_client", `${ROOT}/clients/python`, ours.env),
    theirs: rate("deadbolt_client", peerPath, theirs.env),
  }));
  reportRatio("sequential Python dispatches, beside DeadBolt's client and sidecar", {
    ours: median(rounds.map((round) => round.ours)),
    theirs: median(rounds.map((round) => round.theirs)),
    unit: "a second",
  }, { atLeast: 3 });
}

function installPeerClient(python: string, target: string): string | undefined {
  try {
    runOk([python, "-m", "pip", "install", "--quiet", "--target", target, PEER_CLIENT]);
    return target;
  } catch {
    console.log(`  skipped: pip could not install ${PEER_CLIENT}`);
    return undefined;
  }
}

/** Starts either sidecar on a Unix socket, its clients' default, with one agent. */
async function startGate(command: string[], dir: string): Promise<{ env: Record<string, string> } & AsyncDisposable> {
  const socket = `${dir}/gate.sock`;
  const state = { DEADBOLT_DB: `${dir}/gate.db`, DEADBOLT_EVENTS: `${dir}/events.jsonl`, HEDDLE_STORE: "" };
  const env = { ...state, DEADBOLT_SOCK: socket, DEADBOLT_TOKEN: TOKEN };
  runOk([...command, "ensure", "--agent", "bench", "--activity-renewal"], env);
  runOk([...command, "policy", "--agent", "bench", "--tools", "work"], env);
  const [program = "", ...args] = [...command, "serve", "--bind", socket];
  const child = new Deno.Command(program, { args, env, stdout: "null" }).spawn();
  for (let tries = 0; tries < START_TRIES && !unlessMissing(() => Deno.statSync(socket)); tries++) await sleep(50);
  return { env, [Symbol.asyncDispose]: () => child[Symbol.asyncDispose]() };
}
