// Both histories as one sequence of events. `log`, `watch` and the incident page all read it here.
import { poll, type Polling } from "../../gate/evidence/follow.ts";
import type { HistoryReader } from "../../gate/evidence/journaled_calls.ts";
import { lastSeqBefore, type Order } from "../../gate/evidence/windows.ts";
import { Failure } from "../../host/failure.ts";
import type { RunLog } from "../../shuttle/log/run_log.ts";
import { parseTimeMs } from "../../shuttle/model/times.ts";
import type { Cursor, TimelineEvent, TimelineQuery } from "./event.ts";
import { gateEvents } from "./gate_events.ts";
import { Selection } from "./selection.ts";
import { stepEvents } from "./step_events.ts";
import { StepOrder } from "./step_order.ts";

/** How long a page may search before it returns what it has. */
const PAGE_BUDGET_MS = 250;
/** How long before a run's stated start its evidence is looked for. */
const RUN_SLACK_SECS = 86_400;

/** The order to read in, and between which positions. The default is everything, oldest first. */
export interface Reading {
  order?: Order;
  /** The older end, such as the `next` of a page that was read oldest first. */
  after?: Cursor;
  /** The newer end, such as the `next` of a page that was read newest first. */
  before?: Cursor;
}

/** One page of events, with the cursor for the next page. */
export interface TimelinePage {
  events: TimelineEvent[];
  /** Absent once the end is reached. A page that ran out of time can be short, or empty, and still have one. */
  next?: Cursor;
}

/** The timeline of a gate's evidence and, if it is given, a workflow log. It changes neither. */
export class Timeline {
  readonly #store: HistoryReader;
  readonly #log: RunLog | undefined;

  constructor(store: HistoryReader, log?: RunLog) {
    this.#store = store;
    this.#log = log;
  }

  /** Returns the current end of both histories. */
  async head(): Promise<Cursor> {
    await this.#log?.refresh();
    return { step: this.#log?.head().records ?? 0, seq: await this.#store.read((ledger) => ledger.head.seq) };
  }

  /**
   * Refuses a query for an agent or a run that neither history knows, whose empty answer would mislead.
   * @throws {Failure} `not_found`.
   */
  async requireKnown({ agent, run }: TimelineQuery): Promise<void> {
    const selection = new Selection(this.#store, { agent, run });
    const { seq } = await this.head();
    if (run !== undefined && await this.#startOf(run) === undefined) {
      await selection.prepare({ afterSeq: 0, throughSeq: seq });
      if (!selection.hasRunEvidence) throw new Failure("not_found", `there is no run '${run}', and no record of one`);
    }
    const hasSigned = agent !== undefined && (await this.#log?.signers(agent))?.length;
    if (!hasSigned) await selection.agents?.requireExisting();
  }

  /** Yields every event that a query selects, in bounded memory. */
  async *events(query: TimelineQuery, reading: Reading = {}): AsyncGenerator<TimelineEvent> {
    for await (const { event } of this.#scan(new Selection(this.#store, query), reading)) if (event) yield event;
  }

  /**
   * Returns up to `limit` events. It stops searching after `budgetMs`, so it returns quickly however few records match.
   */
  async page(query: TimelineQuery, reading: Reading & { limit: number; budgetMs?: number }): Promise<TimelinePage> {
    const deadlineMs = performance.now() + (reading.budgetMs ?? PAGE_BUDGET_MS);
    const events: TimelineEvent[] = [];
    for await (const { event, cursor } of this.#scan(new Selection(this.#store, query), reading)) {
      if (event !== undefined) events.push(event);
      if (events.length >= reading.limit || performance.now() > deadlineMs) return { events, next: cursor };
    }
    return { events };
  }

  /**
   * Yields each event after a position as any process records it, with the position after it. It keeps retrying while
   * the database is down.
   */
  follow(
    query: TimelineQuery,
    after: Cursor,
    polling: Polling,
  ): AsyncGenerator<{ event: TimelineEvent; cursor: Cursor }> {
    const selection = new Selection(this.#store, query);
    return poll(
      async function* (this: Timeline) {
        const before = await this.head();
        if (before.seq === after.seq && before.step === after.step) return;
        for await (const { event, cursor } of this.#scan(selection, { after, before })) {
          after = cursor;
          if (event !== undefined) yield { event, cursor };
        }
        after = before;
      }.bind(this),
      polling,
    );
  }

  /** Merges the two histories. Each keeps its own order, so a cursor is a position in each. */
  async *#scan(selection: Selection, reading: Reading): AsyncGenerator<{ event?: TimelineEvent; cursor: Cursor }> {
    const { reports } = this.#store;
    const { since, until, run } = selection.query;
    const head = await this.head();
    const { order = "oldest", after = { seq: 0, step: 0 }, before = head } = reading;
    const seqBefore = (ts: number): Promise<number> => lastSeqBefore(reports, ts, head.seq);
    const startSecs = run === undefined ? undefined : await this.#startOf(run);
    const runAfterSeq = startSecs ? await seqBefore(Math.min(startSecs, Date.now() / 1000) - RUN_SLACK_SECS) : 0;
    await selection.prepare({ afterSeq: runAfterSeq, throughSeq: head.seq });
    const range = {
      afterSeq: Math.max(after.seq, runAfterSeq, since === undefined ? 0 : await seqBefore(since)),
      throughSeq: Math.min(before.seq, until === undefined ? head.seq : await seqBefore(until)),
    };
    const now = await this.#store.read((ledger) => ledger.now);
    await using records = gateEvents(reports, selection, { range, order, now });
    await using steps = this.#log && stepEvents(this.#log, selection, { from: after.step, to: before.step, order });
    const stepOrder = new StepOrder(reports);
    let cursor = order === "oldest" ? after : before;
    let [record, step] = [(await records.next()).value, (await steps?.next())?.value];
    while (record !== undefined || step !== undefined) {
      const isStepNext = step !== undefined && (record === undefined || step.event === undefined ||
        (record.event !== undefined && await stepOrder.isBefore(step.event, record.event) === (order === "oldest")));
      cursor = isStepNext ? { ...cursor, step: step.place } : { ...cursor, seq: record.place };
      yield { event: (isStepNext ? step : record).event, cursor };
      if (isStepNext) step = (await steps?.next())?.value;
      else record = (await records.next()).value;
    }
  }

  /**
   * Returns when a run started, in Unix seconds: zero if its time cannot be read, or `undefined` if it is not in the
   * log.
   */
  async #startOf(run: string): Promise<number | undefined> {
    const [first] = await this.#log?.entriesOf(run) ?? [];
    return first && (parseTimeMs(String(first.record.at)) ?? 0) / 1000;
  }
}
