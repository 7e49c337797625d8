import type { LeaseStatus } from "../../gate/evidence/status.ts";
import { isoSecond } from "../../host/clock.ts";
import { describeDamage } from "../../shuttle/model/run.ts";
import { VERSION } from "../../version.ts";
import { drawRun } from "./draw_run.ts";
import type { Kind, TimelineEvent } from "./event.ts";
import type { Case } from "./gather_case.ts";
import { Markup, markup, type Part } from "./html.ts";
import { shortAgent } from "./line_writer.ts";
import { STYLE } from "./style.ts";
import type { Timeline } from "./timeline.ts";
import { shorten } from "./words.ts";

/** A browser lays out only the blocks of rows that are in view. */
const ROWS_PER_BLOCK = 200;
const MAX_SUBJECT_CHARS = 1000;
const MAX_NOTE_CHARS = 600;
/** A longer list starts folded. */
const MAX_UNFOLDED = { leases: 30, runs: 3, calls: 10 };
const MAX_INDENT = 20;

const FILTERS: Record<Kind, string> = {
  allow: "Allowed",
  deny: "Denied",
  control: "Controls",
  approval: "Approvals",
  step: "Run steps",
  outcome: "Outcomes",
  inferred: "Inferred",
};

/** Yields the lines of an HTML page about a case. The page loads no resources and runs no scripts. */
export async function* incidentPage(timeline: Timeline, found: Case): AsyncGenerator<string> {
  yield markup`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="generator" content="Heddle ${VERSION}"><title>Incident: ${found.agentId}</title>
<style>${new Markup(STYLE)}</style>
${[header(found), timelineHead()]}`.text;
  const query = { agent: found.agentId, context: { runs: found.runs.map(({ run }) => run.id) } };
  const before = { ...await timeline.head(), seq: found.lastSeq };
  const events: TimelineEvent[] = [];
  let count = 0;
  for await (const event of timeline.events(query, { before })) {
    count++;
    if (events.push(event) === ROWS_PER_BLOCK) yield block(events.splice(0)).text;
  }
  yield markup`${block(events)}<p>${number(count)} events.</p></section>
${[unknownCalls(found), lineage(found), runs(found), auditLines(found)]}</html>`.text;
}

/**
 * Renders a block of rows. Its classes name the kinds that it contains, so that a filter can hide the whole block
 * without laying it out.
 */
function block(events: TimelineEvent[]): Markup {
  const kinds = [...new Set(events.map(({ kind }) => `has-${kind}`))].join(" ");
  return markup`<ol class="rows ${kinds}">${events.map((event) => markup`\n${row(event)}`)}</ol>`;
}

function header({ agentId, nowSecs, lastSeq, subtree, counts, unknown, audit }: Case): Markup {
  const figure = (value: Part, label: string, kind = ""): Markup =>
    markup`<div><b class="${kind}">${value}</b>${label}</div>`;
  const state = subtree[0]?.state;
  return markup`<h1>Incident: ${agentId}</h1>
<p>As of ${time(nowSecs)} UTC, up to evidence record ${number(lastSeq)}.</p>
<div class="figures">${[
    figure(state, "agent", state),
    figure(number(subtree.length - 1), "descendants"),
    figure(number(counts.allowed), "calls allowed"),
    figure(number(counts.denied), "calls denied"),
    figure(number(unknown.length), "of unknown outcome"),
    figure(number(counts.inferred), "inferred records"),
    figure(audit.result, "audit", audit.result),
  ]}</div>
<p>After the timeline: calls of unknown outcome, the lineage, the runs and the audit.</p>`;
}

function auditLines({ audit }: Case): Markup {
  return markup`<h2>Audit</h2>
<pre class="${audit.result}">${audit.lines.map((line) => markup`${line}\n`)}</pre>`;
}

