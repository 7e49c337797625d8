import * as v from "valibot";
import { Failure } from "../../../host/failure.ts";
import { MAX_JSON_VALUES, parseStrict } from "../../../seal/json.ts";
import type { AgentGate } from "../../admit/agent_gate.ts";
import type { Gate } from "../../admit/gate.ts";
import type { Reply, Request } from "./http.ts";

/** One endpoint of the sidecar. */
export type Route = OperatorRoute | AgentRoute;

interface RouteOptions {
  /** The most bytes in a request, where that is more than usual. */
  readonly maxBytes?: number;
}

/** A route that only the operator may call. */
export interface OperatorRoute extends RouteOptions {
  readonly access: "operator";
  handle(gate: Gate, request: Request): Promise<Reply>;
}

/** A route that others may call too. It gets a gate without the operator's methods. */
export interface AgentRoute extends RouteOptions {
  /**
   * Who may call it. `agent`: the operator, or an admission or lineage credential. `admission`, `lineage` or `monitor`:
   * the operator, or a credential of that scope. `supervisor`: only a supervisor. `anyone`: no secret is needed.
   */
  readonly access: "agent" | "admission" | "lineage" | "supervisor" | "monitor" | "anyone";
  handle(gate: AgentGate, request: Request, caller: { operator: boolean; pathId: string }): Promise<Reply>;
}

/** Routes by method and path, such as `POST /admit`. `{id}` may stand for the second part of a path. */
export type Routes = Readonly<Record<string, Route>>;

/**
 * Reads a request's JSON body. A repeated key is an error, except with `lenient`, where its last value is used.
 * @throws {Failure} `bad_request`, naming the field.
 */
export function readBody<S extends v.GenericSchema>(
  request: Request,
  schema: S,
  options?: { lenient: boolean },
): v.InferOutput<S> {
  const result = v.safeParse(
    schema,
    options?.lenient ? parseLenient(request.body) : parseStrict(request.body, MAX_JSON_VALUES),
  );
  if (result.success) return result.output;
  const [issue] = result.issues;
  const field = v.getDotPath(issue);
  if (field === null) throw new Failure("bad_request", "the body must be a JSON object");
  const fault = issue.expected === "never"
    ? "is unknown"
    : issue.input === undefined
    ? "is missing"
    : "has a wrong type or value";
  throw new Failure("bad_request", `the field '${field}' ${fault}`);
}

function parseLenient(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    throw new Failure("bad_request", "the body is not JSON");
  }
}
