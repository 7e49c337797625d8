import assert from "node:assert/strict";
import type { EmbeddedGate, JsonObject } from "../../mod.ts";
import { send, startSidecar } from "../http_load.ts";
import { runHook } from "../measure.ts";
import { consoleAt } from "./served.ts";
import { flat, gateWith, heddleAt, linear, once, type Shape, times } from "./shape.ts";

/** A call in process is too quick to time alone. */
const CALLS = 100;
const REVIEWS_PER_AGENT = 50;
const RULES = [
  { id: "inside", tools: ["write"], require: "within(args.path, '/srv')" },
  { id: "no-keys", tools: ["write"], deny: "args.content.contains('PRIVATE KEY')" },
  { id: "positive", tools: ["rows"], require: "args.rows.all(row, row.n >= 0.0)" },
  { id: "ask", tools: ["refund"], review: "true" },
];
const AGENT = { idle: "none", tools: ["work", "write", "rows", "refund", "Write"], spend_cap: 1e6, rules: RULES };

const policyOf = (ids: string[]): object => ({ agents: Object.fromEntries(ids.map((id) => [id, AGENT])) });

function requireAllowed(reply: { decision?: unknown }): void {
  assert.equal(reply.decision, "allow", JSON.stringify(reply));
}

async function dispatchMany(gate: EmbeddedGate, agentId: string): Promise<void> {
  for (let done = 0; done < CALLS; done++) assert((await gate.dispatch(agentId, "work", () => 1)).executed);
}

const deepLineage: Shape = {
  of: "generations in a lineage",
  sizes: [10, 100],
  async make(home, size, stack) {
    const heddle = heddleAt(home);
    const gate = await gateWith(home, policyOf(["a0"]), stack);
    for (let n = 1; n <= size; n++) await gate.registerChild(`a${n - 1}`, `a${n}`);
    return {
      [`${CALLS} dispatches of the last`]: linear(() => dispatchMany(gate, `a${size}`)),
      [`${CALLS} dispatches of the first`]: flat(() => dispatchMany(gate, "a0")),
      "spend": linear(() => gate.spend(`a${size}`, 0.01)),
      "gate check": linear(() => heddle(`gate check --agent a${size} --tool work`)),
      "gate register-child": linear((round) => heddle(`gate register-child --parent a${size} --agent new${round}`)),
      "gate status": linear(() => heddle("gate status --json")),
      "gate show": linear(() => heddle("gate show")),
      "gate incident --html": linear((round) => heddle(`gate incident --agent a0 --html ${home}/${round}.html`)),
      "gate kill": once(linear(() => heddle("gate kill --agent a0"))),
    };
  },
};

const wideLineage: Shape = {
  of: "children of one agent",
  sizes: [10, 5000],
  async make(home, size, stack) {
    const heddle = heddleAt(home);
    const gate = await gateWith(home, policyOf(["root"]), stack);
    await Promise.all(times(size, (n) => gate.registerChild("root", `c${n}`)));
    await Promise.all(times(size, (n) => gate.admitCall(`c${n}`, "work")));
    const api = await consoleAt(home, stack);
    return {
      "console: agents": linear(() => api("agents", { toggled: ["root"], find: "" })),
      "log --agent": linear(() => heddle("log --agent root --last 20")),
      [`${CALLS} dispatches of a child`]: flat(() => dispatchMany(gate, "c1")),
      [`${CALLS} dispatches of the parent`]: flat(() => dispatchMany(gate, "root")),
      "gate register-child": flat((round) => heddle(`gate register-child --parent root --agent new${round}`)),
      "gate pause and resume": flat(() => ["pause", "resume"].map((command) => heddle(`gate ${command} --agent root`))),
      "gate status --agent": flat(() => heddle("gate status --agent root")),
      "gate apply": flat(() => heddle(`gate apply ${home}/policy.json`)),
      "checkpoint": linear(() => heddle("checkpoint")),
      "gate status": linear(() => heddle("gate status")),
      "gate show": linear(() => heddle("gate show")),
      "gate calls --unknown": linear(() => heddle("gate calls --unknown")),
      "gate incident": linear(() => heddle("gate incident --agent root")),
      "gate incident --html": once(linear(() => heddle(`gate incident --agent root --html ${home}/page.html`))),
      "gate backup": linear((round) => heddle(`gate backup ${home}/backup-${round}.db`)),
      "audit": linear(() => heddle("audit")),
      "bundle": linear((round) => heddle(`bundle ${home}/bundle-${round}`)),
      "doctor": linear(() => heddle("doctor")),
      "gate kill": once(linear(() => heddle("gate kill --agent root"))),
    };
  },
};

