import type { JSX } from "preact";
import { call } from "./api.tsx";
import { dayOf, minuteOf } from "./formats.tsx";
import { type Pulse, useLoad } from "./hooks.tsx";

const HEIGHT = 100;
/** The least height of a bar, so that one denial among thousands of calls is still visible. */
const MIN_BAR = 2;

/** Allowed and denied calls over time, of all agents. */
export function Chart({ since, until, pulse }: { since?: string; until?: string; pulse: Pulse }): JSX.Element | null {
  const { data, error } = useLoad(() => call("chart", { since, until }), {
    key: `${since} ${until}`,
    stamp: pulse,
    gapMs: 250,
  });
  // The list of events reports the same failure.
  if (data === undefined && error !== undefined) return null;
  const { bars = [], barSecs = 0, isComplete = false } = data ?? {};
  const sum = (name: "allowed" | "denied") => bars.reduce((sum, bar) => sum + bar[name], 0).toLocaleString("en-US");
  const peak = Math.max(1, ...bars.map(({ allowed, denied }) => allowed + denied));
  const heightOf = (count: number): number => count && Math.max(MIN_BAR, count / peak * (HEIGHT - MIN_BAR));
  const timeOf = (ts: number): string => `${barSecs > 900 ? `${dayOf(ts)} ` : ""}${minuteOf(ts)}`;
  const ticks = [0, 0.5, 1].flatMap((part) => bars[Math.round(part * (bars.length - 1))] ?? []);
  return (
    <figure class="panel chart">
      <figcaption>
        <span class="allowed">
          <b>{sum("allowed")}</b> allowed
        </span>
        <span class="denied">
          <b>{sum("denied")}</b> denied or held
        </span>
        <small>{!isComplete ? "Counting…" : `All agents${since ?? until ? "" : ", last hour"}`}</small>
      </figcaption>
      <svg
        viewBox={`0 0 ${bars.length || 1} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label="Calls over time"
      >
        {bars.map(({ ts, allowed, denied }, at) => {
          const [low, high] = [heightOf(allowed), heightOf(denied)];
          return (
            <g key={ts}>
              <title>{`${timeOf(ts)}: ${allowed} allowed, ${denied} denied or held`}</title>
              <rect class="slot" x={at} width={1} height={HEIGHT} />
              <rect class="allowed" x={at + 0.14} width={0.72} y={HEIGHT - low} height={low} />
              <rect class="denied" x={at + 0.14} width={0.72} y={HEIGHT - low - high} height={high} />
            </g>
          );
        })}
      </svg>
      <div class="ticks">{ticks.map(({ ts }, at) => <small key={at}>{timeOf(ts)}</small>)}</div>
    </figure>
  );
}
