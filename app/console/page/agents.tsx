import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { visible } from "../../../host/printable.ts";
import type { AgentRow } from "../agent_tree.ts";
import { call, type Output } from "./api.tsx";
import { dollars } from "./formats.tsx";
import { type Pulse, useAction, useLoad } from "./hooks.tsx";
import { Ago, Await, Badge, counted, Dialog, Empty, Icon, linkTo, Problem } from "./parts.tsx";

const STATES: Record<AgentRow["state"], [tone: string, label: string]> = {
  active: ["good", "active"],
  paused: ["warn", "paused"],
  killed: ["bad", "killed"],
  expired: ["", "expired"],
  deadline_exceeded: ["", "past deadline"],
};
const MAX_INDENT = 8;

/** The tree of agents, with the controls that this person has. */
export function Agents({ pulse }: { pulse: Pulse }): JSX.Element {
  const [find, setFind] = useState("");
  const [toggled, setToggled] = useState<string[]>([]);
  const [toKill, setToKill] = useState<AgentRow>();
  const { act, error } = useAction();
  const query = { find: find.trim(), toggled };
  const loaded = useLoad(() => call("agents", query), { key: JSON.stringify(query), stamp: pulse, gapMs: 400 });
  // Keep showing the last rows while a search or a fold loads, so that keyboard focus is not lost.
  const last = useRef<Output<"agents">>(undefined);
  last.current = loaded.data ?? last.current;
  const toggle = (id: string) =>
    setToggled(toggled.includes(id) ? toggled.filter((other) => other !== id) : [...toggled, id]);

  function controls(row: AgentRow): JSX.Element {
    const { agent_id: agent, state, isPaused, canResume } = row;
    const button = (label: string, onClick: () => void, look?: string) => (
      <button type="button" class={look} aria-label={`${label} ${agent}`} onClick={onClick}>{label}</button>
    );
    const isLive = state === "active" || state === "paused";
    return (
      <div class="buttons">
        {isLive && !isPaused && button("Pause", () => act(() => call("pause", { agent })))}
        {pulse.isOperator && canResume && button("Resume", () => act(() => call("resume", { agent })))}
        {pulse.isOperator && state !== "killed" && button("Kill", () => setToKill(row), "quiet danger")}
      </div>
    );
  }
  function kill({ agent_id: agent }: AgentRow): void {
    setToKill(undefined);
    act(() => call("kill", { agent }));
  }
  return (
    <div class="page">
      <header>
        <h1>Agents</h1>
        <input
          type="search"
          aria-label="Find an agent"
          placeholder="Find an agent"
          autocapitalize="none"
          onInput={(event) => setFind(event.currentTarget.value)}
        />
        {pulse.isOperator && (
          <button
            type="button"
            class={pulse.isHalted ? "primary" : "danger"}
            onClick={() => act(() => call("halt", { halted: !pulse.isHalted }))}
          >
            {pulse.isHalted ? "Lift the halt" : "Halt all"}
          </button>
        )}
      </header>
      <Problem error={error} />
      <Await data={last.current} error={loaded.error}>
        {({ rows, total, unlisted, isComplete }) => (
          <div class="panel">
            {rows.length === 0
              ? (
                <Empty icon="agents" title={total === 0 ? "No agents yet" : "No agent matches"}>
                  {total === 0 ? "Add one to a policy file, then apply the file." : "Try another part of its id."}
                </Empty>
              )
              : (
                <table class="agents">
                  <thead>
                    <tr>
                      {["Agent", "State", "Spend", "Last active", "Controls"].map((name) => <th key={name}>{name}</th>)}
                    </tr>
                  </thead>
                  <tbody>
                    {rows.map((row) => (
                      <tr key={row.agent_id}>
                        <Cells row={row} isLinked={pulse.isOperator} onToggle={() => toggle(row.agent_id)} />
                        <td>{controls(row)}</td>
                      </tr>
                    ))}
                  </tbody>
                </table>
              )}
            {!isComplete && <p class="more">Still reading older calls, so "Last active" may be too early.</p>}
            {unlisted > 0 && <p class="more">{counted(unlisted, "more agent")}. Search to find one.</p>}
          </div>
        )}
      </Await>
      {toKill && (
        <Dialog title={`Kill ${toKill.agent_id}?`} onClose={() => setToKill(undefined)}>
          <p>This stops it and all its descendants for good, and its id cannot be used again. A pause can be undone.</p>
          <div class="buttons">
            <button type="button" onClick={() => setToKill(undefined)}>Cancel</button>
            <button type="button" class="primary danger" onClick={() => kill(toKill)}>Kill for good</button>
          </div>
        </Dialog>
      )}
    </div>
  );
}

function Cells({ row, isLinked, onToggle }: { row: AgentRow; isLinked: boolean; onToggle(): void }): JSX.Element {
  const { agent_id: id, parent_id, depth, children, isOpen, state, clips, run, spent, cap, activeAt } = row;
  const name = depth > 0 && id.startsWith(`${parent_id}/`) ? id.slice(`${parent_id}/`.length) : id;
  const [tone, label] = STATES[state];
  return (
    <>
      <td>
        <div class="tree" style={{ "--depth": Math.min(depth, MAX_INDENT) }}>
          {children > 0
            ? (
              <button
                type="button"
                class="fold"
                aria-label={`Children of ${id}`}
                aria-expanded={isOpen}
                onClick={onToggle}
              >
                <Icon name="next" />
              </button>
            )
            : <span class={depth > 0 ? "fold leaf" : "fold"} />}
          <div>
            {isLinked ? <a href={`#/activity?agent=${encodeURIComponent(id)}`}>{name}</a> : <b>{name}</b>}
            {children > 0 && !isOpen && <Badge>{children.toLocaleString("en-US")}</Badge>}
            {run && (
              <small>
                Bound to <a href={linkTo("runs", run)}>{visible(run)}</a>
              </small>
            )}
            {clips.length > 0 && <small>Clipped: {clips.join(", ")}</small>}
          </div>
        </div>
      </td>
      <td>
        <Badge tone={tone}>{label}</Badge>
      </td>
      <td class="spend">
        {dollars(spent)} {cap && <small>of {dollars(cap)}</small>}
        {cap && <progress aria-label={`Spend of ${id}`} value={Number(spent)} max={Number(cap)} />}
      </td>
      <td>
        <small>
          <Ago secs={activeAt} />
        </small>
      </td>
    </>
  );
}
