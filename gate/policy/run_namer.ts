import { Failure } from "../../host/failure.ts";
import type { RuleCall } from "../model/rule.ts";
import { loadExpressions } from "./cel/load_expressions.ts";

/** Returns the id of the run that a call names, or why it names none. It never throws. */
export type RunNamer = (call: RuleCall) => string | { lack: string };

/** Compiles the `run` expression of an entry of `workflows`. */
export async function compileRunNamer(source: string): Promise<RunNamer> {
  const { compile, scopeOf } = await loadExpressions([source]);
  const evaluate = compile(source);
  return (call) => {
    try {
      const run = evaluate(scopeOf(call));
      return typeof run === "string" ? run : { lack: "it is not text" };
    } catch (error) {
      return { lack: error instanceof Failure ? error.message : "it could not be evaluated" };
    }
  };
}
