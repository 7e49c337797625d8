// Both histories as one sequence of events.
import type { Gate } from "../../gate/admit/gate.ts";
import { type EventKind, eventsOf, type GateEvent } from "../../gate/model/events.ts";
import { type EvidenceRecord, type Payload, timeOf } from "../../gate/model/record.ts";
import type { Json } from "../../seal/json.ts";
import type { RunRecord } from "../../shuttle/model/record.ts";
import { parseTimeMs } from "../../shuttle/model/times.ts";
import type { Case } from "./gather_case.ts";

/** What the timeline can be filtered by. */
export const EVENT_KINDS = ["allow", "deny", "control", "approval", "step", "outcome", "inferred"] as const;

/** One line of the timeline. */
export interface Event {
  kind: typeof EVENT_KINDS[number];
  /** Zero for a step whose time cannot be read. */
  atSecs: number;
  agent: string;
  what: string;
  detail: string;
  /** Where it can be found: the seq of its evidence record, or its place in a run. */
  source: string;
}

/** How long the gate may take to hear of a step. A step that it never heard of is placed by its own time. */
const HEARING_SECS = 2;
const CID_CHARS = 19;
const MAX_DETAIL_CHARS = 600;
/** Fields that have a column of their own, or that only a verifier reads. */
const UNSHOWN = /^(agent_id|ts|prev|rows|outcome|tool|run_heads|start|.*_digests?)$/;

/** The filter that shows each kind of record. */
const CATEGORIES: Record<Exclude<EventKind, "decision">, Event["kind"]> = {
  purpose_exceeded: "inferred",
  move_deny: "deny",
  call_outcome: "outcome",
  spend: "outcome",
  approve: "approval",
  action_requirement: "approval",
  action_approve: "approval",
  action_consume: "approval",
  action_revoke: "approval",
  review_open: "approval",
  review_approve: "approval",
  review_deny: "approval",
  review_lapse: "approval",
  move_admit: "approval",
  tool_attempt: "control",
  lease: "control",
  supervisor_renew: "control",
  policy: "control",
  policy_apply: "control",
  pause: "control",
  resume: "control",
  clip: "control",
  kill: "control",
  halt: "control",
  unhalt: "control",
  credential_issue: "control",
  credential_revoke: "control",
  supervisor_credential_issue: "control",
  supervisor_credential_revoke: "control",
  pin_set: "control",
  pin_withhold: "control",
  pin_accept: "control",
  bind: "control",
  unbind: "control",
  run_head: "control",
  run_cancel: "control",
  journal_forget: "control",
  migration: "control",
  restore: "control",
  state: "control",
  archive: "control",
  archive_detach: "control",
  prune: "control",
  acknowledge: "control",
};

interface Step extends Event {
  isShown?: boolean;
}

/** The events of a case, in the order of the gate's evidence, with each step of a run where the gate heard of it. */
export async function* timeline(gate: Gate, found: Case): AsyncGenerator<Event> {
  const own = new Set(found.subtree.map(({ agent_id }) => agent_id));
  const above = new Set(found.ancestors.map(({ agent_id }) => agent_id));
  const starts = new Set<Json | undefined>(found.runs.map(({ run }) => run.startHash));
  const unheard = new Map(found.runs.map(({ run, records }) => [run.startHash, records.map(stepEvent)]));
  const byTime = [...unheard.values()].flat().sort((one, other) => one.atSecs - other.atSecs).reverse();
  const states = new Map<unknown, string>();
  const heard = new Map<string, number>();
  const reviews = new Set(await approvalsIn(gate, found, starts));
  function* show(steps: Iterable<Step>): Generator<Event> {
    for (const step of steps) if (!step.isShown) yield Object.assign(step, { isShown: true });
  }

  for await (const record of eventsOf(gate.reports.evidence())) {
    const { seq, kind, payload } = record;
    if (seq > found.lastSeq) break;
    while ((byTime.at(-1)?.atSecs ?? Infinity) < timeOf(record) - HEARING_SECS) yield* show(byTime.splice(-1));
    if (kind === "run_head") {
      const { start, records } = payload;
      yield* show(unheard.get(start)?.slice(heard.get(start), records) ?? []);
      states.set(payload.head, `run ${payload.run} in ${payload.state}`);
      if (starts.has(start)) heard.set(start, records);
    } else if (kind !== "tool_attempt" && kind !== "state" && kind !== "run_cancel") {
      const { agent_id: agentId } = payload;
      const isOfStep = "review_id" in payload && reviews.has(payload.review_id);
      if (agentId !== undefined && !own.has(agentId) && !above.has(agentId) && !isOfStep) continue;
      const event = gateEvent(record, states);
      if (!above.has(event.agent) || event.kind === "control" || isOfStep) yield event;
    }
  }
  yield* show(byTime.reverse());
}

