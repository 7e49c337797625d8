// Reads the runs that apply to a call, and compiles the rules of their states, before the lock is taken.
import { isPin, type RunFacts, type RunReader, type Tie } from "../decide/bound_run.ts";
import { lists } from "../decide/permits.ts";
import type { StateRuleFacts, StateTerms } from "../decide/state_rules.ts";
import { type Call, destinationsOf } from "../model/call.ts";
import type { RuleCall } from "../model/rule.ts";
import type { RunNamer } from "../policy/run_namer.ts";
import type { StateJudge } from "../policy/state_rules.ts";

const MAX_REMEMBERED = 10_000;
const MAX_COMPILED = 1000;
/**
 * How many reads run before `#gather` is used. Loading setImmediate costs 7 ms, and a hook has no other calls to
 * gather.
 */
const READS_WITHOUT_GATHERING = 8;

/** One of an agent's ties, with its run as read for one request. A pin that does not apply to it has no `facts`. */
export interface ReadRun {
  readonly tie: Tie;
  readonly run?: string;
  readonly facts?: RunFacts;
  /** How many records the gate had seen of the run before this reading began. */
  readonly seenRecords?: number;
  /** The compiled rules of the run's state, if it has any and the request is a call. */
  readonly judge?: StateJudge;
  /** The result of those rules for the call. */
  readonly said?: StateRuleFacts;
}

/** The ties in an agent's lineage, nearest first. */
export type ReadRuns = readonly ReadRun[];

/** The options for one read of an agent's runs. */
export interface Reading {
  readonly call?: Call;
  /** How many records the gate had seen of each run at the last attempt, by the hash of the run's first record. */
  readonly seen?: ReadonlyMap<string, number>;
  /** Replaces reading the workflow log. */
  readonly readRun?: RunReader;
}

/** Reads runs using each agent's cached ties. When those are out of date, the transaction returns the current ones. */
export class RunsReader {
  readonly #ties = new Map<string, readonly Tie[]>();
  readonly #namers = new Map<string, RunNamer>();
  readonly #judges = new Map<string, StateJudge>();
  readonly #readRun: RunReader;
  #reads = 0;
  #turn: Promise<void> | undefined;

  constructor(readRun: RunReader = () => Promise.resolve({ problem: "this gate cannot read workflow logs" })) {
    this.#readRun = readRun;
  }

  /**
   * Reads an agent's bound runs, and those that its call names. Returns undefined, not a promise, for an agent with no
   * ties.
   */
  read(agentId: string, reading: Reading): Promise<ReadRuns> | undefined {
    const ties = this.#ties.get(agentId);
    return ties && this.#readAll(ties, reading);
  }

  learn(agentId: string, ties: readonly Tie[]): void {
    if (this.#ties.size > MAX_REMEMBERED) this.#ties.clear();
    if (ties.length === 0) this.#ties.delete(agentId);
    else this.#ties.set(agentId, ties);
  }

  async #readAll(ties: readonly Tie[], { call, seen, readRun = this.#readRun }: Reading): Promise<ReadRuns> {
    const runs: ReadRun[] = [];
    for (const tie of ties) {
      let run: ReturnType<RunNamer> | undefined;
      if (!isPin(tie)) run = tie.run;
      else if (call !== undefined && lists(tie.tools, call.tool)) {
        const namer = this.#namers.get(tie.runFrom) ?? await this.#compileNamer(tie.runFrom);
        const { agentId, tool, arguments: args, cwd } = call;
        run = namer({ agentId, tool, dests: destinationsOf(call), args, cwd });
      }
      if (typeof run !== "string") {
        runs.push({ tie, facts: run && { problem: run.lack, isMisnamed: true } });
        continue;
      }
      if (this.#reads++ >= READS_WITHOUT_GATHERING) await this.#gather();
      const facts = await readRun(tie, run);
      const terms = call && facts.problem === undefined ? facts.terms : undefined;
      const judge = terms && (this.#judges.get(terms.digest) ?? await this.#compile(terms));
      runs.push({ tie, run, facts, seenRecords: seen?.get(facts.start ?? ""), judge });
    }
    return runs;
  }

  /** Yields to the event loop, so that all the calls that have already arrived share one read of the log. */
  #gather(): Promise<void> {
    return this.#turn ??= new Promise((resume) => setImmediate(() => resume(this.#turn = undefined)));
  }

  async #compileNamer(source: string): Promise<RunNamer> {
    const namer = await (await import("../policy/run_namer.ts")).compileRunNamer(source);
    if (this.#namers.size > MAX_COMPILED) this.#namers.clear();
    return this.#namers.getOrInsert(source, namer);
  }

  async #compile({ digest, rules }: StateTerms): Promise<StateJudge> {
    const judge = await (await import("../policy/state_rules.ts")).compileStateRules(rules);
    if (this.#judges.size > MAX_COMPILED) this.#judges.clear();
    return this.#judges.getOrInsert(digest, judge);
  }
}

/** Evaluates the rules of each run's state on a call, and returns the runs with the results. */
export function judgeRuns(runs: ReadRuns, call: RuleCall): ReadRuns {
  if (runs.length === 0) return runs;
  return runs.map((read) => {
    const { judge, facts } = read;
    return judge && facts?.problem === undefined ? { ...read, said: judge(call, facts?.terms?.fields ?? {}) } : read;
  });
}
