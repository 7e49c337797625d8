// Two ways to land a SIGKILL in the middle of a job. Each gives `kill(attempt)`, which tells where the process died,
// or gives nothing if the work got past that point.
import assert from "node:assert/strict";
import { succeeds } from "./drill.ts";

/** The system calls that change a file. Names differ between processors, hence the patterns. */
const CHANGES = "write,pwrite64,fsync,fdatasync,/truncate,/^rename,/^unlink,/^link,/^mkdir,/chmod,/^utime";
/** Parts of a file's name that are new each time. */
const PASSING_NAME = /\.[0-9a-f-]{36}\.tmp|-\d{14}-\d+/g;

/**
 * Has strace kill the process as it enters one of the calls that change its state, so a seed gives the same point
 * every time. The first attempt is a rehearsal that lists those calls.
 */
function tracingKiller(box, dice) {
  const tracePath = `${box.dir}/trace`;
  let points;

  async function traced(attempt, flags) {
    let child;
    // With -D the process stays our own child, so its signals and its status are its own.
    const under = ["strace", "-D", "-qy", "-s0", "-o", tracePath, ...flags];
    await attempt((args) => child = box.spawn(args, { under }));
    if (child === undefined) return [];
    const lines = Deno.readTextFileSync(tracePath).matchAll(
      /^(\w+)\((?:AT_FDCWD<[^>]*>, )?(?:\d+<|")([^>"]*).*= (.*)/gm,
    );
    const { signal } = await child.status;
    return [...lines].map(([, call, path, result]) => ({ call, path, fatal: result === "?" && signal === "SIGKILL" }));
  }

  const label = ({ call, path }) =>
    `${call} ${path.split("/").at(-1).replace(PASSING_NAME, "~").replace(/r\d+|\d{4}-\d\d/, "N")}`;

  return async (attempt) => {
    if (points === undefined) {
      const calls = await traced(attempt, ["-e", `trace=${CHANGES}`]);
      const numbered = calls.map((point, at) => {
        // The runtime writes to wake its threads, at no fixed time, so a write is counted within its own file.
        const only = point.call === "write" && /\.(jsonl|draft)$/.test(point.path) ? point.path : undefined;
        const like = ({ call, path }) => call === point.call && path === (only ?? path);
        return { ...point, only, nth: calls.slice(0, at + 1).filter(like).length };
      });
      const usable = numbered.filter(({ call, path, only }) => path.startsWith(box.home) && (only || call !== "write"));
      // A kind of point is chosen first, or SQLite's many page writes would take most of the kills.
      points = Object.values(Object.groupBy(usable, label));
      return void assert.ok(points.length > 0, "the job changed no file");
    }
    const { call, only, nth } = dice.pick(dice.pick(points));
    const flags = ["-e", `trace=${call}`, "-e", `inject=${call}:signal=KILL:when=${nth}`, ...only ? ["-P", only] : []];
    const last = (await traced(attempt, flags)).at(-1);
    return last?.fatal && last.path.startsWith(box.home) ? label(last) : undefined;
  };
}

/** Kills the process when the system has told of so many changes to its state. It counts if the work was cut short. */
function watchingKiller(box, dice) {
  let changes;
  return async (attempt) => {
    const target = changes === undefined ? Infinity : dice.below(changes / 2);
    let [seen, child, watcher, watching] = [0];
    const finished = await attempt((args) => {
      watcher = Deno.watchFs(box.home);
      child = box.spawn(args);
      watching = (async () => {
        for await (const { kind } of watcher) if (kind !== "access" && seen++ === target) child.kill("SIGKILL");
      })().catch(() => {});
      child.status.then(() => watcher.close());
      return child;
    });
    await watching;
    changes ??= seen;
    return !finished && (await child.status).signal === "SIGKILL" ? "after a change to a file" : undefined;
  };
}

/** The exact killer where strace can run, and elsewhere the one that needs nothing. */
export const killer = succeeds("strace", "-D", "-qo", "/dev/null", "true") ? tracingKiller : watchingKiller;