/** The reviews behind the approved steps of these runs, whichever agent asked for them. */
async function approvalsIn(gate: Gate, { runs }: Case, starts: Set<Json | undefined>): Promise<(Json | undefined)[]> {
  const agentIds = [
    ...new Set(runs.flatMap(({ records }) => records.flatMap((step) => step.admission ? step.agent : []))),
  ];
  const reviews: Json[] = [];
  for await (const { kind, payload } of eventsOf(gate.reports.evidence({ agentIds }))) {
    if (kind === "move_admit" && starts.has(payload.start)) reviews.push(payload.review_id);
  }
  return reviews;
}

function gateEvent(record: GateEvent, states: ReadonlyMap<unknown, string>): Event {
  const { seq, premises, payload }: EvidenceRecord = record;
  const kind = kindOf(record);
  const name = record.kind === "decision" ? kind === "allow" ? "allowed" : "denied" : record.kind;
  const runs = [payload.run_heads].flat().flatMap((head) => states.get(head) ?? []);
  const basis = premises.length === 0 ? [] : [`from ${premises.map((cid) => cid.slice(0, CID_CHARS)).join(", ")}`];
  const detail = [...runs, ...fieldsOf(payload), ...basis].join(" · ");
  const what = payload.tool === undefined ? name : `${name} ${payload.tool}`;
  return { kind, atSecs: timeOf(record), agent: payload.agent_id ?? "", what, detail: cut(detail), source: `#${seq}` };
}

function kindOf({ kind, payload }: GateEvent): Event["kind"] {
  return kind === "decision" ? payload.outcome : CATEGORIES[kind];
}

function fieldsOf({ actor, ...payload }: Payload): string[] {
  return Object.entries({ ...payload, by: actor || null })
    .filter(([name, value]) =>
      !UNSHOWN.test(name) && value !== null && value !== "-" && !(name === "code" && value === "ok")
    )
    .map(([name, value]) => `${name} ${typeof value === "string" ? value : JSON.stringify(value)}`);
}

function stepEvent(record: RunRecord, position: number): Step {
  const { run, agent, at, data, evidence, admission, seal } = record;
  const what = record.type === "transition"
    ? `${record.step}: ${record.from} → ${record.to}`
    : record.type === "start"
    ? `started in ${record.state}`
    : `cancelled: ${record.reason}`;
  const detail = [
    `run ${run}`,
    seal === undefined ? "unsealed" : `key ${String(seal?.key).slice(0, 12)}`,
    admission !== undefined && `admission ${String(admission).slice(0, CID_CHARS)}`,
    evidence !== undefined && `because ${JSON.stringify(evidence)}`,
    data !== undefined && `data ${JSON.stringify(data)}`,
  ].filter(Boolean).join(" · ");
  const atSecs = Math.floor((parseTimeMs(at) ?? 0) / 1000);
  return { kind: "step", atSecs, agent, what: cut(what), detail: cut(detail), source: `step ${position}` };
}

function cut(text: string): string {
  const more = text.length - MAX_DETAIL_CHARS;
  return more > 0 ? `${text.slice(0, MAX_DETAIL_CHARS)}… and ${more} more characters` : text;
}
