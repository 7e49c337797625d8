import { Failure } from "../../host/failure.ts";
import { mapAhead } from "../../host/map_ahead.ts";
import { frozenMonths } from "../../quipu/windows.ts";
import { SIGNATURES_IN_FLIGHT } from "../../seal/ed25519.ts";
import type { RunLog } from "../log/run_log.ts";
import { type Entry, isRunRecord } from "../model/record.ts";
import { noteJob } from "../runs/job_times.ts";
import type { Shuttle } from "../shuttle.ts";
import { Courier } from "./courier.ts";
import { rememberDestination, type Target } from "./destination.ts";
import { describeQuarantined, ExportLedger, type Quarantined, toQuarantined } from "./export_ledger.ts";
import { rememberFrozen } from "./frozen_windows.ts";
import { type CheckedEntry, Sender } from "./sender.ts";
import { signatureCheck } from "./signature_check.ts";

/** The position moves a chunk at a time, so this is also the most that an interrupted export sends twice. */
const CHUNK_RECORDS = 512;
/** Keeps memory, and each request, small where records carry much data. */
const CHUNK_CHARS = 2 << 20;
const MAX_LISTED = 1000;

/** What to send besides the records that are new, and what to do at a refusal. */
export interface ExportOptions {
  /** The records in quarantine. */
  retry?: boolean;
  /** Every record of the log that the graph lacks. */
  all?: boolean;
  /** Stop at the first refusal, and leave the position on that record. */
  strict?: boolean;
}

/** What an export did. */
export interface Exported {
  /** The records that this call sent, or found in the graph. */
  sent: number;
  total: number;
  /** The windows that it wrote to, sorted. */
  months: string[];
  /** How many records it quarantined, how many of those had a bad signature, and the first few of them. */
  quarantined: { count: number; badSignatures: number; first: Quarantined[] };
  /** How many records are in quarantine now, those from earlier calls too. */
  held: number;
}

type Item = CheckedEntry & { head?: string; text?: string };

/**
 * Sends the log's new records to a graph, at least once. A record that is refused for its content is quarantined.
 * @throws {Failure} at an outage, which leaves the position before any record that may not have been written.
 */
export async function exportLog(shuttle: Shuttle, target: Target, options: ExportOptions = {}): Promise<Exported> {
  const { log, settings: { stateDir, namespace } } = shuttle;
  const { graph, destination } = target;
  await graph.windows();
  await graph.checkWritable();
  using ledger = await ExportLedger.open(shuttle, target);
  // List them again, since a freeze may have run while this waited for the ledger.
  const windows = await graph.windows();
  rememberDestination(stateDir, destination);
  await rememberFrozen(shuttle, destination, frozenMonths(windows));
  const { upstreamPosition } = ledger;
  if (options.all && !await ledger.matchesLog()) ledger.reset();
  await requireSameLog(ledger, log);

  const tally = new Tally(ledger, options.strict ?? false);
  const courier = new Courier(graph, windows, namespace);
  const check = await signatureCheck(shuttle, graph);
  const onRefused = (entry: CheckedEntry, reason: string): void => tally.refuse(entry, reason);
  const sender = new Sender({ shuttle, graph, courier, check, upstreamPosition, onRefused });
  const total = log.head().records;
  using bar = shuttle.progress?.("exporting", total);
  const checked = mapAhead(toSend(log, ledger, options), SIGNATURES_IN_FLIGHT, async (item: Item) => {
    item.fault = isRunRecord(item.record) ? await check(item.record, item.seq) : undefined;
    return item;
  });
  for await (const chunk of chunked(checked)) {
    try {
      await sender.send(chunk);
      tally.close(chunk);
    } finally {
      await ledger.flush();
    }
    bar?.update(chunk[0]?.seq ?? 0);
  }
  await ledger.flush();
  await noteJob(shuttle, "export");
  const { sent, quarantined } = tally;
  return { sent, total, months: [...courier.months].sort(), quarantined, held: ledger.countQuarantined() };
}

/**
 * Checks that the log still begins with the records that were exported.
 * @throws {Failure} `log_corrupt` when it does not.
 */
export async function requireSameLog(ledger: ExportLedger, log: RunLog): Promise<void> {
  if (await ledger.matchesLog()) return;
  throw new Failure(
    "log_corrupt",
    `log corrupt: ${log.name} no longer begins with the ${ledger.position} records that were exported, so it was ` +
      "cut short or edited. Restore it, or accept it as it is with export --all",
  );
}

async function* toSend(log: RunLog, ledger: ExportLedger, { all, retry }: ExportOptions): AsyncGenerator<Entry> {
  const { position } = ledger;
  for (const { seq } of retry && !all ? ledger.quarantined() : []) {
    const entry = seq < position ? await log.entryAt(seq) : undefined;
    if (entry !== undefined) yield entry;
  }
  yield* log.entries(all ? 0 : position);
}

async function* chunked(entries: AsyncIterable<Item>): AsyncGenerator<Item[]> {
  let chunk: Item[] = [];
  let chars = 0;
  for await (const entry of entries) {
    chars += (entry.text ?? JSON.stringify(entry.record)).length;
    if (chunk.push(entry) < CHUNK_RECORDS && chars < CHUNK_CHARS) continue;
    yield chunk;
    [chunk, chars] = [[], 0];
  }
  if (chunk.length > 0) yield chunk;
}

/** Updates the ledger and the counts with the outcome of each record. */
class Tally {
  sent = 0;
  readonly quarantined: Exported["quarantined"] = { count: 0, badSignatures: 0, first: [] };
  readonly #ledger: ExportLedger;
  readonly #isStrict: boolean;
  readonly #refusals = new Map<number, string>();

  constructor(ledger: ExportLedger, isStrict: boolean) {
    this.#ledger = ledger;
    this.#isStrict = isStrict;
  }

  refuse(entry: CheckedEntry, reason: string): void {
    this.#refusals.set(entry.seq, reason);
    if (this.#isStrict) return;
    const held = this.#ledger.quarantine(entry, reason);
    if (this.quarantined.count++ < MAX_LISTED) this.quarantined.first.push(held);
    if (entry.fault !== undefined) this.quarantined.badSignatures++;
  }

  /** Moves the position past a processed chunk, or in strict mode up to its first refusal. */
  close(chunk: readonly Item[]): void {
    const stop = this.#isStrict ? chunk.find(({ seq }) => this.#refusals.has(seq)) : undefined;
    const done = stop ? chunk.slice(0, chunk.indexOf(stop)) : chunk;
    const landed = done.map(({ seq }) => seq).filter((seq) => !this.#refusals.has(seq));
    this.sent += landed.length;
    this.#ledger.release(landed);
    const last = done.at(-1);
    if (last?.head !== undefined && last.seq >= this.#ledger.position) this.#ledger.moveTo(last.seq + 1, last.head);
    if (stop !== undefined) {
      const refused = describeQuarantined(toQuarantined(stop, this.#refusals.get(stop.seq) ?? ""));
      throw new Failure("refused", `export stopped at ${refused}`);
    }
    this.#refusals.clear();
  }
}
