// Archiving and auditing a long history. HEDDLE_BENCH_RECORDS sets its length, and HEDDLE_BENCH_STORE names an unused
// PostgreSQL store to use in place of SQLite.
import assert from "node:assert/strict";
import { openGate } from "../../app/open_gate.ts";
import { ensure, registerChild } from "../../gate/controls/leases.ts";
import { setPolicy } from "../../gate/controls/set_policy.ts";
import { gateSettings } from "../../gate/store/settings.ts";
import { sleep } from "../../host/clock.ts";
import { HEDDLE, reportFigure, reportRatio, runMetered, scratch } from "../measure.ts";

const RECORDS = Number(Deno.env.get("HEDDLE_BENCH_RECORDS") ?? 1_000_000);
const AGENTS = 40;
const CALLS_PER_CONVERSATION = 500;
const ROUNDS_PER_BATCH = 10;
const TOOLS = ["Bash", "Read", "Edit", "Grep", "Write", "WebFetch"];
const ARCHIVED_SHARE = 0.8;
const MEMORY = { atMost: 200 };

export default async function retention(): Promise<void> {
  using temporary = scratch();
  const env: Record<string, string> = {
    HEDDLE_HOME: temporary.dir,
    HEDDLE_STORE: Deno.env.get("HEDDLE_BENCH_STORE") ?? "",
  };
  const { calls, cutMs } = await fill(env);
  const meter = async (name: string, line: string): Promise<void> => {
    const { secs, peakMb } = await runMetered([HEDDLE, ...line.split(" ")], env);
    reportFigure(`${name}, in ${secs.toFixed(1)} s`, { value: peakMb, unit: "MB" }, MEMORY);
  };
  await meter(`first checkpoint of ${RECORDS} records`, "checkpoint");
  await meter("the next checkpoint", "checkpoint");
  await archiveBesideCalls(env, () => meter("archive", `gate archive --before ${new Date(cutMs).toISOString()}`));
  await meter("audit of the segments", "audit");
  const dir = `${temporary.dir}/gate/archive`;
  const bytes = [...Deno.readDirSync(dir)].reduce((sum, { name }) => sum + Deno.statSync(`${dir}/${name}`).size, 0);
  reportFigure("an archived call with its outcome", { value: bytes / (calls * ARCHIVED_SHARE), unit: "bytes" }, {
    atMost: 300,
  });
}

/** Runs an archive while an agent keeps calling, and reports the slowest call and what the store's file came to. */
async function archiveBesideCalls(env: Record<string, string>, archive: () => Promise<void>): Promise<void> {
  await using gate = await openGate(gateSettings({}, (name) => env[name] || undefined));
  const sizeMb = (): number => env.HEDDLE_STORE ? NaN : Deno.statSync(gate.settings.dbPath).size / 2 ** 20;
  const theirs = sizeMb();
  let [isDone, slowestMs] = [false, 0];
  const archiving = archive().finally(() => isDone = true);
  for (; !isDone; await sleep(20)) {
    const startMs = performance.now();
    assert.equal((await gate.admit({ agentId: "coder-0", tool: "Read" })).decision, "allow");
    slowestMs = Math.max(slowestMs, performance.now() - startMs);
  }
  await archiving;
  reportFigure("the slowest call meanwhile", { value: slowestMs, unit: "ms" });
  if (!env.HEDDLE_STORE) reportRatio("the store afterwards, beside before", { ours: sizeMb(), theirs, unit: "MB" });
}

/** Makes calls as hooks do, a month ago: in conversations, with the journal on, each with its outcome. */
async function fill(env: Record<string, string>): Promise<{ calls: number; cutMs: number }> {
  let nowMs = Date.now() - 30 * 86_400_000;
  const settings = gateSettings({ clock: () => nowMs }, (name) => env[name] || undefined);
  await using gate = await openGate(settings, { actor: "hook" });
  const agents = Array.from({ length: AGENTS }, (_, index) => `coder-${index}`);
  await gate.control((ledger) => {
    for (const id of agents) {
      ensure(ledger, id, { idleSecs: "none" });
      setPolicy(ledger, id, { tools: ["*"], journal: { keepSecs: 60 } });
    }
  });
  let conversations: string[] = [];
  let [calls, cutMs] = [0, 0];
  for (; calls * 2 < RECORDS; nowMs += 1000) {
    if (calls * 2 <= RECORDS * ARCHIVED_SHARE) cutMs = nowMs - nowMs % 1000;
    if (calls % (AGENTS * CALLS_PER_CONVERSATION) === 0) {
      conversations = await Promise.all(agents.map(async (parentId) => {
        const childId = `${parentId}/${crypto.randomUUID()}`;
        await gate.control((ledger) => registerChild(ledger, { parentId, childId }));
        return childId;
      }));
    }
    await Promise.all(Array.from({ length: AGENTS * ROUNDS_PER_BATCH }, async () => {
      const [agentId = "", tool = ""] = [conversations, TOOLS].map((items) =>
        items[Math.floor(Math.random() * items.length)]
      );
      const verdict = await gate.admit({ agentId, tool, arguments: {}, tracked: true, key: String(calls++) });
      assert(verdict.decision === "allow" && verdict.callId !== undefined);
      await gate.reportOutcome(verdict.callId, "ok");
    }));
  }
  return { calls, cutMs };
}
