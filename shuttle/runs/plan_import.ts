import { Failure, messageOf } from "../../host/failure.ts";
import { asText, canonical, isObject, type JsonObject } from "../../seal/json.ts";
import { checkDefinition, checkRulesOf } from "../definition/check_definition.ts";
import { requireVouched, sealDefinition } from "../definition/vouch.ts";
import { nextHead } from "../log/index_line.ts";
import type { LogHead } from "../log/run_log.ts";
import { encodeLine } from "../model/encode_line.ts";
import { checkName } from "../model/names.ts";
import { type DefineRecord, isRunRecord, type RunRecord, type Seal } from "../model/record.ts";
import { checkValue, MAX_VALUE_BYTES, parseRecordable } from "../model/record_value.ts";
import { applyRecord, describeDamage, emptyRun, nextPlace, ruleBreach, type Run } from "../model/run.ts";
import { SEAL_VERSION } from "../model/seal_record.ts";
import { recordTime, windowOf } from "../model/times.ts";
import { findEdge, isRestricted, toWorkflow, type Workflow } from "../model/workflow.ts";
import type { Shuttle } from "../shuttle.ts";
import { requireWorkflow } from "./move_run.ts";
import { requireRun } from "./read_run.ts";

/** What to import, and who signs it. `name` stands for the file in messages. */
export interface ImportRequest {
  text: string;
  name: string;
  agent: string;
}

/** A record that has passed the rules, and has yet to be signed. */
export type Planned = { record: DefineRecord; run?: undefined } | { record: RunRecord; run: Run };

/** A whole file, checked. Its records have been applied to their runs, but not yet added to the runs' hash chains. */
export interface ImportPlan {
  /** Every line that is not blank, skipped definitions included. */
  lineCount: number;
  /** The time of the import, for the seals. */
  now: string;
  records: Planned[];
  runs: Map<string, Run>;
  defined: Map<string, Workflow>;
  /** A step of the file that has `by` or `not_by`, if there is one. */
  restrictedStep?: string;
  warnings: Set<string>;
}

interface Job {
  shuttle: Shuttle;
  agent: string;
  plan: ImportPlan;
  /** A placeholder for each record's seal while the rules are checked. */
  seal: Seal;
  /** The windows that have been found not to be frozen. */
  openWindows: Set<string>;
  /**
   * Where the next sealed definition goes. Sealed definitions come first in the batch, so that their positions are
   * known.
   */
  place: LogHead;
  /** The workflows whose definitions have been found to be the operator's. */
  vouched: Set<Workflow>;
}

/**
 * Checks every line of an import against the log and the lines before it. The caller holds the lock.
 * @throws {Failure} with the file's name and line, at the first that cannot be imported.
 */
export async function planImport(shuttle: Shuttle, request: ImportRequest, publicKey = ""): Promise<ImportPlan> {
  const now = recordTime(undefined, shuttle.clock);
  const plan: ImportPlan = { lineCount: 0, now, records: [], runs: new Map(), defined: new Map(), warnings: new Set() };
  const seal = { version: SEAL_VERSION, key: publicKey, at: now, ...nextPlace(emptyRun("", undefined)) };
  const job: Job = {
    shuttle,
    agent: request.agent,
    plan,
    seal,
    openWindows: new Set(),
    place: shuttle.log.head(),
    vouched: new Set(),
  };
  const lines = request.text.split(/\r\n?|\n/);
  using bar = shuttle.progress?.("checking", lines.length);
  for (const [at, line] of lines.entries()) {
    // Files that were joined end to end keep a byte order mark at the start of each, which trim() takes off.
    const text = line.trim();
    if (text === "") continue;
    plan.lineCount++;
    bar?.update(at);
    try {
      const input = parseInput(text);
      if (input.type === "define") await planDefine(job, input);
      else planMove(job, input, plan.runs.get(asText(input.run)) ?? await openRun(job, input));
    } catch (cause) {
      const code = cause instanceof Failure ? cause.code : "bad_request";
      throw new Failure(code, `${request.name}:${at + 1}: ${messageOf(cause)}; nothing was imported`, { cause });
    }
  }
  if (plan.lineCount === 0) throw new Failure("bad_request", `${request.name} holds no records`);
  return plan;
}

/**
 * Matches a line that might fail `checkValue`, which is expensive. A short line with no escape, huge number or deep
 * nesting cannot fail it.
 */
