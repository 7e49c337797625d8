import { sleep } from "./clock.ts";
import { IS_WINDOWS } from "./paths.ts";
import { givenEnv } from "./runtime_variables.ts";

const POLL_MS = 10;

/**
 * Starts a command, with no shell, as the leader of its own process group, so it has no `/dev/tty`. HEDDLE_STORE is
 * always removed from its environment, because it contains the database's password.
 */
export function spawnGroup(argv: readonly string[], options: Deno.CommandOptions): Deno.ChildProcess {
  const [program = "", ...args] = argv;
  const { HEDDLE_STORE: _, ...env } = { ...options.clearEnv ? {} : givenEnv(), ...options.env };
  return new Deno.Command(program, { ...options, args, env, clearEnv: true, detached: !IS_WINDOWS }).spawn();
}

/** Ends a child of {@link spawnGroup} with all that it started: SIGTERM, then SIGKILL after `graceMs`. */
export async function endGroup(child: { pid: number; status: Promise<unknown> }, graceMs: number): Promise<void> {
  if (IS_WINDOWS) {
    // Windows soon reuses the id of a process that has ended, so do not kill by that id once the child has ended.
    const hasEnded = await Promise.race([child.status, sleep(0)]) !== undefined;
    const taskkill = `${Deno.env.get("SystemRoot") ?? "C:\\Windows"}\\System32\\taskkill.exe`;
    if (!hasEnded) await new Deno.Command(taskkill, { args: ["/pid", String(child.pid), "/t", "/f"] }).output();
  } else if (signalGroup(child.pid, "SIGTERM")) {
    const deadlineMs = performance.now() + graceMs;
    while (performance.now() < deadlineMs && signalGroup(child.pid, "SIGCONT")) await sleep(POLL_MS);
    signalGroup(child.pid, "SIGKILL");
  }
  await child.status;
}

/** Signals a group, and returns whether it still had a member. */
export function signalGroup(leaderPid: number, signal: Deno.Signal): boolean {
  try {
    Deno.kill(-leaderPid, signal);
    return true;
  } catch {
    return false;
  }
}

/** Returns a signal that aborts when the program is asked to stop. Disposing of the result removes the listeners. */
export function stopSignal(): { signal: AbortSignal } & Disposable {
  const controller = new AbortController();
  const stop = (): void => controller.abort();
  const names: Deno.Signal[] = ["SIGINT", "SIGTERM", "SIGHUP"];
  if (IS_WINDOWS) names.push("SIGBREAK");
  for (const name of names) Deno.addSignalListener(name, stop);
  return {
    signal: controller.signal,
    [Symbol.dispose]: () => names.forEach((name) => Deno.removeSignalListener(name, stop)),
  };
}
