import { Failure } from "../../host/failure.ts";
import { mapAhead } from "../../host/map_ahead.ts";
import type { Graph, GraphRun } from "../../quipu/graph.ts";
import { isIri } from "../../quipu/iri.ts";
import type { NodeFacts } from "../../quipu/vocabulary.ts";
import { checkedMonth, frozenMonths, isMonth } from "../../quipu/windows.ts";
import { registeredKeysOf, type Registration } from "../keys/registration.ts";
import { eventIri, runIri, workflowIri } from "../model/iris.ts";
import { OPERATOR } from "../model/key_record.ts";
import { replayRun, type RunFault } from "../model/replay_run.ts";
import { isFinished } from "../model/run.ts";
import { definitionSeal, isSealValid } from "../model/seal_record.ts";
import { windowOf } from "../model/times.ts";
import type { Workflow } from "../model/workflow.ts";
import { readRegistrations } from "./read_registrations.ts";
import { declaredVersions, impliedVersion, rebuildRun, START_SEQ } from "./rebuild_run.ts";

/** How many runs of a window are read at once. */
export const RUNS_PER_READ = 128;
const RUNS_IN_FLIGHT = 16;

/** One thing wrong with a run. `text` is the line that reports it. */
export interface GraphFinding {
  kind: "signature" | "signer" | "history" | "facts";
  text: string;
}

/** The result of verifying a run from the graph alone. It is verified when there are no findings. */
export interface GraphVerdict {
  run: string;
  window: string | null;
  findings: GraphFinding[];
  transitions: number;
  signed_start: boolean;
  /**
   * The hash of its last record in the graph. Missing final records can be detected only by comparing this with a head
   * that was saved elsewhere.
   */
  head: string | null;
  records: number;
  unsealed: number;
  state: string;
  terminal: boolean;
  /** False when the graph contains only the names of the workflow's steps. */
  definition_checked: boolean;
  /** Set when the workflow restricts its steps: whether a registered key of the operator has sealed that version. */
  definition_signed?: boolean;
}

/** A graph, with the keys that its identity graph registers. It reads no local file. */
export interface Verifier {
  graph: Graph;
  namespace: string;
  registrations: Registration[];
  keysOf: ReturnType<typeof registeredKeysOf>;
  workflowAt(month: string, iri: string): Promise<{ facts: NodeFacts; versions: Workflow[] }>;
}

/** Reads the identity graph. */
export async function openVerifier(graph: Graph, names: { namespace: string; identityIri: string }): Promise<Verifier> {
  const { namespace, identityIri } = names;
  const registrations = await readRegistrations(graph, identityIri);
  const keysOf = registeredKeysOf(registrations, namespace);
  return { graph, namespace, registrations, keysOf, workflowAt: workflowReader(graph) };
}

/** Returns a function that reads a workflow from a window, and caches the result. */
export function workflowReader(graph: Graph): Verifier["workflowAt"] {
  const read = new Map<string, ReturnType<Verifier["workflowAt"]>>();
  return (month, iri) =>
    read.getOrInsertComputed(month + iri, async () => {
      const facts = isMonth(month) && isIri(iri) ? await graph.readWorkflow(month, iri) : {};
      return { facts, versions: declaredVersions(facts) };
    });
}

/**
 * Verifies one run, live or frozen.
 * @throws {Failure} `not_found` when the graph contains no signed record of it.
 */
export async function verifyRun(verifier: Verifier, id: string): Promise<GraphVerdict> {
  const { graph, namespace } = verifier;
  const iri = runIri(namespace, id);
  const found = isIri(iri) ? (await graph.readRuns([iri])).get(iri) : undefined;
  if (found === undefined) {
    await graph.checkReadable(frozenMonths(await graph.windows()));
    throw new Failure("not_found", `unknown run '${id}': it is not in ${graph.label}. Has it been exported there?`);
  }
  const verdict = await verifyFound(verifier, id, found);
  if (verdict.findings.length > 0 || isSigned(verdict)) return verdict;
  throw new Failure(
    "not_found",
    `no exported transitions found for run '${id}', whose start is unsigned: nothing to verify`,
  );
}

/** Whether a run has any signature to check. shuttle 0.3 signed no starts. */
export function isSigned(verdict: GraphVerdict): boolean {
  return verdict.signed_start || verdict.records > 1;
}

/**
 * Verifies each run of a window.
 * @throws {Failure} `not_found` when it contains none.
 */
export async function* verifyWindow(verifier: Verifier, month: string): AsyncGenerator<GraphVerdict> {
  const { graph, namespace } = verifier;
  const iris = (await graph.listRuns(checkedMonth(month))).sort();
  if (iris.length === 0) {
    if ((await graph.windows()).get(month) === "frozen") await graph.checkReadable([month]);
    throw new Failure("not_found", `window ${month} holds no run in ${graph.label}`);
  }
  const prefix = runIri(namespace, "");
  const foreign = iris.find((iri) => !iri.startsWith(prefix) || !isIri(iri));
  if (foreign !== undefined) {
    throw new Failure(
      "bad_request",
      `window ${month} contains ${foreign}, which is not under SHUTTLE_ENTITY_NS (${namespace})`,
    );
  }
  async function* runs(): AsyncGenerator<[string, GraphRun]> {
    for (let at = 0; at < iris.length; at += RUNS_PER_READ) {
      const some = iris.slice(at, at + RUNS_PER_READ);
      const found = await graph.readRuns(some);
      for (const iri of some) yield [iri.slice(prefix.length), found.get(iri) ?? { facts: {}, events: new Map() }];
    }
  }
  yield* mapAhead(runs(), RUNS_IN_FLIGHT, ([id, found]) => verifyFound(verifier, id, found));
}