const pendingReviews: Shape = {
  of: "pending reviews",
  sizes: [REVIEWS_PER_AGENT, 1000],
  async make(home, size, stack) {
    const heddle = heddleAt(home);
    const agents = size / REVIEWS_PER_AGENT;
    const gate = await gateWith(home, policyOf(times(agents, (n) => `a${n}`)), stack);
    const ask = async (n: number): Promise<string> => {
      const decision = await gate.admitCall(`a${n % agents}`, "refund", { arguments: { n, note: "x".repeat(500) } });
      return decision.review_id ?? assert.fail(JSON.stringify(decision));
    };
    const ids = await Promise.all(times(size, ask));
    const api = await consoleAt(home, stack);
    return {
      [`${CALLS} dispatches`]: flat(() => dispatchMany(gate, "a0")),
      "console: inbox": linear(() => api("pulse", {})),
      "console: one review": flat(() => api("review", { id: ids.at(-1) })),
      "library: pending": linear(() => gate.pending()),
      "gate approve": flat((round) => heddle(`gate approve ${ids[round]}`)),
      "gate pending --agent": linear(() => heddle("gate pending --agent a0")),
      "gate pending": linear(() => heddle("gate pending --json")),
      "gate apply": linear(() => heddle(`gate apply ${home}/policy.json`)),
      "gate test": linear(() => heddle(`gate test ${home}/policy.json`)),
      "gate kill": once(flat(() => heddle("gate kill --agent a0"))),
    };
  },
};

const largeArguments: Shape = {
  of: "bytes of arguments",
  sizes: [1000, 1_000_000],
  async make(home, size, stack) {
    const gate = await gateWith(home, policyOf(["a"]), stack);
    const { url } = stack.use(await startSidecar(home));
    const text = { path: "/srv/notes", content: 'a "line" of text\n'.repeat(size / 20) };
    const rows = { rows: times(size / 125, (n) => ({ n, note: "x".repeat(100) })) };
    const admit = async (tool: string, args: JsonObject): Promise<void> =>
      requireAllowed(await gate.admitCall("a", tool, { arguments: args }));
    const post = async (tool: string, args: JsonObject): Promise<Record<string, unknown>> =>
      await send({ url: `${url}/calls`, body: { agent_id: "a", tool, arguments: args } });
    const event = { tool_name: "Write", tool_input: { file_path: `${home}.txt`, content: text.content } };
    return {
      "admitCall, one long text": linear(() => admit("write", text)),
      "admitCall, many rows": linear(() => admit("rows", rows)),
      "/calls, one long text": linear(async () => requireAllowed(await post("write", text))),
      "/calls, many rows": linear(async () => requireAllowed(await post("rows", rows))),
      "/calls, for review": linear(async () => assert.equal((await post("refund", rows)).code, "needs_human")),
      "gate pending": linear(() => heddleAt(home)("gate pending")),
      "gate hook": linear((round) => runHook({ home, agent: "a" }, { ...event, cwd: "/", tool_use_id: `${round}` })),
    };
  },
};

/** The ways in which a gate's input grows. */
export const GATE_SHAPES: Shape[] = [deepLineage, wideLineage, pendingReviews, largeArguments];
