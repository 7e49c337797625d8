import { localSecond } from "../../host/local_time.ts";
import { visible } from "../../host/output.ts";
import type { Kind, TimelineEvent } from "./event.ts";
import { shorten } from "./words.ts";

/** The most that a line shows of an event's subject, and of each of its notes. */
const MAX_SUBJECT_CHARS = 400;
const MAX_NOTE_CHARS = 300;
const MAX_ECHO_CHARS = 60;
const MAX_OPEN_CALLS = 10_000;
const MAX_AGENT_COLUMN = 32;
const TIME_COLUMNS = "2026-08-31 23:59:00 #1234567".length;
const ACTION_COLUMN = "approved".length;
const COLOURS: Record<Kind, number> = {
  allow: 32,
  deny: 31,
  control: 33,
  approval: 35,
  step: 36,
  outcome: 2,
  inferred: 2,
};

/** Returns an agent's id with each conversation's UUID or hash abbreviated, as Git does with commits. */
export function shortAgent(agentId: string): string {
  return agentId.replace(/(?<=\/)((?:h\.)?[0-9a-f]{8})(?:[0-9a-f]{24}|-[0-9a-f-]{23}([0-9a-f]{4}))(?=\/|$)/g, "$1…$2");
}

/** Writes events, oldest first, as one line each. */
export class LineWriter {
  readonly #isColoured: boolean;
  readonly #isFull: boolean;
  /** The subjects of calls that have no outcome yet, by call id, so that an outcome's line can name its call. */
  readonly #openCalls = new Map<unknown, string>();
  #agentColumn = 0;

  /** With `isFull`, nothing is shortened. */
  constructor({ isColoured = false, isFull = false } = {}) {
    this.#isColoured = isColoured;
    this.#isFull = isFull;
  }

  /** Formats an event as one line, with terminal control characters and line breaks escaped. */
  line(event: TimelineEvent): string {
    const { kind, ts, agent_id = "-", action, tool, seq, notes } = event;
    const fit = (text: string, maxChars: number): string =>
      visible((this.#isFull ? text : shorten(text, maxChars)).replace(/\r?\n/g, "↵").replaceAll("\t", " "));
    const paint = (code: number, text: string): string => this.#isColoured ? `\x1b[${code}m${text}\x1b[0m` : text;
    const agent = fit(this.#isFull ? agent_id : shortAgent(agent_id), MAX_NOTE_CHARS);
    this.#agentColumn = Math.max(this.#agentColumn, Math.min(agent.length, MAX_AGENT_COLUMN));
    const what = [tool === "heddle advance" ? "" : tool, this.#subjectOf(event)].filter(Boolean).join(": ");
    const remarks = notes.map((note) => fit(note, MAX_NOTE_CHARS)).join("; ");
    return [
      paint(2, `${localSecond(ts)} ${seq === undefined ? "" : `#${seq}`}`.padEnd(TIME_COLUMNS)),
      agent.padEnd(this.#agentColumn),
      paint(COLOURS[kind], action.padEnd(ACTION_COLUMN)),
      fit(what, MAX_SUBJECT_CHARS),
      remarks && paint(2, `(${remarks})`),
    ].filter(Boolean).join(" ").trimEnd();
  }

  #subjectOf({ type, subject, record: { call_id } }: TimelineEvent): string {
    if (call_id === undefined) return subject;
    const earlier = this.#openCalls.get(call_id) ?? "";
    this.#openCalls.delete(call_id);
    if (type !== "decision") return earlier;
    if (this.#openCalls.size >= MAX_OPEN_CALLS) this.#openCalls.clear();
    this.#openCalls.set(call_id, subject.length > MAX_ECHO_CHARS ? `${subject.slice(0, MAX_ECHO_CHARS)}…` : subject);
    return subject;
  }
}
