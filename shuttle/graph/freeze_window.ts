import { Failure } from "../../host/failure.ts";
import type { Archive, Graph } from "../../quipu/graph.ts";
import { isIri } from "../../quipu/iri.ts";
import type { NodeFacts } from "../../quipu/vocabulary.ts";
import { checkedMonth, frozenMonths } from "../../quipu/windows.ts";
import { asText, isObject } from "../../seal/json.ts";
import { parseLine } from "../log/scan_lines.ts";
import { runIri, workflowIri } from "../model/iris.ts";
import { runOf } from "../model/record.ts";
import { listRuns } from "../runs/list_runs.ts";
import { loadRun } from "../runs/read_run.ts";
import type { Shuttle } from "../shuttle.ts";
import type { Target } from "./destination.ts";
import { describeQuarantined, ExportLedger } from "./export_ledger.ts";
import { requireSameLog } from "./export_log.ts";
import { rememberFrozen } from "./frozen_windows.ts";
import { CANCELLED, monthOfRecord } from "./record_nodes.ts";
import { RUNS_PER_READ, type Verifier, workflowReader } from "./verify_graph.ts";

const MAX_LISTED = 20;

/** Who acts on which window. */
export interface WindowRequest {
  month: string;
  actor: string;
}

/**
 * Freezes a window that is complete, or with `force` any window. Repeating it finishes a freeze whose reply was lost.
 * @throws {Failure} `window_not_ready`, listing what prevents it.
 */
export async function freezeWindow(
  shuttle: Shuttle,
  target: Target,
  { month, actor, force }: WindowRequest & { force?: boolean },
): Promise<Archive> {
  const { graph } = target;
  checkedMonth(month);
  await graph.windows();
  using ledger = await ExportLedger.open(shuttle, target);
  const windows = await graph.windows();
  const frozen = frozenMonths(windows);
  const remember = (months: string[]): Promise<void> => rememberFrozen(shuttle, target.destination, months);
  const isChecked = !force && !frozen.includes(month);
  await remember(frozen);
  if (isChecked) {
    const here = await obstaclesHere(shuttle, ledger, month);
    const there = (await openInGraph(shuttle, graph, month)).filter((id) => !here.openRuns.has(id));
    refuseAny(month, [...here.lines, ...listed("runs open in the graph", there)]);
  }
  if (!windows.has(month)) throw missing(graph, month);

  // A concurrent start either sees this mark, or holds the log's lock now and so is found by the second check below.
  await remember([...frozen, month]);
  try {
    await shuttle.log.locked(() => {}, { create: false });
    if (isChecked) refuseAny(month, (await obstaclesHere(shuttle, ledger, month)).lines);
    return await graph.freeze(month, actor);
  } catch (error) {
    // If the graph is unreachable, the freeze may have happened, so the mark stays until the graph can be asked.
    await graph.windows().then((now) => remember(frozenMonths(now)), () => {});
    throw error;
  }
}

/**
 * Makes a frozen window writable again, so that a late host can finish. Safe to repeat.
 * @throws {Failure} `not_found` when the graph has no such window.
 */
export async function thawWindow(shuttle: Shuttle, target: Target, { month, actor }: WindowRequest): Promise<void> {
  const { graph, destination } = target;
  checkedMonth(month);
  await graph.windows();
  using _turn = await ExportLedger.open(shuttle, target);
  const exists = (await graph.windows()).has(month);
  if (exists) await graph.thaw(month, actor);
  await rememberFrozen(shuttle, destination, frozenMonths(await graph.windows()));
  if (!exists) throw missing(graph, month);
}

function missing(graph: Graph, month: string): Failure {
  return new Failure("not_found", `there is no window ${month} in ${graph.label}`);
}

function refuseAny(month: string, lines: readonly string[]): void {
  if (lines.length === 0) return;
  const advice = "Finish or cancel each open run, and export. --force freezes the window as it is";
  throw new Failure("window_not_ready", [`window ${month} is not ready to freeze`, ...lines, advice].join("\n"));
}

