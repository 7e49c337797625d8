// Archiving and auditing a long history. HEDDLE_BENCH_RECORDS sets its length, and HEDDLE_BENCH_STORE names an unused
// PostgreSQL store to use in place of SQLite.
import assert from "node:assert/strict";
import { openGate } from "../../app/open_gate.ts";
import { ensure, registerChild } from "../../gate/controls/leases.ts";
import { setPolicy } from "../../gate/controls/set_policy.ts";
import { gateSettings } from "../../gate/store/settings.ts";
import { HEDDLE, reportFigure, runMetered, scratch } from "../measure.ts";

const RECORDS = Number(Deno.env.get("HEDDLE_BENCH_RECORDS") ?? 1_000_000);
const AGENTS = 40;
const CALLS_PER_CONVERSATION = 500;
const ROUNDS_PER_BATCH = 10;
const TOOLS = ["Bash", "Read", "Edit", "Grep", "Write", "WebFetch"];
const MEMORY = { atMost: 200 };

export default async function retention(): Promise<void> {
  using temporary = scratch();
  const env: Record<string, string> = {
    HEDDLE_HOME: temporary.dir,
    HEDDLE_STORE: Deno.env.get("HEDDLE_BENCH_STORE") ?? "",
  };
  const calls = await fill(env);
  const meter = async (name: string, line: string): Promise<void> => {
    const { secs, peakMb } = await runMetered([HEDDLE, ...line.split(" ")], env);
    reportFigure(`${name}, in ${secs.toFixed(1)} s`, { value: peakMb, unit: "MB" }, MEMORY);
  };
  await meter(`first checkpoint of ${RECORDS} records`, "checkpoint");
  await meter("the next checkpoint", "checkpoint");
  await meter("archive", "gate archive --before 1d");
  await meter("audit of the segments", "audit");
  const dir = `${temporary.dir}/gate/archive`;
  const bytes = [...Deno.readDirSync(dir)].reduce((sum, { name }) => sum + Deno.statSync(`${dir}/${name}`).size, 0);
  reportFigure("an archived call with its outcome", { value: bytes / calls, unit: "bytes" }, { atMost: 300 });
}

/** Makes calls as hooks do, a month ago: in conversations, with the journal on, each with its outcome. Counts them. */
async function fill(env: Record<string, string>): Promise<number> {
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
  let calls = 0;
  for (; calls * 2 < RECORDS; nowMs += 1000) {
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
  return calls;
}
