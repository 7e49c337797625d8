import type { Admission, Prepared } from "./admit.ts";
import { type Call, destinationsOf } from "./call.ts";
import { covers, type RuleCall, type RuleFacts } from "./policy/rule.ts";

const MAX_REMEMBERED = 10_000;

type Judge = (call: RuleCall) => RuleFacts;

const NO_RULES: ReadonlyMap<string, RuleFacts> = new Map();

/**
 * Works out the facts that need I/O, outside the lock. It goes by what it last learnt of an agent; when that is out of
 * date the store says so, it learns, and the call is tried again.
 */
export class Preparer {
  /** Compiled rules by the id of their row, which never changes. */
  readonly #compiled = new Map<string, Judge>();
  /** The rules that were last seen over each agent: all of them, or those that cover `onlyTool`. */
  readonly #judges = new Map<string, { judges: Map<string, Judge>; onlyTool: string | undefined }>();
  #hasLearnt = false;

  prepare(call: Call, fingerprint: string | undefined): Prepared {
    const { agentId, tool, arguments: args, cwd } = call;
    const known = this.#judges.get(agentId);
    if (known === undefined || (known.onlyTool ?? tool) !== tool) return { call, fingerprint, rules: NO_RULES };
    const dests = destinationsOf(call);
    const rules = new Map<string, RuleFacts>();
    for (const [rulesId, judge] of known.judges) {
      let facts = judge({ agentId, tool, dest: dests[0], args, cwd });
      for (const dest of dests.slice(1)) facts = stricter(facts, judge({ agentId, tool, dest, args, cwd }));
      rules.set(rulesId, facts);
    }
    return { call, fingerprint, rules };
  }

  async learn({ agentId, tool }: Call, missing: Extract<Admission, { lineage: unknown }>): Promise<void> {
    // Many processes make one call, and should load only the libraries that the rules over its tool need.
    const onlyTool = this.#hasLearnt ? undefined : tool;
    this.#hasLearnt = true;
    const { compileRules } = await import("./policy/compile_rules.ts");
    if (this.#compiled.size > MAX_REMEMBERED) this.#compiled.clear();
    if (this.#judges.size > MAX_REMEMBERED) this.#judges.clear();
    const judges = new Map<string, Judge>();
    for (const { id, rules } of missing.rules) {
      const needed = onlyTool === undefined ? rules : rules.filter((rule) => covers(rule, onlyTool));
      const judge = this.#compiled.get(id) ?? await compileRules(needed);
      if (onlyTool === undefined) this.#compiled.set(id, judge);
      judges.set(id, judge);
    }
    this.#judges.set(agentId, { judges, onlyTool });
  }
}

/** Joins what rules say about two destinations of one call. Limits do not depend on the destination. */
function stricter(a: RuleFacts, b: RuleFacts): RuleFacts {
  const total = ({ costs }: RuleFacts): number => costs.reduce((sum, { usd }) => sum + usd, 0);
  const reviews = a.reviews.length > 0 ? a.reviews : b.reviews;
  return { denial: a.denial ?? b.denial, reviews, costs: (total(b) > total(a) ? b : a).costs, limits: a.limits };
}
