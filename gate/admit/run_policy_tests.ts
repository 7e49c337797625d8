import type { Verdict } from "../model/verdict.ts";
import { applyPolicy } from "../policy/apply_policy.ts";
import type { ParsedPolicy } from "../policy/parse_policy.ts";
import type { PolicyTest } from "../policy/policy_schema.ts";
import { MemoryBackend } from "../store/memory_backend.ts";
import { DEFAULT_IDLE_SECS } from "../store/settings.ts";
import { Store } from "../store/store.ts";
import { Gate } from "./gate.ts";

/** How one of a file's tests went. */
export interface TestResult {
  /** Its file, line and column. */
  where: string;
  test: PolicyTest;
  verdict: Verdict;
  passed: boolean;
}

/** Runs a file's tests through the real decision. Each starts from a new store in memory that holds only the file. */
export async function runTests(policy: ParsedPolicy): Promise<TestResult[]> {
  const { tests = [] } = policy.file;
  if (tests.length === 0) return [];
  const startMs = Date.now();
  const settings = { dbPath: "", eventsPath: "", idleSecs: DEFAULT_IDLE_SECS, clock: () => startMs };
  const backend = new MemoryBackend(settings.clock);
  await using gate = Gate.over(new Store(backend, settings.idleSecs), settings);
  await gate.control((ledger) => applyPolicy(ledger, policy));

  const results: TestResult[] = [];
  for (const [index, test] of tests.entries()) {
    const { agent: agentId, tool, dest, args, cwd, repeat = 1 } = test;
    const call = { agentId, tool, dest, arguments: args, cwd };
    const verdict = await backend.undoing(async () => {
      for (let made = 1; made < repeat; made++) await gate.admit(call);
      return await gate.check(call);
    });
    results.push({ where: policy.locate(["tests", index]), test, verdict, passed: meets(verdict, test) });
  }
  return results;
}

function meets(verdict: Verdict, { expect, rule }: PolicyTest): boolean {
  if (verdict.decision === "allow") return expect === "allow" && rule === undefined;
  return (expect === "deny" || expect === verdict.code) && (rule ?? verdict.rule) === verdict.rule;
}
