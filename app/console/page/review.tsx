// One review in full. All of the call is drawn from the same object that `answerSigned` then hashes.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { describeNeeds } from "../../../gate/model/quorum.ts";
import { type DiffLine, viewOf } from "../../../gate/reviews/review_view.ts";
import type { ShownReview } from "../../../gate/reviews/shown_review.ts";
import { visible } from "../../../host/printable.ts";
import { isObject, type JsonObject } from "../../../seal/json.ts";
import { AnswerBar, type OnAnswered } from "./answer_bar.tsx";
import { call } from "./api.tsx";
import { type Pulse, useLoad } from "./hooks.tsx";
import { Ago, Await, Badge, Empty, Icon, linkTo, plain, Values } from "./parts.tsx";
import { Diagram } from "./runs.tsx";

const MOVE_TOOL = "heddle advance";
/** A browser lays out only the blocks of a diff that are in view. */
const BLOCK_LINES = 200;
const LINE_CLASSES = { "+": "added", "-": "removed", "@": "heading", " ": "" };
const STATES = { pending: ["warn", "Waiting"], approved: ["good", "Approved"], denied: ["bad", "Denied"] };

/** Loads a review, and keeps it up to date. */
export function Review({ id, pulse, onAnswered }: { id: string; pulse: Pulse; onAnswered: OnAnswered }): JSX.Element {
  const listed = [...pulse.inbox.waiting, ...pulse.inbox.answered].find((item) => item.id === id);
  const stamp = listed === undefined ? pulse : JSON.stringify([listed, pulse.person]);
  return (
    <Await {...useLoad(() => call("review", { id }), { key: id, stamp, gapMs: 0 })}>
      {(review) =>
        review === null
          ? (
            <Empty icon="clock" title="This review is no longer open">
              It was answered and used, or it lapsed. <a href="#/inbox">See what is waiting</a>.
            </Empty>
          )
          : (
            <>
              <Details review={review} />
              <AnswerBar review={review} pulse={pulse} onAnswered={onAnswered} />
            </>
          )}
    </Await>
  );
}

function Details({ review }: { review: ShownReview }): JSX.Element {
  const { id, state, agent_id, tool, dests, cwd, rule, reason, effects, answers, needed, arguments_json } = review;
  const view = useMemo(() => viewOf(review), [arguments_json, review.incidental.join()]);
  const { headline, diff, rest, incidental } = view;
  const isMove = tool === MOVE_TOOL;
  const [tone, word] = STATES[state];
  return (
    <article class="review">
      <header>
        <p class="meta">
          <Badge tone={tone}>{word}</Badge>
          <span>
            Asked <Ago secs={review.created_at} />
          </span>
          <span>
            {review.lasting ? "Repeats end" : "Lapses"} <Ago secs={review.expires_at} />
          </span>
          <code>{id}</code>
        </p>
        <h2>
          {visible(agent_id)} <span>asks to {isMove ? "take a workflow step" : "call"}</span> {!isMove && visible(tool)}
        </h2>
        <p class="why">
          {plain(reason).replace(/^./, (first) => first.toUpperCase())} <small>Rule {visible(rule)}</small>
        </p>
      </header>
      {effects.length > 0 && (
        <div class="callout warn">
          <Icon name="warning" />
          <ul aria-label="What it would do">{effects.map((effect) => <li key={effect}>{visible(effect)}</li>)}</ul>
        </div>
      )}
      {arguments_json === null && <p class="aside">The call's arguments were erased when it was answered.</p>}
      {arguments_json === "null" && <p class="aside">The call came with no arguments.</p>}
      {(headline || diff.length > 0) && (
        <div class="panel">
          {headline && <h3>{/path$/i.test(headline.name) ? "File" : "Command"}</h3>}
          {headline && <code class="block headline">{plain(headline.text)}</code>}
          {diff.length > 0 && <Diff lines={diff} />}
        </div>
      )}
      {isMove && arguments_json !== null ? <Move move={rest} /> : <Panel title="Arguments" values={rest} />}
      <Panel
        title="Where"
        values={{
          ...cwd !== null && { directory: cwd },
          ...dests.length > 0 && { "sends to": dests[1] ? dests : dests[0] },
        }}
      />
      <Panel title="The agent's remarks, which an approval does not cover" values={incidental} />
      {answers.length + needed.length > 0 && (
        <div class="panel">
          <h3>Approvers</h3>
          <ul class="signers">
            {answers.map(({ by, approved, reason }) => (
              <li key={by} class={approved ? "good" : "bad"}>
                <Icon name={approved ? "check" : "cross"} />
                <span>
                  <b>{by}</b> {approved ? "approved" : "denied"} {reason && <q>{plain(reason)}</q>}
                </span>
              </li>
            ))}
            {needed.length > 0 && (
              <li>
                <Icon name="clock" />
                <span>
                  Still needs <b>{describeNeeds(needed)}</b>
                </span>
              </li>
            )}
          </ul>
        </div>
      )}
      {isMove && typeof rest.run === "string" && <RunDiagram id={rest.run} />}
    </article>
  );
}

function Panel({ title, values }: { title: string; values: object }): JSX.Element | null {
  return Object.keys(values).length === 0 ? null : (
    <div class="panel">
      <h3>{title}</h3>
      <Values values={values} />
    </div>
  );
}

function Diff({ lines }: { lines: DiffLine[] }): JSX.Element {
  const blocks = Array.from({ length: Math.ceil(lines.length / BLOCK_LINES) }, (_, at) => (
    <div key={at}>
      {lines.slice(at * BLOCK_LINES, (at + 1) * BLOCK_LINES).map(({ sign, text }, at) => (
        <code key={at} class={LINE_CLASSES[sign]}>
          <b>{sign === "@" ? "" : sign}</b>
          <span>{plain(text)}</span>
        </code>
      ))}
    </div>
  ));
  return <div class="diff">{blocks}</div>;
}

/** A step's arguments. Whatever is not laid out specially is still listed, since all of it is signed. */
function Move({ move: { run, step, from, to, fields, ...rest } }: { move: JsonObject }): JSX.Element {
  return (
    <>
      <div class="panel">
        <h3>Step</h3>
        <p class="move">
          <b>{visible(String(step))}</b> moves <a href={linkTo("runs", String(run))}>{visible(String(run))}</a> from
          {" "}
          <Badge>{visible(String(from))}</Badge> to <Badge tone="accent">{visible(String(to))}</Badge>
        </p>
        <Values values={isObject(fields) || fields === undefined ? rest : { fields, ...rest }} />
      </div>
      {isObject(fields) && <Panel title="The run's fields, which you vouch for" values={fields} />}
    </>
  );
}

function RunDiagram({ id }: { id: string }): JSX.Element | null {
  // On a fleet the run's log may be on another host, and the review can be answered without it.
  const { data } = useLoad(() => call("run", { id }), { key: id });
  return data?.diagram === undefined ? null : <Diagram markup={data.diagram} />;
}