const MAY_BE_UNRECORDABLE = /\\u|\de|\d{300}|\[|\{.*\{.*\{/i;

function parseInput(text: string): JsonObject {
  const input = text === "{" || text.startsWith("[") ? undefined : parseRecordable(text);
  if (!isObject(input)) throw new Error("each line must be one JSON object, with no array around them");
  if (input.type !== "define" && input.type !== "start" && input.type !== "transition") {
    throw new Error(`a record's type must be define, start or transition, not ${JSON.stringify(input.type)}`);
  }
  if (text.length > MAX_VALUE_BYTES / 1024 || !text.isWellFormed() || MAY_BE_UNRECORDABLE.test(text)) {
    checkValue("the record", input);
  }
  return input;
}

function checkTime({ shuttle }: Job, { at, type }: JsonObject): string {
  if (typeof at !== "string" || at === "") throw new Error(`a ${type} needs its time in 'at'`);
  return recordTime(at, shuttle.clock);
}

/**
 * Plans the import of a `define` record. An import never changes a workflow that the log has, since that could lift its
 * restrictions.
 */
async function planDefine(job: Job, input: JsonObject): Promise<void> {
  const { shuttle: { log }, plan } = job;
  const name = asText(input.name);
  const isSame = ({ record }: Workflow): boolean =>
    canonical({ ...record, at: 0, seal: 0 }) === canonical({ ...input, at: 0, seal: 0 });
  const versions = await log.versions.all(name);
  if (versions.length > 0) {
    if (!versions.some(isSame)) {
      plan.warnings.add(`warning: the log's own definition of '${name}' differs, and was kept`);
    }
    return;
  }
  const earlier = plan.defined.get(name);
  if (earlier !== undefined && isSame(earlier)) return;
  const { record, warnings } = checkDefinition({ value: input });
  await checkRulesOf(record, { value: input }, job.shuttle.readRules);
  checkTime(job, input);
  warnings.forEach((warning) => plan.warnings.add(warning));
  // A plain definition stays unsealed at its position in the file, as with shuttle, unless it is already at the front.
  const front = job.place.records - log.head().records;
  const isSealed = !toWorkflow(record).isPlain || front === plan.records.length;
  if (isSealed) {
    await sealDefinition(job.shuttle, record, job.place);
    job.place = { records: job.place.records + 1, head: nextHead(job.place.head, encodeLine(record)) };
  }
  plan.defined.set(name, toWorkflow(record));
  plan.records.splice(isSealed ? front : plan.records.length, 0, { record });
}

async function openRun(job: Job, input: JsonObject): Promise<Run> {
  const { shuttle, plan } = job;
  const { run: id, definition } = input;
  if (typeof id !== "string") throw new Error(`a ${input.type} needs its run's id in 'run'`);
  let run: Run;
  if (input.type === "start") {
    checkName("run", id);
    if (await shuttle.log.runs.has(id)) throw alreadyExists(id);
    if (typeof definition !== "string") throw new Error("a start needs its workflow's name in 'definition'");
    const workflow = plan.defined.get(definition) ?? await requireWorkflow(shuttle.log, definition);
    if (!plan.defined.has(definition) && !job.vouched.has(workflow)) await requireVouched(shuttle.log, workflow);
    job.vouched.add(workflow);
    run = emptyRun(id, workflow);
  } else {
    run = await requireRun(shuttle.log, id);
    if (run.damage !== undefined) throw new Failure("log_corrupt", describeDamage(id, run.damage));
  }
  if (run.workflow?.gated) {
    const what = `workflow '${run.workflow.name}' uses 'states' or 'approval', so its runs cannot be imported`;
    throw new Failure("gate_required", what);
  }
  const window = run.window ?? windowOf(checkTime(job, input)) ?? "";
  if (!job.openWindows.has(window)) shuttle.checkWindow?.(window);
  job.openWindows.add(window);
  plan.runs.set(id, run);
  return run;
}

function alreadyExists(id: string): Failure {
  return new Failure("conflict", `run '${id}' already exists; refusing to merge histories`);
}

function planMove(job: Job, input: JsonObject, run: Run): void {
  const { plan, agent, seal } = job;
  checkTime(job, input);
  if (input.type === "start" && run.start !== undefined) throw alreadyExists(run.id);
  if (input.gate !== undefined || input.admission !== undefined || input.approved_by !== undefined) {
    throw new Error("only a gate can put 'gate', 'admission' or 'approved_by' in a record");
  }
  const record: JsonObject = Object.assign(input, { agent, seal });
  record.definition ??= run.workflow?.name;
  if (record.type === "start") record.state ??= run.workflow?.initial;
  else record.window ??= run.window;
  if (!isRunRecord(record)) {
    throw new Error(
      "it needs 'run', 'definition' and any 'state' or 'window', and for a transition step/from/to, as strings",
    );
  }
  const breach = ruleBreach(run, record);
  if (breach !== undefined) throw new Failure("illegal_step", `run '${run.id}': ${breach}`);
  const edge = record.type === "transition" && run.workflow && findEdge(run.workflow, record.from, record.step);
  if (edge && isRestricted(edge)) plan.restrictedStep = edge.step;
  applyRecord(run, record);
  plan.records.push({ record, run });
}
