// Ensures that a process group does not outlive the process that supervises it, however that process ends.
import { IS_WINDOWS } from "./paths.ts";
import { signalGroup, spawnGroup } from "./process_group.ts";

// $0 is the group, and $1 the grace in seconds. The input ends when this process does.
const END = 'kill -s TERM -- "-$0" && kill -s CONT -- "-$0" && command -p sleep "$1"; kill -s KILL -- "-$0"';
const AWAIT_END = `read -r _; ${END}`;
// A stopped process keeps its pipe open, so only missing heartbeats reveal it. POSIX `read` has no timeout, so the
// script counts ticks.
const AWAIT_MISSED_BEATS = `{
  while command -p sleep 0.25 && echo tick; do :; done &
  while read -r _; do echo beat; done; echo end
} | {
  ticks=0
  while read -r word && [ "$word" != end ]; do
    if [ "$word" = tick ]; then ticks=$((ticks + 1)); [ $ticks -lt 4 ] || kill -s STOP -- "-$0"
    else [ $ticks -lt 4 ] || kill -s CONT -- "-$0"; ticks=0; fi
  done
  ${END}
}`;

/** A small watchdog process for a group. Disposing of it ends the watchdog and leaves the group running. */
export interface GroupGuard extends AsyncDisposable {
  /** Sends a heartbeat, which lets the group keep running. */
  beat(): void;
}

/**
 * Starts a watchdog that ends a group if this process is killed outright: SIGTERM, then SIGKILL after `graceMs`. With
 * `needsBeats`, it also suspends the group whenever a second passes with no heartbeat, as when this process is
 * suspended.
 */
export function guardGroup(leaderPid: number, options: { graceMs: number; needsBeats?: boolean }): GroupGuard {
  const script = options.needsBeats ? AWAIT_MISSED_BEATS : AWAIT_END;
  const guard = IS_WINDOWS ? undefined : startShell([script, String(leaderPid), String(options.graceMs / 1000)]);
  const input = guard?.stdin.getWriter();
  return {
    beat: () => void input?.write(Uint8Array.of(10)).catch(() => {}),
    async [Symbol.asyncDispose](): Promise<void> {
      if (guard !== undefined) signalGroup(guard.pid, "SIGKILL");
      await guard?.status;
      await input?.abort();
    },
  };
}

/** Starts the watchdog's shell. Returns `undefined` on a system with no shell, which then has no watchdog. */
function startShell(words: string[]): Deno.ChildProcess | undefined {
  try {
    return spawnGroup(["/bin/sh", "-c", ...words], { clearEnv: true, stdin: "piped", stdout: "null", stderr: "null" });
  } catch {
    return undefined;
  }
}
