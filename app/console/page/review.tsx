// Shows one review in full. Everything shown about the call comes from the object that `answerSigned` hashes.
import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import { describeNeeds } from "../../../gate/model/quorum.ts";
import { type DiffLine, viewOf } from "../../../gate/reviews/review_view.ts";
import type { ShownReview } from "../../../gate/reviews/shown_review.ts";
import { visible } from "../../../host/printable.ts";
import { isObject, type Json, type JsonObject } from "../../../seal/json.ts";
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
  const loaded = useLoad(() => call("review", { id }), { key: id, stamp, gapMs: 0 });
  // A call can be large, so it is not drawn again at each pulse.
  const details = useMemo(() => loaded.data && <Details review={loaded.data} />, [loaded.data]);
  return (
    <Await {...loaded}>
      {(review) =>
        review === null
          ? (
            <Empty icon="clock" title="This review is no longer open">
              It was answered and used, or it lapsed. <a href="#/inbox">See what is waiting</a>.
            </Empty>
          )
          : (
            <>
              {details}
              <AnswerBar review={review} pulse={pulse} onAnswered={onAnswered} />
            </>
          )}
    </Await>
  );
}

function Details({ review }: { review: ShownReview }): JSX.Element {
  const { id, state, agent_id, tool, dests, cwd, rule, reason, effects, arguments_json } = review;
  const { headline, diff, rest, incidental } = viewOf(review);
  const isMove = tool === MOVE_TOOL;
  const isShownMove = isMove && arguments_json !== null;
  const signers = <Signers review={review} />;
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
          <ul aria-label="What it would do">
            {effects.map((effect) => (
              <li key={effect}>
                <Sentence text={effect} />
              </li>
            ))}
          </ul>
        </div>
      )}
      {arguments_json === null && <p class="aside">The call's arguments were erased when it was answered.</p>}
      {arguments_json === "null" && <p class="aside">The call came with no arguments.</p>}
      {(headline || diff.length > 0) && (
        <div class="panel">
          {headline && <h3>{titleOf(headline)}</h3>}
          {headline && <code class="block headline">{plain(headline.text)}</code>}
          {diff.length > 0 && <Diff lines={diff} />}
        </div>
      )}
      {isShownMove ? <Move move={rest}>{signers}</Move> : <Panel title="Arguments" values={rest} />}
      <Panel
        title="Where"
        values={{
          ...cwd !== null && { directory: cwd },
          ...dests.length > 0 && { "sends to": dests[1] ? dests : dests[0] },
        }}
      />
      <Panel title="The agent's remarks, which an approval does not cover" values={incidental} />
      {!isShownMove && signers}
    </article>
  );
}

function Signers({ review: { answers, needed } }: { review: ShownReview }): JSX.Element | null {
  return answers.length + needed.length === 0 ? null : (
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
  );
}

/** Renders text, with the parts between backticks as code. */
function Sentence({ text }: { text: string }): JSX.Element {
  return <>{visible(text).split(/`([^`]+)`/).map((part, at) => at % 2 ? <code key={at}>{part}</code> : part)}</>;
}

/**
 * Returns the heading for a command or file. It includes the line count, so that blank lines cannot push part of a
 * command out of sight unnoticed.
 */
function titleOf({ name, text }: { name: string; text: string }): string {
  const lines = text.split("\n").length;
  return `${/path$/i.test(name) ? "File" : "Command"}${lines > 1 ? `, ${lines} lines` : ""}`;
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

/** A step's arguments. Those that are not laid out specially are still listed, since all of them are signed. */
function Move({ move, children }: { move: JsonObject; children: ComponentChildren }): JSX.Element {
  const { run, step, from, to, fields, data, ...rest } = move;
  const id = String(run);
  // With several hosts, the run's log may be on another one. The review can be answered without the diagram.
  const diagram = useLoad(() => call("run", { id }), { key: id }).data?.diagram;
  const named = (name: string, value?: Json): object =>
    isObject(value) ? value : value === undefined ? {} : { [name]: value };
  return (
    <>
      <p class="panel move">
        Step <b>{visible(String(step))}</b> moves <a href={linkTo("runs", id)}>{visible(id)}</a> from{" "}
        <Badge>{visible(String(from))}</Badge> to <Badge tone="accent">{visible(String(to))}</Badge>
      </p>
      <Panel title="The run's fields, which you vouch for" values={named("fields", fields)} />
      <Panel title="The step's data" values={named("data", data)} />
      {children}
      {diagram && <Diagram markup={diagram} />}
      <Panel title="The step's place in the run" values={rest} />
    </>
  );
}
