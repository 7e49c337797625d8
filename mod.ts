/**
 * Heddle's gate and workflow engine in your own process, on the same code and state as the command line.
 * @module
 */
import type { EmbeddedGate } from "./app/library/embedded_gate.ts";
import type { Workflows } from "./app/library/workflows.ts";
import { Failure } from "./host/failure.ts";

export type * from "./app/library/embedded_gate.ts";
export type * from "./app/library/workflows.ts";
export { type Action, fingerprint, prepareAction } from "./clients/typescript/action.ts";
export type * from "./clients/typescript/call.ts";
export type { LeaseStatus, PolicyFields } from "./clients/typescript/deadbolt_calls.ts";
export { denialCode, Denied } from "./clients/typescript/denied.ts";
export type { Dispatched } from "./clients/typescript/dispatch.ts";
export type { Protection } from "./clients/typescript/protect.ts";
export { Failure };

/** Options that say where Heddle's state is. */
export interface OpenOptions {
  /** Variables to read in place of all the process's own, such as `{ HEDDLE_HOME: "/var/lib/heddle" }`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
}

/**
 * Opens the gate, creating its store if there is none.
 * @throws {Failure} `store_unavailable`, saying why.
 */
export async function openGate(options: OpenOptions = {}): Promise<EmbeddedGate> {
  const env = readerOf(options);
  return await (await import("./app/library/open_embedded_gate.ts")).openEmbeddedGate(env);
}

/** Opens the workflow engine. It creates nothing until something is written. */
export async function openWorkflows(options: OpenOptions = {}): Promise<Workflows> {
  const env = readerOf(options);
  return (await import("./app/library/open_workflows.ts")).openWorkflows(env);
}

function readerOf({ env }: OpenOptions): (name: string) => string | undefined {
  if (!("Deno" in globalThis)) {
    throw new Failure(
      "bad_request",
      'the embedded library needs Deno; from Node, import "heddle/client" and a sidecar',
    );
  }
  return (name) => (env === undefined ? Deno.env.get(name) : env[name]) || undefined;
}
