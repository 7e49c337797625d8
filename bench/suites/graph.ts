import { isoSecond } from "../../host/clock.ts";
import { writeAll } from "../../host/private_files.ts";
import { toTurtle } from "../../quipu/rdf.ts";
import { quipuClient } from "../../quipu/server/quipu_client.ts";
import { IDENTITY_GRAPH, windowNames } from "../../quipu/windows.ts";
import { SIGNATURES_IN_FLIGHT } from "../../seal/ed25519.ts";
import { runRecordNodes, workflowNodes } from "../../shuttle/graph/record_nodes.ts";
import { DEFAULT_NAMESPACE } from "../../shuttle/model/iris.ts";
import { toWorkflow } from "../../shuttle/model/workflow.ts";
import { findPeer, HEDDLE, medianMs, reportFigure, reportRatio, runMetered, runOk, scratch } from "../measure.ts";
import { INSTALL_QUIPU, startQuipu } from "../quipu_server.ts";
import { rawEd25519Rates, TICKET, ticketLines } from "../workflow_data.ts";

/** HEDDLE_BENCH_RECORDS makes a quicker run. */
const LARGE_RECORDS = Number(Deno.env.get("HEDDLE_BENCH_RECORDS") ?? 1_000_000);
const SERVER_RECORDS = Math.min(LARGE_RECORDS, 2000);
const RECORDS_PER_RUN = 5;
const SIGNATURES_PER_RECORD = 2;
const SMALL_RUNS = 100;
/** The records that share one second, as those of one `reconcile` tick do. */
const BURST_RECORDS = 20;
const MONTH = "2026-08";

type Env = Record<string, string>;

const count = (value: number): string => value.toLocaleString("en-US");

/** Export, freeze and verify on the embedded graph, and export and verify on a quipu server. */
export default async function graph(): Promise<void> {
  using home = scratch();
  const small = signedLog(`${home.dir}/small`, SMALL_RUNS * RECORDS_PER_RUN);
  await embedded(small, signedLog(`${home.dir}/large`, LARGE_RECORDS));
  if (findPeer("quipu-server", INSTALL_QUIPU)) await server(small, signedLog(`${home.dir}/bursts`, SERVER_RECORDS));
}

/** Makes a home whose log holds a definition and this many sealed records, and whose key is registered. */
function signedLog(dir: string, records: number): Env {
  const env = { HEDDLE_HOME: dir, QUIPU_SERVER: "embedded" };
  {
    using file = Deno.createSync(`${dir}.jsonl`);
    ticketLines(records + 1).forEach((line, index) => {
      const at = isoSecond(Date.parse(TICKET.at) + Math.floor(index / BURST_RECORDS) * 1000);
      writeAll(file, `${line.replace(TICKET.at, at)}\n`);
    });
  }
  runOk([HEDDLE, "import-run", `${dir}.jsonl`, "--agent", "bench"], env);
  Deno.writeTextFileSync(`${dir}/keys.ttl`, runOk([HEDDLE, "keys", "init", "bench"], env));
  runOk([HEDDLE, "keys", "register", `${dir}/keys.ttl`], env);
  return env;
}

async function embedded(small: Env, large: Env): Promise<void> {
  const size = `${count(LARGE_RECORDS)} sealed records`;
  const raw = await rawEd25519Rates();
  const { secs, peakMb } = await runMetered([HEDDLE, "export"], large);
  reportRatio(
    `embedded export, beside WebCrypto with ${SIGNATURES_IN_FLIGHT} in flight`,
    { ours: LARGE_RECORDS * SIGNATURES_PER_RECORD / secs, theirs: raw.verifies, unit: "signatures/s" },
    { atLeast: 0.33 },
  );
  reportFigure(`embedded export of ${size}, ${secs.toFixed(1)} s`, { value: peakMb, unit: "MB" }, { atMost: 200 });
  runOk([HEDDLE, "export"], small);
  await verifyBoth("embedded", { small, large, records: LARGE_RECORDS });

  const frozen = await runMetered([HEDDLE, "freeze-window", MONTH], large);
  reportFigure(`freeze of ${size}, ${frozen.secs.toFixed(1)} s`, { value: frozen.peakMb, unit: "MB" });
  runOk([HEDDLE, "freeze-window", MONTH], small);
  await verifyBoth("embedded and frozen", { small, large, records: LARGE_RECORDS });
}

async function verifyBoth(where: string, homes: { small: Env; large: Env; records: number }): Promise<void> {
  const verify = (env: Env) => (round: number) => runOk([HEDDLE, "verify", `run-${round}`], env);
  const times = await medianMs({ ours: verify(homes.large), theirs: verify(homes.small) }, 15);
  const what = `verify RUN, ${where}, among ${count(homes.records / RECORDS_PER_RUN)} runs beside ${SMALL_RUNS}`;
  reportRatio(what, { ...times, unit: "ms" }, { atMost: 1.2 });
}

async function server(small: Env, bursts: Env): Promise<void> {
  await using forBaseline = await startQuipu();
  await using forBursts = await startQuipu();
  await using forSmall = await startQuipu();
  const baselineSecs = await oneRequestEach(forBaseline.url, `${bursts.HEDDLE_HOME}/shuttle/runs.jsonl`);
  const homes = { small: { ...small, QUIPU_SERVER: forSmall.url }, large: { ...bursts, QUIPU_SERVER: forBursts.url } };
  const { secs } = await runMetered([HEDDLE, "export"], homes.large);
  reportRatio(
    `export to quipu-server in bursts of ${BURST_RECORDS}, beside one request for each record`,
    { ours: SERVER_RECORDS / secs, theirs: SERVER_RECORDS / baselineSecs, unit: "records/s" },
    { atLeast: 2 },
  );
  runOk([HEDDLE, "export"], homes.small);
  for (const { HEDDLE_HOME, QUIPU_SERVER } of Object.values<Env>(homes)) {
    const client = quipuClient(QUIPU_SERVER ?? "", noEnv);
    const turtle = Deno.readTextFileSync(`${HEDDLE_HOME}/keys.ttl`).replace(/^.*?(?=@prefix)/s, "");
    await client.call("/graph/create", { graph: IDENTITY_GRAPH });
    await client.call("/knot", { graph: IDENTITY_GRAPH, turtle });
  }
  await verifyBoth("on quipu-server", { ...homes, records: SERVER_RECORDS });
}

const noEnv = (): undefined => undefined;

/** Sends the same triples as shuttle would. Only the requests are timed: no start-up, no signature, no Turtle. */
async function oneRequestEach(url: string, logPath: string): Promise<number> {
  const client = quipuClient(url, noEnv);
  const graph = windowNames(noEnv).base + MONTH;
  const requests = Deno.readTextFileSync(logPath).trim().split("\n").map((line, seq) => {
    const record = JSON.parse(line);
    const nodes = record.type === "define"
      ? workflowNodes(DEFAULT_NAMESPACE, toWorkflow(record))
      : runRecordNodes(DEFAULT_NAMESPACE, record, seq);
    return { graph, turtle: toTurtle(nodes), timestamp: record.at, actor: record.agent ?? "shuttle" };
  });
  await client.call("/graph/create", { graph });
  const startMs = performance.now();
  for (const request of requests) {
    if ((await client.call("/knot", request)).conforms !== true) throw new Error("the baseline's record was refused");
  }
  return (performance.now() - startMs) / 1000;
}
