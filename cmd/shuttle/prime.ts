import { print, printable, printJson } from "../../host/output.ts";
import { processEnv, withSomeHome } from "../../host/paths.ts";
import { readWatermark, WATERMARK_FILE } from "../../shuttle/graph/upstream_files.ts";
import { PRIMER_HEADINGS, primerText } from "../../shuttle/runs/primer.ts";
import {
  type KeySurvey,
  type LogSurvey,
  notSurveyed,
  surveyKeys,
  surveyLog,
  type SurveyStatus,
} from "../../shuttle/runs/survey_state.ts";
import { settingsFrom } from "../../shuttle/shuttle.ts";
import { VERSION } from "../../version.ts";
import { defineCommand, UsageError } from "../command.ts";
import { jsonFlag, optional, text, toggle } from "../flags.ts";

/** The state, in the shape of shuttle's `stack-prime/1`. */
interface Summary {
  store: LogSurvey & {
    path: string;
    watermark_path: string;
    exported_watermark: number | null;
    unexported_tail: number | null;
  };
  keys: KeySurvey & { path: string };
  next: string;
}

export default defineCommand({
  brief: "Print a short guide to workflows for an agent, with a summary of the present state",
  details: "It writes nothing, takes no lock and reads no key. It exits 0 even when the state cannot be read.",
  examples: ["prime", "prime --brief", "prime --static --section rules"],
  flags: {
    static: toggle("Leave out the present state"),
    brief: toggle("Print only the present state"),
    section: optional(text("NAME", "Print only the first section whose heading begins with this")),
    stateDir: optional(text("DIR", "The directory of the log")),
    keyDir: optional(text("DIR", "The directory of the keys")),
    agent: optional(text("AGENT", "Count only this agent's key")),
    json: jsonFlag,
  },
  run(values, { name }) {
    const { brief, section, agent } = values;
    if (brief && section !== undefined) throw new UsageError("--brief cannot go with --section");
    if (agent !== undefined && /^$|^\.|[/\\]/.test(agent)) {
      throw new UsageError("an agent's name cannot be empty, begin with a dot or contain a slash");
    }
    const sections = section === undefined ? PRIMER_HEADINGS : [findHeading(section)];
    const guide = brief ? undefined : primerText(name, sections);
    const startMs = performance.now();
    const summary = values.static ? undefined : summarise(values, name);
    const status = summary === undefined ? "skipped" : statusOf(summary);
    if (values.json) {
      return printJson({
        schema: "stack-prime/1",
        tool: "shuttle",
        version: VERSION,
        primer: { sections, text: guide },
        live: { status, elapsed_ms: Math.round(performance.now() - startMs), summary: summary ?? null },
        status: status === "ok" || status === "skipped" ? "ok" : "degraded",
      });
    }
    const state = summary === undefined ? [] : stateLines(summary).map(printable);
    if (brief) return print([`${name} ${VERSION}`, ...state, `Full guide: ${name} prime`].join("\n"));
    const live = state.length === 0 ? [] : ["## Live state", state.map((line) => `- ${line}`).join("\n")];
    print([`# ${name} ${VERSION}`, guide, ...live].join("\n\n"));
  },
});

function findHeading(prefix: string): string {
  const found = PRIMER_HEADINGS.find((heading) => heading.toLowerCase().startsWith(prefix.toLowerCase()));
  if (found !== undefined) return found;
  throw new UsageError(`there is no section '${prefix}'; the sections are ${PRIMER_HEADINGS.join(", ")}`);
}

function summarise(given: { stateDir?: string; keyDir?: string; agent?: string }, name: string): Summary {
  // With no home there is no state, which is no reason to fail.
  const env = withSomeHome(processEnv);
  const { stateDir, keyDir } = settingsFrom(env, given);
  const path = `${stateDir}/runs.jsonl`;
  const local = surveyLog(path);
  const isShared = local.status === "absent" && given.stateDir === undefined && env("HEDDLE_STORE") !== undefined;
  const log = isShared ? notSurveyed("the log is in PostgreSQL, which prime does not read") : local;
  const exported = watermarkIn(stateDir);
  const tail = log.records === null || exported === null || exported > log.records ? null : log.records - exported;
  const watermark = { watermark_path: `${stateDir}/${WATERMARK_FILE}`, exported_watermark: exported };
  return {
    store: { path, ...log, ...watermark, unexported_tail: tail },
    keys: { path: keyDir, ...surveyKeys(keyDir, given.agent && `${given.agent}.pk8`) },
    next: `${name} ${log.workflows === 0 ? "define FILE" : "status"}`,
  };
}

function watermarkIn(stateDir: string): number | null {
  try {
    return readWatermark(stateDir);
  } catch {
    return null;
  }
}

/**
 * Returns the status of a summary. Having no keys yet is normal, so an `ok` log becomes `partial` only when the key
 * files or the unexported records could not be counted.
 */
function statusOf({ store, keys }: Summary): SurveyStatus {
  const isCounted = store.unexported_tail !== null && keys.unsafe_files !== null;
  return store.status === "ok" && !isCounted ? "partial" : store.status;
}

function stateLines(summary: Summary): string[] {
  const { store, keys, next } = summary;
  const shown = (count: number | null): string => String(count ?? "unknown");
  return [
    `State: ${statusOf(summary)}${store.reason === undefined ? "" : ` (${store.reason})`}`,
    `Workflows: ${shown(store.workflows)}; runs: ${shown(store.runs)}; open runs: ${shown(store.open_runs)}`,
    `Records not sent to a quipu server: ${shown(store.unexported_tail)}`,
    `Key files: ${shown(keys.metadata_candidates)}; unsafe: ${shown(keys.unsafe_files)}`,
    `Log: ${store.path}`,
    `Keys: ${keys.path}`,
    `Next: ${next}`,
  ];
}
