/// <reference lib="dom" />
// The console's page: its frame, and which screen is in it.
import { type JSX, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Activity } from "./activity.tsx";
import { Agents } from "./agents.tsx";
import { call, setSession } from "./api.tsx";
import { type Place, type Pulse, useAction, usePlace, usePulse } from "./hooks.tsx";
import { Inbox } from "./inbox.tsx";
import { Await, Dialog, Empty, Icon, Problem } from "./parts.tsx";
import { Runs } from "./runs.tsx";
import { Enrol, Gateway, OperatorLink, SignIn } from "./sign_in.tsx";

const SCREENS = [
  { name: "inbox", title: "Inbox", View: Inbox },
  { name: "activity", title: "Activity", View: Activity, isOperators: true },
  { name: "agents", title: "Agents", View: Agents },
  { name: "runs", title: "Runs", View: Runs },
] as const;

function App(): JSX.Element {
  const place = usePlace();
  const { screen, id = "" } = place;
  if (screen === "operator") return <OperatorLink key={id} secret={id} />;
  if (screen === "enrol") return <Enrol key={id} secret={id} />;
  return <Console place={place} />;
}

function Console({ place }: { place: Place }): JSX.Element {
  const { pulse, outage, isSignedOut } = usePulse();
  const screens = SCREENS.filter((screen) => pulse?.isOperator || !("isOperators" in screen));
  const current = screens.find(({ name }) => name === place.screen);
  const waiting = pulse?.inbox.total ?? 0;
  useEffect(() => {
    document.title = pulse
      ? `${waiting > 0 ? `(${waiting}) ` : ""}${current?.title ?? "Not found"} · Heddle`
      : "Heddle";
  });
  if (isSignedOut) return <SignIn />;
  if (pulse === undefined) {
    return (
      <Gateway title="Connecting">
        <Await error={outage && `${outage} Trying again.`}>{() => null}</Await>
      </Gateway>
    );
  }
  return (
    <div class="frame">
      <header class="side">
        <a class="brand" href="#/inbox">
          <img src="/icon.svg" alt="" />Heddle
        </a>
        <nav aria-label="Screens">
          {screens.map(({ name, title }) => (
            <a key={name} href={`#/${name}`} aria-current={name === place.screen ? "page" : undefined}>
              <Icon name={name} />
              {title}
              {name === "inbox" && waiting > 0 && <span class="count">{waiting}</span>}
            </a>
          ))}
        </nav>
        <Account pulse={pulse} isLive={outage === undefined} />
      </header>
      <main>
        {outage && (
          <p class="banner bad" role="alert">
            <Icon name="warning" />
            <span>
              <b>Disconnected.</b> {outage} What you see may be out of date. Trying again.
            </span>
          </p>
        )}
        {pulse.isHalted && (
          <p class="banner warn" role="status">
            <Icon name="warning" />
            <span>
              <b>Every agent is halted.</b> All calls are denied until the operator lifts the halt.
            </span>
          </p>
        )}
        {current ? <current.View pulse={pulse} place={place} /> : (
          <div class="page">
            <h1>Not found</h1>
            <Empty icon="warning" title="There is no such screen for you">Activity is for the operator only.</Empty>
          </div>
        )}
      </main>
    </div>
  );
}

function Account({ pulse: { isOperator, person }, isLive }: { pulse: Pulse; isLive: boolean }): JSX.Element {
  const [isAsking, setAsking] = useState(false);
  const { act, error } = useAction();
  const signOut = () => act(() => call("signOut", {}).finally(() => setSession(undefined)));
  const name = person?.approver ?? "Operator";
  return (
    <div class="account">
      <span class="avatar" aria-hidden="true">{name[0]}</span>
      <span class="who">
        <b>{name}</b>
        <small class={isLive ? "live" : "dead"}>{isLive ? "Live" : "Offline"}</small>
      </span>
      {/* Only an operator needs a new link to come back. */}
      <button type="button" class="quiet" onClick={isOperator ? () => setAsking(true) : signOut}>Sign out</button>
      {isAsking && (
        <Dialog title="Sign out?" onClose={() => setAsking(false)}>
          <p>
            To come back as the operator, you will need a new link from <code>heddle console --link</code>.
          </p>
          <Problem error={error} />
          <div class="buttons">
            <button type="button" onClick={() => setAsking(false)}>Cancel</button>
            <button type="button" class="primary" onClick={signOut}>Sign out</button>
          </div>
        </Dialog>
      )}
    </div>
  );
}

render(<App />, document.body);