function lineage({ ancestors, subtree, agentId }: Case): Markup {
  const all = [...ancestors, ...subtree];
  const children = Map.groupBy(all.slice(1), ({ parent_id }) => parent_id);
  const lines: Markup[] = [];
  const stack: [LeaseStatus, number][] = all.slice(0, 1).map((root) => [root, 0]);
  for (let next; (next = stack.pop()) !== undefined;) {
    const [{ agent_id: id, state, run, clips }, depth] = next;
    const notes = [run !== undefined && `bound to run ${run}`, clips.length > 0 && `clipped: ${clips.join(", ")}`];
    lines.push(markup`<div class="lease" style="margin-left:${Math.min(depth, MAX_INDENT) * 22}px">
${id === agentId ? markup`<b>${id}</b>` : id} <span class="${state}">${state}</span>
<small>${notes.filter(Boolean).join(" · ")}</small></div>`);
    for (const child of children.get(id)?.toReversed() ?? []) stack.push([child, depth + 1]);
  }
  return markup`<h2>Lineage</h2>${folded(lines, { noun: "agents", over: MAX_UNFOLDED.leases })}`;
}

function runs({ runs, absentRuns }: Case): Markup {
  const drawn = runs.map(({ run, records }) => {
    const { id, workflow, state, damage, cancelled, transitions } = run;
    return markup`<details ${runs.length <= MAX_UNFOLDED.runs && "open"}><summary><b>${id}</b>
${
      damage
        ? markup`<span class="failed">${describeDamage(id, damage)}</span>`
        : `${cancelled ? "cancelled in" : "is in"} ${state}`
    }
<small>workflow ${run.start?.definition} · ${number(transitions)} steps</small></summary>
${workflow && drawRun({ run, records }, workflow)}</details>`;
  });
  return markup`<h2>Runs</h2>
<p>${
    runs.length === 0
      ? "None in this machine's log."
      : "Under each state are the tools that it grants. Solid steps were taken."
  }</p>
<svg width="0" height="0" style="position:absolute"><marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="9"
markerHeight="9" markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L8 4L0 8z" fill="gray"/></marker></svg>
${folded(drawn, { noun: "runs", over: MAX_UNFOLDED.leases })}
${absentRuns.map((id) => markup`<p>An agent was bound to run <b>${id}</b>, which is not in this machine's log.</p>`)}`;
}

function unknownCalls({ unknown }: Case): Markup {
  const lines = unknown.map(({ admitted_at, agent_id, tool, call_id }) =>
    markup`<div><small>${time(admitted_at)}</small> ${agent_id} <b>${tool}</b> <small>call ${call_id}</small></div>`
  );
  return markup`<h2>Calls of unknown outcome</h2>
<p>${unknown.length === 0 ? "None." : "These were allowed, and nobody reported how they ended. They may have run."}</p>
${folded(lines, { noun: "calls", over: MAX_UNFOLDED.calls })}`;
}

function timelineHead(): Markup {
  const boxes = Object.entries(FILTERS).map(([kind, label]) =>
    markup`<label><input type="checkbox" id="${kind}" checked> ${label}</label>`
  );
  return markup`<section><h2>Timeline</h2>
<p>Rows are <b>observed</b>: the gate recorded them as they happened, or an agent signed them in a run. Only those marked
<i>inferred</i> are conclusions from other records. An allow shows that a call could run; its caller reports
the outcome. Times are UTC.</p><nav>${boxes}</nav>`;
}

function row({ kind, ts, seq, agent_id = "", action, tool, subject, notes }: TimelineEvent): Markup {
  const lines = shorten(subject, MAX_SUBJECT_CHARS).split(/\r?\n/).map((
    line,
    at,
  ) => [at > 0 && new Markup("<br>"), line]);
  const remarks = notes.map((note) => shorten(note, MAX_NOTE_CHARS)).join(" · ");
  const what = [tool !== "heddle advance" && tool && `${tool} `, subject !== "" && markup`<code>${lines}</code>`];
  const who = markup`<span title="${agent_id}">${shortAgent(agent_id)}</span>`;
  const detail = markup`<div>${what}<small>${remarks}</small></div><small>${seq && `#${seq}`}</small>`;
  return markup`<li class="${kind}"><time>${time(ts)}</time>${who}<b>${action}</b>${detail}</li>`;
}

function folded(lines: Markup[], { noun, over }: { noun: string; over: number }): Part {
  return lines.length > over
    ? markup`<details><summary>${number(lines.length)} ${noun}</summary>${lines}</details>`
    : lines;
}

function time(secs: number): string {
  return Number.isNaN(new Date(secs * 1000).getTime()) ? "" : isoSecond(secs * 1000).replace("T", " ").slice(0, -1);
}

function number(count: number): string {
  return count.toLocaleString("en-US");
}
