import * as v from "valibot";
import { Failure } from "../../host/failure.ts";
import type { Visitor } from "./sessions.ts";

/** Who makes a request. Without a session, the visitor is neither operator nor approver. */
export interface Caller extends Visitor {
  readonly token: string;
}

/** One operation of the console's API. The page takes its types from these. */
export interface Route<Input = never, Output = unknown> {
  /** `member` is the operator or an approver. */
  readonly access: "anyone" | "member" | "operator";
  handle(input: Input, caller: Caller): Promise<Output>;
}

/** Declares a route whose input must be an object with exactly the fields in `entries`. */
export function route<Entries extends v.ObjectEntries, Output>(
  access: Route["access"],
  entries: Entries,
  serve: (input: v.InferOutput<v.StrictObjectSchema<Entries, undefined>>, caller: Caller) => Output | Promise<Output>,
): Route<v.InferInput<v.StrictObjectSchema<Entries, undefined>>, Output> {
  const schema = v.strictObject(entries);
  return {
    access,
    async handle(input, caller) {
      const { success, output, issues } = v.safeParse(schema, input);
      if (success) return await serve(output, caller);
      throw new Failure("bad_request", `'${v.getDotPath(issues[0]) ?? "the body"}' is missing or wrong`);
    },
  };
}
