// Small pieces that every screen uses.
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { visible } from "../../../host/printable.ts";
import { fullTime } from "./formats.tsx";
import type { Loaded } from "./hooks.tsx";

type Children = { children?: ComponentChildren };

const ICONS = {
  inbox: "M3 13h5l2 3h4l2-3h5M6 5h12l3 8v6H3v-6z",
  activity: "M3 12h4l3-7 4 14 3-7h4",
  agents: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
  runs: "M4 4h6v6H4zM14 14h6v6h-6zM10 7h7v7M7 10v7h3",
  check: "M5 12.5l4.5 4.5L19 7.5",
  cross: "M6 6l12 12M18 6L6 18",
  warning: "M12 4l9.5 16h-19zM12 10v4M12 17v.01",
  clock: "M12 3a9 9 0 100 18 9 9 0 000-18zM12 7v5l3 2",
  key: "M8 11a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM11.3 12.2L20 3.5M16.5 7l3 3",
  back: "M14 6l-6 6 6 6",
  next: "M10 6l6 6-6 6",
};

/** An icon that only decorates its label. */
export function Icon({ name }: { name: keyof typeof ICONS }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

/** Returns an agent's text with every invisible character escaped, except tabs and line breaks. */
export function plain(text: string): string {
  return text.replace(/[^\t\n]+/g, visible);
}

/** A short label for a state. `tone` chooses its colour. */
export function Badge({ tone = "", children }: Children & { tone?: string }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** A link back to the list, on a screen too narrow to show it beside the open item. It replaces the list's heading. */
export function Back({ href, children }: Children & { href: string }): JSX.Element {
  return (
    <h1 class="narrow-only">
      <a class="back" href={href}>
        <Icon name="back" />
        {children}
      </a>
    </h1>
  );
}

/** A time as "5 min ago" or "in 2 h", kept up to date. */
export function Ago({ secs }: { secs: number }): JSX.Element {
  const [, redraw] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => redraw(Date.now()), 20_000);
    return () => clearInterval(timer);
  }, []);
  if (!(secs > 0)) return <span>unknown</span>;
  const ageSecs = Date.now() / 1000 - secs;
  const minutes = Math.round(Math.abs(ageSecs) / 60);
  const hours = Math.round(minutes / 60);
  const span = minutes < 60 ? `${minutes} min` : hours < 48 ? `${hours} h` : `${Math.round(hours / 24)} days`;
  const words = ageSecs < -5 ? `in ${minutes > 0 ? span : "under a minute"}` : minutes > 0 ? `${span} ago` : "just now";
  return <time title={fullTime(secs)}>{words}</time>;
}

/** The placeholder for an empty list. */
export function Empty({ icon, title, children }: Children & { icon: keyof typeof ICONS; title: string }): JSX.Element {
  return (
    <div class="empty">
      <span class="emblem">
        <Icon name={icon} />
      </span>
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** A failure, if there is one. */
export function Problem({ error }: { error?: string }): JSX.Element | null {
  return error === undefined ? null : (
    <p class="callout bad" role="alert">
      <Icon name="warning" />
      <span>{plain(error)}</span>
    </p>
  );
}

/** Shows a placeholder until the data has loaded, then the data, and any error. */
export function Await<T>({ data, error, children }: Loaded<T> & { children(data: T): ComponentChildren }): JSX.Element {
  return (
    <>
      <Problem error={error} />
      {data !== undefined
        ? children(data)
        : error === undefined && (
          <div class="skeleton" role="status" aria-label="Loading">
            <i />
            <i />
            <i />
          </div>
        )}
    </>
  );
}

/** A modal dialog, open for as long as it is drawn. */
export function Dialog({ title, onClose, children }: Children & { title: string; onClose(): void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => {
    const opener = document.activeElement;
    dialog.current?.showModal();
    return () => opener instanceof HTMLElement && opener.focus();
  }, []);
  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby={id}>
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>
  );
}

/** Named values. A string is shown as it is, and anything else as JSON. */
export function Values({ values }: { values: object }): JSX.Element {
  return (
    <dl class="values">
      {Object.entries(values).map(([name, value]) => (
        <div key={name}>
          <dt>{visible(name)}</dt>
          <dd>
            <code class={typeof value === "string" ? undefined : "json"}>{plain(spell(value))}</code>
          </dd>
        </div>
      ))}
    </dl>
  );
}

/**
 * Formats a value for display. A string keeps its quotes if it could be mistaken for another type, or starts or ends
 * with a space.
 */
function spell(value: unknown): string {
  const isPlain = typeof value === "string" && !/^[\s"[{]|\s$|^(true|false|null)$/.test(value) &&
    Number.isNaN(Number(value));
  return isPlain ? value : JSON.stringify(value, null, 2);
}

/** A count with its noun. */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** The address of a screen, or of one thing on it. */
export function linkTo(screen: string, id: string): string {
  return `#/${screen}/${encodeURIComponent(id)}`;
}