async function verifyFound(verifier: Verifier, id: string, found: GraphRun): Promise<GraphVerdict> {
  const { namespace, keysOf } = verifier;
  // If these triples differ from the start record, that is a mismatch of its own.
  const { createdAt: [createdAt = ""] = [], runOf: [runOf = ""] = [] } = found.facts;
  const { versions: named } = await verifier.workflowAt(windowOf(createdAt) ?? "", runOf);
  const rebuilt = rebuildRun(id, found, { namespace, versions: named });
  const start = rebuilt.entries.find(({ seq }) => seq === START_SEQ)?.record;
  const definition = start?.definition ?? "";
  const month = windowOf(start?.at ?? "");
  const workflow = await verifier.workflowAt(month ?? "", workflowIri(namespace, definition));
  const declared = workflow.versions.filter(({ name }) => name === definition);
  const isImplied = declared.length === 0 && rebuilt.pieced === "start";
  const versions = isImplied ? [impliedVersion(rebuilt, workflow.facts, namespace)] : declared;
  const faults: RunFault[] = [];
  const run = await replayRun(id, rebuilt.entries, {
    versionsOf: () => versions,
    keysOf,
    namespace,
    piecedTogether: rebuilt.pieced !== "none",
    onFault: (fault) => faults.push(fault),
  });
  const agents = new Map(rebuilt.entries.map(({ seq, record }) => [seq, record.agent]));
  const operator = await checkOperatorSeal(verifier, run.workflow, declared);
  if (operator.problem !== undefined) faults.push({ kind: "history", reason: operator.problem });
  faults.sort((left, right) => (left.seq ?? Infinity) - (right.seq ?? Infinity));
  return {
    run: id,
    window: month ?? null,
    findings: [
      ...faults.map((fault) => ({ kind: fault.kind, text: formatFault(verifier, fault, { id, agents }) })),
      ...rebuilt.mismatches.map((text): GraphFinding => ({ kind: "facts", text: `MISMATCH: ${text}` })),
    ],
    transitions: rebuilt.entries.filter(({ record }) => record.type === "transition").length,
    signed_start: start?.signature !== undefined,
    head: rebuilt.pieced === "none" ? run.head : null,
    records: run.records,
    unsealed: run.unsealed,
    state: run.cancelled ? "cancelled" : run.state,
    terminal: isFinished(run),
    definition_checked: !isImplied,
    definition_signed: operator.isSigned,
  };
}

/**
 * Checks the operator's seal on a run's definition, if any version of that workflow restricts its steps. A missing seal
 * is no fault, since definitions from before Heddle 1.0 have none, and only the log shows whether they were accepted.
 */
async function checkOperatorSeal(
  { registrations }: Verifier,
  workflow: Workflow | undefined,
  versions: readonly Workflow[],
): Promise<{ isSigned?: boolean; problem?: string }> {
  if (workflow === undefined || versions.every(({ isPlain }) => isPlain)) return {};
  const seal = definitionSeal(workflow.record);
  const keys = registrations.filter(({ agent }) => agent === OPERATOR);
  if (seal === undefined || keys.length === 0) return { isSigned: false };
  const isSigned = await isSealValid(workflow.record) &&
    keys.some(({ key, retiredAtSeq = Infinity }) => key === seal.key && Number(seal.position) < retiredAtSeq);
  return {
    isSigned,
    problem: isSigned ? undefined : "its definition is not sealed by a registered key of the operator",
  };
}

/** Formats a fault as a line of `verify`. The lines about signatures are shuttle's, which scripts match. */
function formatFault(
  verifier: Verifier,
  { seq, kind, reason }: RunFault,
  run: { id: string; agents: Map<number, string> },
): string {
  const { namespace, registrations } = verifier;
  const isEvent = seq !== undefined && seq !== START_SEQ;
  const iri = isEvent ? eventIri(namespace, run.id, seq) : runIri(namespace, run.id);
  if (kind === "history") return `BROKEN HISTORY: ${iri}: ${reason}`;
  if (!isEvent) return "BAD OR UNREGISTERED START SIGNATURE";
  if (kind === "signature") return `BAD SIGNATURE: ${iri}`;
  const agent = run.agents.get(seq);
  const unregistered = `UNREGISTERED: ${iri} performed by '${agent}' has no key in the identity graph`;
  const hasOthers = registrations.some((registration) => registration.agent === agent);
  return hasOthers
    ? `${unregistered} that counts here: its key is another, is retired, or attests other workflows`
    : unregistered;
}