function listed(heading: string, items: readonly string[], count = items.length): string[] {
  const shown = items.slice(0, MAX_LISTED);
  const more = count > shown.length ? [`and ${count - shown.length} more`] : [];
  return count === 0 ? [] : [`  ${heading} (${count}):`, ...[...shown, ...more].map((item) => `    ${item}`)];
}

async function obstaclesHere(
  shuttle: Shuttle,
  ledger: ExportLedger,
  month: string,
): Promise<{ lines: string[]; openRuns: Set<string> }> {
  const { log } = shuttle;
  const openRuns = new Set<string>();
  for await (const page of listRuns(shuttle, { open: true, window: month })) {
    for (const { id } of page) openRuns.add(id);
  }
  await requireSameLog(ledger, log);

  const unexported: string[] = [];
  let unexportedCount = 0;
  for await (const { seq, record } of log.entries(ledger.position)) {
    const run = runOf(record);
    if (run === undefined || monthOfRecord(record) !== month) continue;
    if (unexportedCount++ < MAX_LISTED) unexported.push(`seq ${seq} ${record.type} ${run}`);
  }

  // A cancelled run has been abandoned, so its quarantined records do not block the freeze.
  const quarantined: string[] = [];
  for (const [name, records] of Map.groupBy(ledger.quarantined(month), (held) => held.name)) {
    const isCancelled = (await loadRun(log, name))?.cancelled !== undefined;
    for (const held of records) if (!isCancelled) quarantined.push(describeQuarantined(held));
  }
  const lines = [
    ...listed("open runs", [...openRuns]),
    ...listed("records not exported", unexported, unexportedCount),
    ...listed("records in quarantine (export --retry sends them again)", quarantined),
  ];
  return { lines, openRuns };
}

/** Returns the runs, from any host, that the graph does not show as ended. */
async function openInGraph(shuttle: Shuttle, graph: Graph, month: string): Promise<string[]> {
  const iris = (await graph.listRuns(month)).sort();
  const place = { shuttle, graph, month, workflowAt: workflowReader(graph) };
  const prefix = runIri(shuttle.settings.namespace, "");
  const open: string[] = [];
  for (let at = 0; at < iris.length; at += RUNS_PER_READ) {
    const some = iris.slice(at, at + RUNS_PER_READ);
    const found = await graph.findRuns(some.filter(isIri));
    for (const iri of some) {
      if (await hasEnded(iri, found.get(iri) ?? {}, place)) continue;
      open.push(iri.startsWith(prefix) ? iri.slice(prefix.length) : iri);
    }
  }
  return open;
}

async function hasEnded(
  iri: string,
  { runOf: [workflow = ""] = [], currentState = [], value: [line = "{}"] = [] }: NodeFacts,
  place: Pick<Verifier, "graph" | "workflowAt"> & { shuttle: Shuttle; month: string },
): Promise<boolean> {
  const { shuttle: { log, settings }, graph, month } = place;
  const { seal, definition = workflow.slice(workflowIri(settings.namespace, "").length) } = parseLine(line);
  const declared = (await place.workflowAt(month, workflow)).versions;
  // shuttle 0.3 does not export which states are terminal, so fall back on the log's own definitions.
  const versions = declared.length > 0 ? declared : await log.versions.all(asText(definition));
  const possible = versions.filter(({ digest }) => !isObject(seal) || digest === seal.definition);
  // No step leaves a terminal state, so a run that has ever been in one has ended.
  if (possible.some(({ terminal }) => currentState.some((state) => terminal.has(state)))) return true;
  if (!currentState.includes(CANCELLED)) return false;
  const events = (await graph.readRuns([iri])).get(iri)?.events.values() ?? [];
  return Array.from(events).some(({ value = [] }) => value.some((text) => parseLine(text).type === "cancel"));
}
