// State that the screens share: the address, the live connection, and loading and acting.
// These are layout effects, so that a request does not wait for a frame to be painted.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { ApiError, call, hasSession, type Output } from "./api.tsx";

/** The least time between two `pulse` requests, which limits the console's load when the gate is busy. */
const PULSE_GAP_MS = 150;
const RETRY_MS = 1000;
/**
 * A browser opens only six connections to a host, so a hidden tab polls at this interval instead of keeping one open.
 */
const HIDDEN_GAP_MS = 5000;
const REFRESH_GAP_MS = 1000;

/** The server's long-poll reply: who is signed in, and which reviews wait. Each change in the store sends a new one. */
export type Pulse = Output<"pulse">;

/** The parts of `#/screen/id?query`. */
export interface Place {
  screen: string;
  id?: string;
  query: URLSearchParams;
}

/** Returns the parts of the page's address, and re-renders when it changes. */
export function usePlace(): Place {
  useRedrawOn("hashchange");
  const [, screen = "", id = "", query] = /^#\/(\w*)\/?([^?]*)\??(.*)/.exec(location.hash) ?? [];
  // Unlike decodeURIComponent, this does not throw on a mistyped address.
  const decoded = new URLSearchParams(`id=${id}`).get("id");
  return { screen: screen || "inbox", id: decoded || undefined, query: new URLSearchParams(query) };
}

/** Re-renders each time the window fires `event`, and returns how many times it has. */
export function useRedrawOn(event: string): number {
  const [count, setCount] = useState(0);
  useLayoutEffect(() => {
    const redraw = () => setCount((count) => count + 1);
    addEventListener(event, redraw);
    return () => removeEventListener(event, redraw);
  }, []);
  return count;
}

/** Long-polls the server. While it does not answer, `outage` says why, and the last pulse is kept. */
export function usePulse(): { pulse?: Pulse; outage?: string; isSignedOut?: boolean } {
  const [state, setState] = useState<ReturnType<typeof usePulse>>({ isSignedOut: !hasSession() });
  const turn = useRedrawOn("storage") + useRedrawOn("visibilitychange");
  useLayoutEffect(() => {
    const stop = new AbortController();
    (async () => {
      let after: Pulse["head"] | undefined;
      while (!stop.signal.aborted) {
        if (!hasSession()) return setState({ isSignedOut: true });
        try {
          const pulse = await call("pulse", { after: document.hidden ? undefined : after }, stop.signal);
          after = pulse.head;
          setState({ pulse });
        } catch (error) {
          if (stop.signal.aborted) return;
          const isRefused = error instanceof ApiError && error.code === "unauthorized";
          if (isRefused && after === undefined) return setState({ isSignedOut: true });
          after = undefined;
          // An operator whose passkey was removed during the wait is still signed in.
          if (isRefused) continue;
          setState(({ pulse }) => ({ pulse, outage: sentenceOf(error) }));
        }
        await sleep(document.hidden ? HIDDEN_GAP_MS : after === undefined ? RETRY_MS : PULSE_GAP_MS);
      }
    })();
    return () => stop.abort();
  }, [turn]);
  return state;
}

/** What has been loaded, or why it could not be. Both are absent while the first answer is awaited. */
export interface Loaded<T> {
  data?: T;
  error?: string;
}

/**
 * Calls `load` whenever `key` changes. It reloads, at most once per `gapMs`, when `stamp` changes or the result has
 * `isComplete: false`. Data loaded for one key is never returned for another.
 */
export function useLoad<T>(
  load: () => Promise<T>,
  { key, stamp, gapMs = REFRESH_GAP_MS }: { key: string; stamp?: unknown; gapMs?: number },
): Loaded<T> {
  const [state, setState] = useState<Loaded<T> & { key?: string }>({});
  const latest = useRef({ load, wake() {} });
  latest.current.load = load;
  useLayoutEffect(() => latest.current.wake(), [stamp]);
  useLayoutEffect(() => {
    let isLive = true;
    (async () => {
      while (isLive) {
        const woken = new Promise<void>((resolve) => latest.current.wake = resolve);
        const startMs = performance.now();
        const result = await latest.current.load().then(
          (data) => ({ data }),
          (error) => ({ error: sentenceOf(error) }),
        );
        if (!isLive) return;
        setState((old) => ({ key, data: old.key === key ? old.data : undefined, ...result }));
        const isPartial = "data" in result && Reflect.get(Object(result.data), "isComplete") === false;
        // A slow load is repeated less often, which leaves the server free for the inbox.
        await Promise.all([isPartial || woken, sleep(Math.max(gapMs, 2 * (performance.now() - startMs)))]);
      }
    })();
    return () => isLive = false;
  }, [key]);
  return state.key === key ? state : {};
}

/** Runs one action at a time, and keeps the last one's failure to show. */
export function useAction(): { isBusy: boolean; error?: string; act(work: () => Promise<unknown>): Promise<void> } {
  const [state, setState] = useState<{ isBusy: boolean; error?: string }>({ isBusy: false });
  async function act(work: () => Promise<unknown>): Promise<void> {
    if (state.isBusy) return;
    setState({ isBusy: true });
    setState({ isBusy: false, error: await work().then(() => undefined, sentenceOf) });
  }
  return { ...state, act };
}

/** Formats a thrown value as a sentence. */
function sentenceOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error.name === "NotAllowedError") return "No passkey was used. The prompt was closed, or this device has none.";
  return error.message.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".");
}

function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
