// A process group must not outlive the process that answers for it, however that one ends.
import { IS_WINDOWS } from "./paths.ts";
import { signalGroup, spawnGroup } from "./process_group.ts";

// $0 is the group, and $1 the grace in seconds. The input ends when this process does.
const END = 'kill -s TERM -- "-$0" && kill -s CONT -- "-$0" && command -p sleep "$1"; kill -s KILL -- "-$0"';
const AWAIT_END = `read -r _; ${END}`;
// A stopped process keeps its pipe open, so it shows only by its silence. POSIX `read` has no timeout, hence the ticks.
const AWAIT_SILENCE = `{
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

/** A small process that watches over a group. Disposing of it leaves the group alone. */
export interface GroupGuard extends AsyncDisposable {
  /** Says that the group may go on running. */
  beat(): void;
}

/**
 * Ends a group if this process is killed outright: SIGTERM, then SIGKILL after `graceMs`. With `needsBeats`, it also
 * suspends the group whenever a second passes with no beat, as when this process is suspended.
 */
export function guardGroup(leaderPid: number, options: { graceMs: number; needsBeats?: boolean }): GroupGuard {
  const script = options.needsBeats ? AWAIT_SILENCE : AWAIT_END;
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

/** A system with no shell goes without. */
function startShell(words: string[]): Deno.ChildProcess | undefined {
  try {
    return spawnGroup(["/bin/sh", "-c", ...words], { clearEnv: true, stdin: "piped", stdout: "null", stderr: "null" });
  } catch {
    return undefined;
  }
}
