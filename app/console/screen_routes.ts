// What the screens read and do.
import * as v from "valibot";
import type { Gate } from "../../gate/admit/gate.ts";
import { approversOf } from "../../gate/controls/approvers.ts";
import { killAgent } from "../../gate/controls/kill_agent.ts";
import { resume, setHalted } from "../../gate/controls/stop.ts";
import { SIGNED_STATEMENT } from "../../gate/model/verified.ts";
import { deskAt } from "../../gate/reviews/desk.ts";
import { sleep } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import { parseLocalTime } from "../../host/local_time.ts";
import type { Shuttle } from "../../shuttle/shuttle.ts";
import { EVENT_KINDS, type TimelineEvent } from "../timeline/event.ts";
import { Timeline } from "../timeline/timeline.ts";
import { shorten } from "../timeline/words.ts";
import { agentTree } from "./agent_tree.ts";
import { CallTally } from "./call_tally.ts";
import { Inbox } from "./inbox.ts";
import { route } from "./route.ts";
import { drawnRun, openRuns } from "./runs.ts";

const POLL_MS = 50;
/** How long `pulse` waits for a change. A review that lapses writes nothing, so this bounds how long it stays listed. */
const WAIT_MS = 10_000;
const PAGE_EVENTS = 100;
const PAGE_BUDGET_MS = 120;
const MAX_SUBJECT_CHARS = 2000;
const MAX_NOTE_CHARS = 600;
/** How far back the chart goes when no time is given, and how far back an agent's last call is looked for. */
const CHART_SECS = 3600;
const LAST_CALL_SECS = 30 * 86_400;

const text = v.string();
const maybeText = v.optional(text);
const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const cursor = v.optional(v.strictObject({ seq: count, step: count }));
const period = { since: maybeText, until: maybeText };

/** Returns the routes that need a session. `stopping` ends the requests that are waiting for a change. */
export function screenRoutes({ gate, shuttle, stopping }: { gate: Gate; shuttle: Shuttle; stopping: AbortSignal }) {
  const timeline = new Timeline(gate, shuttle.log);
  const inbox = new Inbox(gate);
  const tally = new CallTally(gate, stopping);
  // A damaged workflow log must not break the inbox and the kill switch too.
  const head = () => timeline.head().catch(() => new Timeline(gate).head());
  return {
    pulse: route("member", { after: cursor }, async ({ after }, { isOperator, person }) => {
      let now = await head();
      for (const endMs = performance.now() + WAIT_MS; now.seq === after?.seq && now.step === after.step;) {
        if (stopping.aborted || performance.now() > endMs) break;
        await sleep(POLL_MS, stopping);
        now = await head();
      }
      const state = await gate.read((ledger) => ({
        isHalted: ledger.gate.halted,
        needsSignatures: approversOf(ledger) !== undefined,
      }));
      return { head: now, isOperator, person, ...state, inbox: await inbox.list(deskAt(gate, person)) };
    }),

    review: route("member", { id: text }, async ({ id }, { person }) => await deskAt(gate, person).review(id) ?? null),
    turn: route("member", {}, (_, { person }) => deskAt(gate, person).turn()),
    answerSigned: route("member", { signed: SIGNED_STATEMENT }, ({ signed }, { person }) => {
      return deskAt(gate, person).submit([signed]);
    }),
    answer: route(
      "operator",
      { id: text, approved: v.boolean(), reason: maybeText, for_secs: v.optional(count) },
      (answer) => deskAt(gate).submit([answer]),
    ),

    // Operator only: the journal contains every call's arguments, which is more than an approver needs to see.
    events: route("operator", {
      ...{ agent: maybeText, run: maybeText, tool: maybeText, grep: maybeText, ...period },
      ...{ kinds: v.array(v.picklist(EVENT_KINDS)), before: cursor },
    }, async ({ before, since, until, ...given }) => {
      const query = { ...given, ...parsePeriod({ since, until }) };
      const reading = { order: "newest", before, limit: PAGE_EVENTS, budgetMs: PAGE_BUDGET_MS } as const;
      const { events, next } = await timeline.page(query, reading);
      return { events: events.map(briefEvent), next };
    }),
    chart: route("operator", period, async (given) => {
      const { until = Math.floor(Date.now() / 1000) + 1, since = until - CHART_SECS } = parsePeriod(given);
      const isComplete = await tally.countSince(since);
      return { ...tally.bars(since, Math.max(since, until)), isComplete };
    }),

    agents: route("member", { toggled: v.array(text), find: text }, async (query) => {
      const isComplete = await tally.countSince(Date.now() / 1000 - LAST_CALL_SECS);
      return { ...await agentTree(gate, tally, query), isComplete };
    }),
    pause: route("member", { agent: text }, ({ agent }, { person }) => deskAt(gate, person).pause(agent)),
    resume: route("operator", { agent: text }, ({ agent }) => gate.control((ledger) => resume(ledger, agent))),
    kill: route("operator", { agent: text }, ({ agent }) => killAgent(gate, agent)),
    halt: route("operator", { halted: v.boolean() }, ({ halted }) => {
      return gate.control((ledger) => setHalted(ledger, halted));
    }),

    runs: route("member", { after: maybeText }, ({ after }) => openRuns(shuttle, after)),
    run: route("member", { id: text }, ({ id }) => drawnRun(shuttle, id)),
  };
}

function parsePeriod(given: { since?: string; until?: string }): { since?: number; until?: number } {
  const parse = (input: string | undefined, edge: "start" | "end"): number | undefined => {
    const secs = input === undefined ? undefined : parseLocalTime(input, Date.now(), edge);
    if (input === undefined || secs !== undefined) return secs;
    throw new Failure("bad_request", `'${input}' is not a time; write one such as 2h, 7d, yesterday or 2026-08-31`);
  };
  const [since, until] = [parse(given.since, "start"), parse(given.until, "end")];
  if ((since ?? -Infinity) >= (until ?? Infinity)) throw new Failure("bad_request", "'since' must be before 'until'");
  return { since, until };
}

function briefEvent(event: TimelineEvent): Omit<TimelineEvent, "record" | "call" | "journal" | "type"> {
  const { kind, seq, ts, agent_id, action, tool, runs } = event;
  const notes = event.notes.map((note) => shorten(note, MAX_NOTE_CHARS));
  return { kind, seq, ts, agent_id, action, tool, runs, notes, subject: shorten(event.subject, MAX_SUBJECT_CHARS) };
}
