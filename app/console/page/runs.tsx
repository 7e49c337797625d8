import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { describeNeeds } from "../../../gate/model/quorum.ts";
import { visible } from "../../../host/printable.ts";
import type { NextStep, RunStatus } from "../../../shuttle/runs/run_status.ts";
import { call } from "./api.tsx";
import { type Place, type Pulse, useLoad } from "./hooks.tsx";
import { Ago, Await, Back, Badge, counted, Empty, Icon, linkTo, Problem, Values } from "./parts.tsx";

/**
 * The Trusted Types policy for diagrams, the only one that the page's CSP allows. Diagrams are the only markup inserted
 * from text, and the server escapes the text in them.
 */
const DIAGRAM = Reflect.get(globalThis, "trustedTypes")?.createPolicy("diagram", { createHTML: String });

/** The open runs, and the one that is chosen. */
export function Runs({ pulse, place: { id, query } }: { pulse: Pulse; place: Place }): JSX.Element {
  const after = query.get("after") ?? undefined;
  const page = after === undefined ? "" : `?after=${encodeURIComponent(after)}`;
  const list = useLoad(() => call("runs", { after }), { key: page, stamp: pulse.head.step });
  const shown = id ?? list.data?.runs[0]?.run;
  const none = (
    <Empty icon="runs" title="No open runs">
      A run appears here once it is started with <code>heddle start</code>.
    </Empty>
  );
  return (
    <div class={`split ${id === undefined ? "" : "has-detail"}`}>
      <section class="list" aria-label="Open runs">
        <header>
          <h1>Runs</h1>
          {list.data && <span>{list.data.runs.length}{(list.data.next ?? after) && "+"} open</span>}
        </header>
        <Await {...list}>
          {({ runs, next }) => (
            <>
              {runs.length === 0 && <div class="narrow-only">{none}</div>}
              <ul>
                {runs.map((run) => (
                  <li key={run.run}>
                    <a
                      class="row"
                      href={linkTo("runs", run.run) + page}
                      aria-current={run.run === shown ? "true" : undefined}
                    >
                      <span class="line">
                        <b>{visible(run.run)}</b>
                        <State run={run} />
                      </span>
                      <small class="wraps">{waitsFor(run, pulse)}</small>
                    </a>
                  </li>
                ))}
              </ul>
              <p class="aside">
                {after && <a href="#/runs">First page</a>}{" "}
                {next && <a href={`#/runs?after=${encodeURIComponent(next)}`}>Next page</a>}
              </p>
            </>
          )}
        </Await>
      </section>
      <section class="detail" aria-label="The chosen run">
        <Back href={`#/runs${page}`}>Runs</Back>
        {shown === undefined ? list.data && none : <Run id={shown} pulse={pulse} />}
      </section>
    </div>
  );
}

function Run({ id, pulse }: { id: string; pulse: Pulse }): JSX.Element {
  return (
    <Await {...useLoad(() => call("run", { id }), { key: id, stamp: pulse.head.step })}>
      {(run) => (
        <article class="review">
          <header>
            <p class="meta">
              <State run={run} />
              <span>
                Entered <Ago secs={Date.parse(run.entered_at) / 1000} />
              </span>
              <span>{counted(run.events, "step")} taken</span>
              {pulse.isOperator && <a href={`#/activity?run=${encodeURIComponent(id)}`}>Activity</a>}
            </p>
            <h2>
              {visible(id)} <span>follows</span> {visible(run.workflow)}
            </h2>
          </header>
          <Problem error={run.damage ? `This run is damaged: ${run.damage.reason}` : undefined} />
          {run.next.length > 0 && (
            <div class="panel">
              <h3>Waiting for</h3>
              <ul class="signers">
                {run.next.map((next) => {
                  const review = reviewOf(run, next, pulse);
                  return (
                    <li key={next.step}>
                      <Icon name="clock" />
                      <span>
                        Step <b>{visible(next.step)}</b> to {visible(next.to)}
                        {termsOf(next)}
                      </span>
                      {review && <a class="button primary" href={linkTo("inbox", review.id)}>Review</a>}
                    </li>
                  );
                })}
              </ul>
            </div>
          )}
          {Object.keys(run.fields ?? {}).length > 0 && (
            <div class="panel">
              <h3>Fields</h3>
              <Values values={run.fields ?? {}} />
            </div>
          )}
          {run.diagram && <Diagram markup={run.diagram} />}
        </article>
      )}
    </Await>
  );
}

function State({ run: { state, damage, terminal } }: { run: RunStatus }): JSX.Element {
  return <Badge tone={damage ? "bad" : terminal ? "" : "info"}>{visible(state)}</Badge>;
}

/** A run's diagram, as the incident page draws it. */
export function Diagram({ markup }: { markup: string }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (box.current) box.current.innerHTML = DIAGRAM?.createHTML(markup) ?? markup;
  }, [markup]);
  return (
    <div class="panel">
      <h3>Diagram</h3>
      <svg class="defs" aria-hidden="true">
        <marker
          id="arrow"
          viewBox="0 0 8 8"
          refX="8"
          refY="4"
          markerWidth="9"
          markerHeight="9"
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0 0L8 4L0 8z" />
        </marker>
      </svg>
      <div class="diagram" ref={box} tabIndex={0} role="group" aria-label="Diagram" />
    </div>
  );
}

function reviewOf({ run }: RunStatus, { step }: NextStep, pulse: Pulse): Pulse["inbox"]["waiting"][number] | undefined {
  return pulse.inbox.waiting.find(({ move }) => move?.run === run && move.step === step);
}

function waitsFor(run: RunStatus, pulse: Pulse): string {
  if (run.damage) return "Damaged, so it can only be cancelled";
  const steps = run.next.map((next) => {
    const review = reviewOf(run, next, pulse);
    if (review === undefined) return `${next.step}${next.by ? ` by ${next.by.join(" or ")}` : ""}`;
    return `${describeNeeds(review.needed) || "a person"} to approve ${next.step}`;
  });
  return visible(steps.length === 0 ? "No step is possible from this state" : `Waiting for ${steps.join(", or ")}`);
}

function termsOf({ by, not_by, after, seed, approval, approvers }: NextStep): string {
  const terms = [
    by && `by ${by.join(" or ")}`,
    not_by && `not by whoever signed ${not_by.join(" or ")}`,
    after && `after ${after}`,
    seed && `once "${seed.title}" is done`,
    approval &&
    `approved by ${approvers ? describeNeeds([{ by: approvers.by, quorum: approvers.quorum ?? 1 }]) : "a person"}`,
  ];
  return visible(terms.map((term) => term ? `, ${term}` : "").join(""));
}
