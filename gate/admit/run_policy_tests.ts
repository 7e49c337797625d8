import { Failure } from "../../host/failure.ts";
import { isPin, type RunFacts } from "../decide/bound_run.ts";
import { lists } from "../decide/permits.ts";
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

const NO_RUN: RunFacts = { problem: "the test gives no `run`", isMisnamed: true };

/**
 * Runs a file's tests through the real decision. Each starts from a new store in memory that contains only the file.
 */
export async function runTests(policy: ParsedPolicy): Promise<TestResult[]> {
  const { tests = [] } = policy.file;
  if (tests.length === 0) return [];
  const startMs = Date.now();
  const settings = { dbPath: "", eventsPath: "", idleSecs: DEFAULT_IDLE_SECS, clock: () => startMs };
  const backend = new MemoryBackend(settings.clock);
  let supposed = new Map<string, RunFacts>();
  await using gate = Gate.over(new Store(backend, settings.idleSecs), settings, {
    readRun: (tie) => Promise.resolve(supposed.get(isPin(tie) ? tie.name : "") ?? NO_RUN),
  });
  await gate.control((ledger) => applyPolicy(ledger, policy));

  const results: TestResult[] = [];
  for (const [index, test] of tests.entries()) {
    const { agent: agentId, tool, dest, args, cwd, repeat = 1 } = test;
    const call = { agentId, tool, dest, arguments: args, cwd };
    supposed = supposedRuns(policy, test, index);
    const verdict = await backend.undoing(async () => {
      for (let made = 1; made < repeat; made++) await gate.admit(call);
      return await gate.check(call);
    });
    results.push({ where: policy.locate(["tests", index]), test, verdict, passed: meets(verdict, test) });
  }
  return results;
}

/** Builds the test's `run` for each workflow that its tool needs. It throws if no workflow would read that run. */
function supposedRuns(policy: ParsedPolicy, { agent, tool, run }: PolicyTest, index: number): Map<string, RunFacts> {
  const runs = new Map<string, RunFacts>();
  if (run === undefined) return runs;
  const { file: { agents }, workflows } = policy;
  try {
    for (let entry = agents[agent]; entry !== undefined; entry = agents[entry.parent ?? ""]) {
      for (const { name, tools } of entry.workflows ?? []) {
        const found = lists(tools, tool) ? workflows?.get(name) : undefined;
        if (found !== undefined) runs.set(name, found.suppose(run));
      }
    }
    if (runs.size > 0) return runs;
    throw new Failure("bad_request", `no entry of 'workflows' makes '${tool}' depend on a run for agent '${agent}'`);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    throw new Failure("bad_request", `${policy.locate(["tests", index, "run"])}: ${error.message}`);
  }
}

function meets(verdict: Verdict, { expect, rule }: PolicyTest): boolean {
  if (verdict.decision === "allow") return expect === "allow" && rule === undefined;
  return (expect === "deny" || expect === verdict.code) && (rule ?? verdict.rule) === verdict.rule;
}
