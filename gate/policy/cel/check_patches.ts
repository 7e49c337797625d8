// Heddle changes cel-js through parts that the library does not document. An upgrade could make a change stop working
// without an error, and a rule would then allow what it should deny. So each one is tried when the library is loaded.
import { Failure } from "../../../host/failure.ts";
import type { JsonObject } from "../../../seal/json.ts";
import type { Language } from "./load_expressions.ts";
import { MAX_STEPS } from "./meter.ts";

/** An expression that must fail because of one patch, and the words that show it failed for that reason. */
interface Probe {
  readonly patch: string;
  readonly source: string;
  readonly failsWith: string;
  readonly spentSteps?: number;
}

const ARGUMENTS: JsonObject = { n: 1, text: "1", key: 1, Key: 1 };

const PROBES: readonly Probe[] = [
  { patch: "strict equality", source: "args.n == args.text", failsWith: "wrong type" },
  { patch: "strict membership", source: "args.n in ['1']", failsWith: "wrong type" },
  { patch: "the correction of functions", source: "int(tool)", failsWith: "invalid value" },
  { patch: "the check of names' case", source: "args.key", failsWith: "differs only in case" },
  { patch: "linear-time matches()", source: "tool.matches(tool)", failsWith: "quoted string" },
  // Only the evaluation of the inner nodes can take this over the limit.
  { patch: "the limit on work", source: "args.n + args.n", failsWith: "too much work", spentSteps: MAX_STEPS - 2 },
];

/**
 * Checks that each patch takes effect.
 * @throws {Failure} `store_unavailable`, naming the patch, so that every call that needs an expression is denied.
 */
export function checkPatches(language: Language): void {
  for (const { patch, source, failsWith, spentSteps = 0 } of PROBES) {
    const scope = language.scopeOf({ agentId: "", tool: "", dests: [], args: ARGUMENTS, cwd: undefined });
    try {
      scope.meter.spend(spentSteps);
      language.compile(source)(scope);
    } catch (error) {
      if (error instanceof Failure && error.message.includes(failsWith)) continue;
    }
    throw new Failure("store_unavailable", `this build is faulty: ${patch} has no effect on the CEL library`);
  }
}
