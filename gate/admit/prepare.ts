import type { RunReader } from "../decide/bound_run.ts";
import { toolUse } from "../effects/tool_use.ts";
import { type Call, destinationsOf } from "../model/call.ts";
import { covers, type OwnProgram, readsEffects, type Rule, type RuleCall, type RuleFacts } from "../model/rule.ts";
import { compileRules } from "../policy/compile_rules.ts";
import type { Missing, Prepared } from "./admit.ts";
import { judgeRuns, type ReadRuns, RunsReader } from "./read_runs.ts";

const MAX_REMEMBERED = 10_000;

/** Gives nothing when it was compiled without a library that this call needs. */
type Judge = (call: RuleCall) => RuleFacts | undefined;

/** The rules over an agent: all of them, or those that cover `onlyTool`. */
interface Known {
  readonly judges: ReadonlyMap<string, Judge>;
  readonly onlyTool: string | undefined;
  /** Their own entries for the analyser. Absent if none of them needs effects. */
  readonly programs: readonly OwnProgram[] | undefined;
}

const NO_RULES: ReadonlyMap<string, RuleFacts> = new Map();

/**
 * Works out the facts that need I/O, outside the lock. It goes by what it last learnt of an agent; when that is out of
 * date the store says so, it learns, and the call is tried again.
 */
export class Preparer {
  /** Compiled rules by the id of their row, which never changes. */
  readonly #compiled = new Map<string, Judge>();
  /** The rules that were last seen over each agent. */
  readonly #judges = new Map<string, Known>();
  #hasLearnt = false;
  readonly runs: RunsReader;

  constructor(readRun?: RunReader) {
    this.runs = new RunsReader(readRun);
  }

  /** It waits only when a rule may go by effects that the call does not carry yet. */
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
    // Many processes make one call, and should load only the libraries that the rules over its tool need.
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
    // A review needs them too: an approval of repeats must not cover a call that discards work.
    const reading = missing.rules.flatMap(({ rules }) => rules.filter((rule) => rule.review || readsEffects(rule)));
    const programs = reading.length === 0 ? undefined : reading.flatMap((rule) => rule.programs ?? []);
    this.#judges.set(agentId, { judges, onlyTool, programs });
  }
}

async function compile(rules: readonly Rule[], onlyTool: string | undefined): Promise<Judge> {
  if (onlyTool === undefined) return await compileRules(rules);
  let isLacking = false;
  const judge = await compileRules(rules.filter((rule) => covers(rule, onlyTool)), () => isLacking = true);
  return (call) => {
    const facts = judge(call);
    return isLacking ? undefined : facts;
  };
}
