import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { describeNeeds } from "../../../gate/model/quorum.ts";
import { visible } from "../../../host/printable.ts";
import type { InboxItem } from "../inbox.ts";
import type { Place, Pulse } from "./hooks.tsx";
import { Ago, Back, Badge, Empty, linkTo } from "./parts.tsx";
import { Review } from "./review.tsx";

const NOTICE_MS = 5000;
/** Matches when the list and a review fit side by side. The style sheet uses the same width. */
const WIDE = matchMedia("(min-width: 1000px)");

/** The reviews that wait, and the one that is open. */
export function Inbox({ pulse, place: { id } }: { pulse: Pulse; place: Place }): JSX.Element {
  const { waiting, answered, total } = pulse.inbox;
  const [notice, setNotice] = useState<{ id: string; text: string }>();
  const open = (item?: InboxItem) => location.replace(item ? linkTo("inbox", item.id) : "#/inbox");

  // The open review is always the one in the address, so a new review never replaces it as the user clicks.
  useEffect(() => {
    const first = waiting.find((item) => item.id !== notice?.id);
    if (id === undefined && first !== undefined && WIDE.matches) open(first);
  });
  // Focus the open review, so that Tab reaches its buttons however long the list is.
  const detail = useRef<HTMLElement>(null);
  useEffect(() => {
    if (id === undefined) return;
    detail.current?.focus();
    detail.current?.scrollTo(0, 0);
    document.querySelector(".row[aria-current]")?.scrollIntoView({ block: "nearest" });
  }, [id]);
  useEffect(() => {
    const timer = setTimeout(() => setNotice(undefined), NOTICE_MS);
    return () => clearTimeout(timer);
  }, [notice]);
  useEffect(() => {
    function move({ key, target, ctrlKey, metaKey, altKey }: KeyboardEvent): void {
      const isTyping = target instanceof Element && target.closest("input, select, dialog") !== null;
      if ((key !== "j" && key !== "k") || isTyping || ctrlKey || metaKey || altKey) return;
      const items = [...waiting, ...answered];
      const next = items[items.findIndex((item) => item.id === id) + (key === "j" ? 1 : -1)];
      if (next !== undefined) open(next);
    }
    addEventListener("keydown", move);
    return () => removeEventListener("keydown", move);
  });

  function onAnswered(text: string, isSettled: boolean): void {
    setNotice({ id: id ?? "", text });
    if (isSettled) open();
  }
  const rows = (items: InboxItem[]) => (
    <ul>{items.map((item) => <Row key={item.id} item={item} isOpen={item.id === id} />)}</ul>
  );
  const allClear = (
    <Empty icon="check" title="Nothing is waiting">
      A call that needs a person appears here as soon as it is made.
    </Empty>
  );
  return (
    <div class={`split ${id === undefined ? "" : "has-detail"}`}>
      <section class="list" aria-label="Reviews">
        <header>
          <h1>Inbox</h1>
          <span role="status">{total} waiting</span>
        </header>
        {total === 0 ? <div class="narrow-only">{allClear}</div> : rows(waiting)}
        {total > waiting.length && <p class="aside">{total - waiting.length} more will appear as you answer these.</p>}
        {answered.length > 0 && <h2>Answered, and still in force</h2>}
        {answered.length > 0 && rows(answered)}
      </section>
      <section class="detail" aria-label="The open review" ref={detail} tabIndex={-1}>
        {id === undefined ? total === 0 && allClear : (
          <>
            <Back href="#/inbox">Inbox</Back>
            <Review key={id} id={id} pulse={pulse} onAnswered={onAnswered} />
          </>
        )}
      </section>
      <div role="status">{notice && <p class="toast">{notice.text}</p>}</div>
    </div>
  );
}

function Row({ item, isOpen }: { item: InboxItem; isOpen: boolean }): JSX.Element {
  const { id, agent_id, tool, move, subject, state, needed, lasting, created_at } = item;
  const named = needed.filter(({ by, quorum }) => by !== undefined || quorum > 1);
  return (
    <li>
      <a class="row" href={linkTo("inbox", id)} aria-current={isOpen ? "true" : undefined}>
        <span class="line">
          <b>{visible(move ? `Step ${move.step}` : tool)}</b>
          <small>
            <Ago secs={created_at} />
          </small>
        </span>
        {subject !== "" && <code>{visible(subject)}</code>}
        <span class="line">
          <small>{agent_id}</small>
          {state !== "pending"
            ? <Badge tone={state === "approved" ? "good" : "bad"}>{lasting ? "repeats allowed" : state}</Badge>
            : named.length > 0 && <Badge tone="accent">needs {describeNeeds(named)}</Badge>}
        </span>
      </a>
    </li>
  );
}
