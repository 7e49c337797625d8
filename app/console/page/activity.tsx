import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { visible } from "../../../host/printable.ts";
import type { Kind } from "../../timeline/event.ts";
import { call, type Input, type Output } from "./api.tsx";
import { Chart } from "./chart.tsx";
import { dayOf, fullTime, secondOf } from "./formats.tsx";
import { type Place, type Pulse, useAction, useLoad } from "./hooks.tsx";
import { Await, Badge, Empty, linkTo, plain, Problem } from "./parts.tsx";

type Page = Output<"events">;

const SHOWN: Record<string, [label: string, kinds: Kind[]]> = {
  "": ["Everything", ["allow", "deny", "control", "approval", "step", "outcome"]],
  denied: ["Denied or held", ["deny"]],
  allowed: ["Allowed", ["allow"]],
  approvals: ["Approvals", ["approval"]],
  controls: ["Controls", ["control"]],
  steps: ["Run steps", ["step"]],
};
const FIELDS = [
  ["grep", "Search", "Any text"],
  ["agent", "Agent", "Any"],
  ["tool", "Tool", "Any"],
  ["run", "Run", "Any"],
  ["since", "Since", "2h, yesterday"],
  ["until", "Until", "Now"],
] as const;
const TONES: Partial<Record<string, string>> = { allow: "good", deny: "bad", approval: "accent", step: "info" };
/** The start of a subject that is shown before it is unfolded. */
const LEAD = /^.{0,200}/u;
/** A search keeps loading older pages until it has found this many events. */
const ENOUGH_EVENTS = 20;

/** The timeline, newest first. Its filters are in the address, so that a view can be shared. */
export function Activity({ pulse, place: { query } }: { pulse: Pulse; place: Place }): JSX.Element {
  const [areFiltersShown, showFilters] = useState(false);
  const given = Object.fromEntries(FIELDS.map(([name]) => [name, query.get(name) || undefined]));
  const show = query.get("show") ?? "";
  const kinds = (Object.hasOwn(SHOWN, show) ? SHOWN[show] : SHOWN[""])?.[1] ?? [];
  function filter(name: string, value: string): void {
    if (value === "") query.delete(name);
    else query.set(name, value);
    location.hash = `#/activity?${query}`;
  }
  return (
    <div class="page">
      <header>
        <h1>Activity</h1>
        {query.size > 0 && <a href="#/activity">Clear filters</a>}
        <button
          type="button"
          class="phone-only"
          aria-expanded={areFiltersShown}
          onClick={() => showFilters(!areFiltersShown)}
        >
          Filters{query.size > 0 && ` (${query.size})`}
        </button>
      </header>
      <div class={`filters ${areFiltersShown ? "shown" : ""}`} role="search">
        {FIELDS.map(([name, label, hint]) => (
          <label key={name + given[name]}>
            {label}
            <input
              placeholder={hint}
              defaultValue={given[name]}
              autocapitalize="none"
              onChange={(event) => filter(name, event.currentTarget.value.trim())}
            />
          </label>
        ))}
        <label>
          Show
          <select value={show} onChange={(event) => filter("show", event.currentTarget.value)}>
            {Object.entries(SHOWN).map(([value, [label]]) => <option key={value} value={value}>{label}</option>)}
          </select>
        </label>
      </div>
      <Chart since={given.since} until={given.until} pulse={pulse} />
      <Events key={String(query)} query={{ ...given, kinds }} pulse={pulse} />
    </div>
  );
}

/** The list of events. The first page is live. Once older pages are added, it stops updating so that it can be read. */
function Events({ query, pulse }: { query: Input<"events">; pulse: Pulse }): JSX.Element {
  const [held, hold] = useState<Page>();
  const live = useLoad(() => call("events", query), { key: "", stamp: held ? undefined : pulse });
  const { act, isBusy, error } = useAction();
  const page = held ?? live.data;
  const older = ({ events, next }: Page) =>
    act(async () => {
      const more = await call("events", { ...query, before: next });
      hold({ events: [...events, ...more.events], next: more.next });
    });
  const isSearching = page?.next !== undefined && page.events.length < ENOUGH_EVENTS && error === undefined;
  useEffect(() => {
    if (isSearching && !isBusy) older(page);
  });
  return (
    <Await data={page} error={live.error}>
      {(page) => (
        <section class="panel" aria-label="Events">
          {page.events.length > 0 && (
            <ol class="events">{page.events.map((event, at) => <Row key={event.seq ?? `step ${at}`} {...event} />)}</ol>
          )}
          {page.events.length === 0 && !isSearching && (
            <Empty icon="activity" title="No event matches">Try fewer filters, or an earlier start.</Empty>
          )}
          <Problem error={error} />
          {(page.next || held) && (
            <div class="more">
              {isSearching && <span role="status">Searching older records…</span>}
              {page.next && !isSearching && <button type="button" onClick={() => older(page)}>Show older</button>}
              {held && !isSearching && (
                <button type="button" class="quiet" onClick={() => hold(undefined)}>Check for newer</button>
              )}
            </div>
          )}
        </section>
      )}
    </Await>
  );
}

function Row({ kind, ts, agent_id, action, tool, subject, notes, runs: [run] }: Page["events"][number]): JSX.Element {
  const isToday = new Date(ts * 1000).toDateString() === new Date().toDateString();
  return (
    <li>
      <time title={fullTime(ts)}>
        {!isToday && `${dayOf(ts)} `}
        {secondOf(ts)}
      </time>
      <span class="action">
        <Badge tone={action === "held" ? "warn" : TONES[kind]}>{action}</Badge>
      </span>
      <span class="agent">
        {agent_id && <a href={`#/activity?agent=${encodeURIComponent(agent_id)}`}>{visible(agent_id)}</a>}
      </span>
      <div>
        {tool && tool !== "heddle advance" && <b>{visible(tool)}</b>} <Subject text={subject} />
        {notes.length > 0 && (
          <small>
            {notes.map((note, at) => [
              at > 0 && " · ",
              run !== undefined && note === `run ${run}`
                ? <a key={at} href={linkTo("runs", run)}>{visible(note)}</a>
                : visible(note),
            ])}
          </small>
        )}
      </div>
    </li>
  );
}

function Subject({ text }: { text: string }): JSX.Element {
  const [isUnfolded, unfold] = useState(false);
  const [lead = ""] = LEAD.exec(text) ?? [];
  return (
    <>
      <code>{plain(isUnfolded ? text : lead)}</code>
      {lead !== text && (
        <button
          type="button"
          class="unfold"
          aria-expanded={isUnfolded}
          onClick={() => unfold(!isUnfolded)}
        >
          {isUnfolded ? "Less" : "More"}
        </button>
      )}
    </>
  );
}
