import assert from "node:assert/strict";
import type { EmbeddedGate, JsonObject } from "../../mod.ts";
import { consoleAt, sidecarAt } from "./served.ts";
import { flat, gateWith, heddleAt, linear, once, type Shape, times, workflowsAt } from "./shape.ts";

const BATCH = 500;
const LASTING = { idle: "none", journal: "30d" };
const FOR_EVER = "2999-01-01";

async function call(gate: EmbeddedGate, agentId: string, tool: string, args: JsonObject): Promise<void> {
  const { executed, decision } = await gate.dispatch(agentId, tool, () => {}, { arguments: args });
  assert(executed, JSON.stringify(decision));
}

async function inBatches(count: number, work: (index: number) => Promise<unknown>): Promise<void> {
  for (let done = 0; done < count; done += BATCH) {
    await Promise.all(times(Math.min(BATCH, count - done), (offset) => work(done + offset)));
  }
}

const longJournal: Shape = {
  of: "calls in the journal",
  sizes: [200, 8000],
  async make(home, size, stack) {
    const heddle = heddleAt(home);
    const agent = { ...LASTING, tools: ["Bash"], rules: [{ id: "ask", effects: ["publish"], review: true }] };
    const gate = await gateWith(home, { agents: { busy: agent, quiet: agent } }, stack);
    const shell = (agentId: string) => (n: number) => call(gate, agentId, "Bash", { command: `make test CASE=${n}` });
    await inBatches(10, shell("quiet"));
    await inBatches(size, shell("busy"));
    await gate.close();
    const api = await consoleAt(home, stack);
    return {
      "log --last": flat(() => heddle("log --last 50")),
      "log --agent": flat(() => heddle("log --agent quiet")),
      "log --denied": linear(() => heddle("log --denied")),
      "log --grep": linear(() => heddle("log --grep CASE=77 --last 3")),
      "log --json": once(linear(() => heddle("log --json"))),
      "gate status": flat(() => heddle("gate status")),
      "gate calls": linear(() => heddle("gate calls")),
      "console: activity": flat(() => api("events", { kinds: ["allow", "deny"] })),
      "console: chart": linear(() => api("chart", {})),
      "gate apply --replay": once(linear(() => heddle(`gate apply ${home}/policy.json --dry-run --replay 1d`))),
      "the first checkpoint": once(linear(() => heddle("checkpoint"))),
      "a later checkpoint": flat(() => heddle("checkpoint")),
      "acknowledge": once(linear(() => heddle("acknowledge"))),
      "bundle --journal": once(linear(() => heddle(`bundle ${home}/bundle --journal`))),
      "audit of it": once(linear(() => heddle(`audit ${home}/bundle`))),
      "log --bundle": once(linear(() => heddle(`log --bundle ${home}/bundle --last 50`))),
      "gate backup --journal": once(linear(() => heddle(`gate backup ${home}/backup.db --journal`))),
      "gate forget CALL": flat((round) => heddle(`gate forget ${60 + round}`)),
      "gate forget --agent": once(linear(() => heddle("gate forget --agent busy"))),
      "gate archive": once(linear(() => heddle(`gate archive --before ${FOR_EVER}`))),
      "gate archive, with nothing old": flat(() => heddle("gate archive --before 30d")),
      "log --last, from the archive": flat(() => heddle("log --last 50")),
      "log --agent, from the archive": linear(() => heddle("log --agent quiet")),
      "gate archive --detach": once(linear(() => heddle(`gate archive --detach ${FOR_EVER}`))),
    };
  },
};

const signedApprovals: Shape = {
  of: "signed approvals",
  sizes: [10, 200],
  async make(home, size, stack) {
    const heddle = heddleAt(home);
    Deno.writeTextFileSync(`${home}/keys.ttl`, heddle("keys init ann") + heddle("keys init heddle/operator"));
    using workflows = await workflowsAt(home);
    const approvers = { ann: [await workflows.initKey("ann")] };
    const agents = { a: { ...LASTING, tools: ["pay"], rules: [{ id: "ask", review: true }] } };
    const gate = await gateWith(home, { approvers, agents }, stack);
    const ask = async (n: number): Promise<string> =>
      (await gate.admitCall("a", "pay", { arguments: { n } })).review_id ?? assert.fail();
    for (let n = 0; n < size; n++) {
      await gate.approve(await ask(n), { as: "ann" });
      await call(gate, "a", "pay", { n });
    }
    const { url } = await sidecarAt(home, stack);
    let asked = size;
    return {
      "library: approve": flat(async () => gate.approve(await ask(asked++), { as: "ann" })),
      "gate approve --as": flat(async () => heddle(`gate approve ${await ask(asked++)} --as ann`)),
      "the same, through a sidecar": flat(async () =>
        heddle(`gate approve ${await ask(asked++)} --as ann --serve-sock ${url}`)
      ),
      "gate pending --all": flat(() => heddle("gate pending --all")),
      "audit --keys": linear(() => heddle(`audit --keys ${home}/keys.ttl`)),
      "the first checkpoint": once(linear(() => heddle("checkpoint"))),
      "a later checkpoint": linear(() => heddle("checkpoint")),
    };
  },
};

