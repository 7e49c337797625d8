import type { RunReader } from "../decide/bound_run.ts";
import { toolUse } from "../effects/tool_use.ts";
import { type Call, destinationsOf } from "../model/call.ts";
import { covers, type OwnProgram, readsEffects, type Rule, type RuleCall, type RuleFacts } from "../model/rule.ts";
import { compileRules } from "../policy/compile_rules.ts";
import type { Missing, Prepared } from "./admit.ts";
import { judgeRuns, type ReadRuns, RunsReader } from "./read_runs.ts";

const MAX_REMEMBERED = 10_000;

/** Evaluates compiled rules. Returns undefined if they were compiled without a library that this call needs. */
type Judge = (call: RuleCall) => RuleFacts | undefined;

/** The compiled rules that apply to an agent: all of them, or only those that cover `onlyTool`. */
interface Known {
  readonly judges: ReadonlyMap<string, Judge>;
  readonly onlyTool: string | undefined;
  /** The `programs` of those rules, for the effects analyser. Absent if no rule needs effects. */
  readonly programs: readonly OwnProgram[] | undefined;
}

const NO_RULES: ReadonlyMap<string, RuleFacts> = new Map();

/**
 * Works out the facts that need I/O, outside the lock. It uses its cached copy of an agent's rules and ties. When that
 * is out of date, the transaction returns what is missing, `learn` updates the cache, and the call is retried.
 */
export class Preparer {
  /** Compiled rules by the id of their row, which never changes. */
  readonly #compiled = new Map<string, Judge>();
  /** The rules that last applied to each agent. */
  readonly #judges = new Map<string, Known>();
  #hasLearnt = false;
  readonly runs: RunsReader;

  constructor(readRun?: RunReader) {
    this.runs = new RunsReader(readRun);
  }

  /**
   * Evaluates the rules on a call. It returns a promise only when a rule may need effects that the call lacks so far.
   */
  prepare(call: Call, fingerprint: string | undefined, read: ReadRuns): Prepared | Promise<Prepared> {
    const known = this.#judges.get(call.agentId);
    const programs = known?.programs ?? (read.some(({ judge }) => judge) ? [] : undefined);
    const use = programs && (call.effects === undefined || programs.length > 0) && toolUse(call.tool, call.arguments);
    if (!programs || !use) return this.#judge(call, fingerprint, read, known);
    return import("./complete_effects.ts").then(async ({ completeEffects }) =>
      this.#judge(await completeEffects(call, use, programs), fingerprint, read, known)
    );
  }

  #judge(call: Call, fingerprint: string | undefined, read: ReadRuns, known: Known | undefined): Prepared {
    const { agentId, tool, arguments: args, cwd, effects } = call;
    const seen = { agentId, tool, dests: destinationsOf(call), args, cwd, effects };
    const runs = judgeRuns(read, seen);
    if (known === undefined || (known.onlyTool ?? tool) !== tool) return { call, fingerprint, rules: NO_RULES, runs };
    const rules = new Map<string, RuleFacts>();
    for (const [rulesId, judge] of known.judges) {
      const facts = judge(seen);
      if (facts !== undefined) rules.set(rulesId, facts);
    }
    return { call, fingerprint, rules, runs };
  }

  async learn({ agentId, tool }: Call, missing: Missing): Promise<void> {
    this.runs.learn(agentId, missing.runs.ties);
    if (missing.rules.length === 0) return void this.#judges.delete(agentId);
    // Many processes make only one call, so the first call loads only the libraries that its tool's rules need.
    const onlyTool = this.#hasLearnt ? undefined : tool;
    this.#hasLearnt = true;
    if (this.#compiled.size > MAX_REMEMBERED) this.#compiled.clear();
    if (this.#judges.size > MAX_REMEMBERED) this.#judges.clear();
    const judges = new Map<string, Judge>();
    for (const { id, rules } of missing.rules) {
      const judge = this.#compiled.get(id) ?? await compile(rules, onlyTool);
      if (onlyTool === undefined) this.#compiled.set(id, judge);
      judges.set(id, judge);
    }
    // A `review` rule needs effects too: an approval of repeats must not cover a call that discards work.
    const reading = missing.rules.flatMap(({ rules }) => rules.filter((rule) => rule.review || readsEffects(rule)));
    const programs = reading.length === 0 ? undefined : reading.flatMap((rule) => rule.programs ?? []);
    this.#judges.set(agentId, { judges, onlyTool, programs });
  }
}

async function compile(rules: readonly Rule[], onlyTool: string | undefined): Promise<Judge> {
  if (onlyTool === undefined) return await compileRules(rules);
  let lacksLibrary = false;
  const judge = await compileRules(rules.filter((rule) => covers(rule, onlyTool)), () => lacksLibrary = true);
  return (call) => {
    const facts = judge(call);
    return lacksLibrary ? undefined : facts;
  };
}
