// A quick look at the workflow state for `prime`. It writes nothing, takes no lock and reads no key.
import { messageOf, unlessMissing } from "../../host/failure.ts";
import { IS_WINDOWS } from "../../host/paths.ts";
import { asText, type JsonObject } from "../../seal/json.ts";
import { parseLine, scanLines } from "../log/scan_lines.ts";

const MAX_LOG_BYTES = 1 << 20;
const MAX_RECORDS = 5000;
const MAX_KEY_ENTRIES = 128;
const MAX_MS = 650;

/** How a survey ended. `partial` means that a limit was reached. */
export type SurveyStatus = "ok" | "partial" | "absent" | "unreadable";

/** What a log contains. A count is null when it is not known. */
export interface LogSurvey {
  workflows: number | null;
  runs: number | null;
  open_runs: number | null;
  records: number | null;
  status: SurveyStatus;
  reason?: string;
}

/** What a key directory contains, judged by names and modes alone. */
export interface KeySurvey {
  metadata_candidates: number | null;
  unsafe_files: number | null;
  status: SurveyStatus;
}

const UNKNOWN = { workflows: null, runs: null, open_runs: null, records: null };

/** The result for a log that was not read to its end. */
export function notSurveyed(reason: string): LogSurvey {
  return { ...UNKNOWN, status: "partial", reason };
}

/** Counts the workflows and runs in a log file. It checks no signature. */
export function surveyLog(path: string): LogSurvey {
  const deadlineMs = performance.now() + MAX_MS;
  try {
    const info = unlessMissing(() => Deno.statSync(path));
    if (info === undefined) return { workflows: 0, runs: 0, open_runs: 0, records: 0, status: "absent" };
    if (!info.isFile) throw new Error("the log is not a regular file");
    if (info.size > MAX_LOG_BYTES) return notSurveyed("the log is larger than 1 MiB");
    using file = Deno.openSync(path);
    const tally = new Tally();
    for (const { text, number } of scanLines(file, { from: 0, to: info.size })) {
      if (tally.records === MAX_RECORDS || performance.now() > deadlineMs) {
        return notSurveyed(`stopped after ${tally.records} records`);
      }
      if (!tally.add(parseLine(text))) throw new Error(`line ${number} is of an unknown type, or out of place`);
    }
    return { ...tally.counts(), status: "ok" };
  } catch (error) {
    return { ...UNKNOWN, status: "unreadable", reason: messageOf(error) };
  }
}

class Tally {
  records = 0;
  /** The terminal states of each workflow's latest version. */
  readonly #terminals = new Map<string, unknown[]>();
  readonly #runs = new Map<string, { terminals: unknown[]; isOpen: boolean }>();

  /** Counts a record. Returns false if it is of an unknown type or out of order. */
  add({ type, name, terminal, definition, run: id, to }: JsonObject): boolean {
    this.records++;
    const run = this.#runs.get(asText(id));
    if (type === "define") this.#terminals.set(asText(name), Array.isArray(terminal) ? terminal : []);
    else if (type === "start" && run === undefined) {
      this.#runs.set(asText(id), { terminals: this.#terminals.get(asText(definition)) ?? [], isOpen: true });
    } else if (type === "transition" && run !== undefined) run.isOpen = !run.terminals.includes(to);
    else if (type === "cancel" && run !== undefined) run.isOpen = false;
    else return type === "key" || type === "void";
    return true;
  }

  counts(): Omit<LogSurvey, "status"> {
    const open = [...this.#runs.values()].filter(({ isOpen }) => isOpen);
    return { workflows: this.#terminals.size, runs: this.#runs.size, open_runs: open.length, records: this.records };
  }
}

/** Counts the key files in a directory, or only the one named `onlyFile`, and those that others could read or swap. */
export function surveyKeys(dir: string, onlyFile?: string): KeySurvey {
  try {
    if (unlessMissing(() => Deno.statSync(dir)) === undefined) {
      return { metadata_candidates: 0, unsafe_files: 0, status: "absent" };
    }
    const names = onlyFile === undefined
      ? Iterator.from(Deno.readDirSync(dir)).take(MAX_KEY_ENTRIES + 1).map(({ name }) => name).toArray()
      : [onlyFile];
    if (names.length > MAX_KEY_ENTRIES) return { metadata_candidates: null, unsafe_files: null, status: "partial" };
    const files = names.filter((name) => name.endsWith(".pk8"))
      .flatMap((name) => unlessMissing(() => Deno.lstatSync(`${dir}/${name}`)) ?? []);
    const unsafe = files.filter(({ isFile, mode }) => !isFile || (!IS_WINDOWS && ((mode ?? 0) & 0o077) !== 0));
    return { metadata_candidates: files.length - unsafe.length, unsafe_files: unsafe.length, status: "ok" };
  } catch {
    return { metadata_candidates: null, unsafe_files: null, status: "unreadable" };
  }
}