const RELEASE = {
  name: "release",
  initial: "draft",
  terminal: ["done"],
  transitions: [
    { step: "build", from: "draft", to: "ready", by: ["ci"], sets: ["digest"] },
    { step: "retry", from: "ready", to: "ready", by: ["ci"], confirms: ["digest"] },
    { step: "finish", from: "ready", to: "done" },
  ],
  states: {
    ready: { tools: ["deploy"], rules: [{ id: "it", require: "args.digest == run.digest", limit: { calls: 100 } }] },
  },
};

/** Makes a gate whose agent deploys through runs of `RELEASE`, with functions that build in a run and deploy it. */
async function releasing(home: string, stack: AsyncDisposableStack) {
  const workflows = stack.use(await workflowsAt(home));
  await workflows.define(RELEASE);
  await workflows.initKey("ci");
  const pin = { name: "release", tools: ["deploy"], run: "args.run" };
  const gate = await gateWith(home, { agents: { a: { ...LASTING, tools: ["deploy"], workflows: [pin] } } }, stack);
  return {
    workflows,
    step: (run: string, step: string) => workflows.advance(run, { step, agent: "ci", data: { digest: run } }),
    deploy: (run: string) => call(gate, "a", "deploy", { run, digest: run }),
  };
}

const gatedRuns: Shape = {
  of: "runs with fields",
  sizes: [10, 500],
  async make(home, size, stack) {
    const heddle = heddleAt(home);
    const { workflows, step, deploy } = await releasing(home, stack);
    for (const run of times(size, (n) => `r${n}`)) {
      await workflows.start("release", run, { agent: "a" });
      await step(run, "build");
      await deploy(run);
      if (/[^0]$/.test(run)) await step(run, "finish");
    }
    const [sidecar, api] = [await sidecarAt(home, stack), await consoleAt(home, stack)];
    const ask = sidecar.askAs("a");
    const open = `r${size - 10}`;
    return {
      "library: dispatch": flat(() => deploy(open)),
      "library: status": flat(() => workflows.status(open)),
      "library: list": linear(() => Array.fromAsync(workflows.list())),
      "/runs/start": flat((round) => ask("/runs/start", { workflow: "release", run: `new${round}` })),
      "library: advance": flat((round) => step(`new${round}`, "build")),
      "/runs/advance": flat((round) => ask("/runs/advance", { run: `new${round}`, step: "finish" })),
      "/runs/status": flat(() => ask("/runs/status", { run: open })),
      "/runs/history": flat(() => ask("/runs/history", { run: open })),
      "/runs/list": linear(() => ask("/runs/list", { open: true })),
      "/metrics": linear(() => sidecar.ask("/metrics")),
      "console: runs": linear(() => api("runs", {})),
      "console: one run": flat(() => api("run", { id: open })),
      "gate check": flat(() =>
        heddle("gate check --agent a --tool deploy --args", `{"run":"${open}","digest":"${open}"}`)
      ),
      "gate apply": flat(() => heddle(`gate apply ${home}/policy.json`)),
      "log --run": linear(() => heddle(`log --run ${open}`)),
      "prime": linear(() => heddle("prime --brief")),
      "doctor": once(linear(() => heddle("doctor"))),
      "the first checkpoint": once(linear(() => heddle("checkpoint"))),
      // It carries on the events of the open runs, which are a tenth of these.
      "a later checkpoint": linear(() => heddle("checkpoint")),
    };
  },
};

const retriedRun: Shape = {
  of: "retries in one run, each with a call",
  sizes: [10, 100],
  async make(home, size, stack) {
    const heddle = heddleAt(home);
    const { workflows, step, deploy } = await releasing(home, stack);
    await workflows.start("release", "r", { agent: "a" });
    for (let n = 0; n < size; n++) await step("r", n === 0 ? "build" : "retry").then(() => deploy("r"));
    return {
      "library: dispatch": linear(() => deploy("r")),
      "library: advance": linear(() => step("r", "retry")),
      "audit": linear(() => heddle("audit")),
      "log --run": linear(() => heddle("log --run r")),
    };
  },
};

/** The ways in which the two records grow together. */
export const RECORD_SHAPES: Shape[] = [longJournal, signedApprovals, gatedRuns, retriedRun];
