// A disk that is full, and a directory that cannot be written, under each job.
import assert from "node:assert/strict";
import { count, drill, IS_ROOT, limited, sized, succeeds } from "./drill.ts";
import { faultBox } from "./fault_box.ts";
import { GATE_JOBS } from "./gate_jobs.ts";
import { complaints, survive } from "./round.ts";
import { WORKFLOW_JOBS } from "./workflow_jobs.ts";

const JOBS = { ...GATE_JOBS, ...WORKFLOW_JOBS };
const PAGE_BYTES = 4096;
/** A number that needs no account. */
const UNPRIVILEGED = 61_003;

/** Puts a small disk under the sandbox's state, where that is permitted. */
function mountSmallDisk({ home }) {
  if (!IS_ROOT || !succeeds("mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "tmpfs", home)) return undefined;
  return { [Symbol.dispose]: () => assert.ok(succeeds("umount", "-l", home)) };
}

/** Takes all but so many pages of the small disk, until it is disposed of. */
function fill({ home }, sparePages) {
  const path = `${home}/filler`;
  assert.throws(() => Deno.writeFileSync(path, new Uint8Array(9 << 20)), /No space left/);
  Deno.truncateSync(path, Deno.statSync(path).size - sparePages * PAGE_BYTES);
  return { [Symbol.dispose]: () => Deno.removeSync(path) };
}

/** Makes an attempt, counts how it went, and holds a failure to naming its cause. */
async function tally(counts, { attempt, start, cause }) {
  let child;
  const finished = await attempt((args) => child = start(args));
  const { success, signal } = await child?.status ?? { success: true };
  if (!success && signal === null) assert.match(complaints.get(child), cause);
  count(counts, finished ? "finished" : "stopped");
}

for (const [name, job] of Object.entries(JOBS)) {
  drill(`${name} survives a full disk`, async (dice) => {
    await using box = await faultBox();
    using disk = mountSmallDisk(box);
    const counts = { by: disk ? "tmpfs" : "file size limit" };
    for (let round = 0; round < sized(1, 16); round++) {
      const sparePages = dice.below(round === 0 ? 2 : dice.pick([16, 48, 200]));
      const strike = async (attempt) => {
        using _filler = disk && fill(box, sparePages);
        // With the signal ignored, a write past the limit fails as one to a full disk does.
        const under = disk ? [] : limited(`-f ${sparePages * 8} && trap '' XFSZ`);
        const cause = /No space left|disk is full|too large|disk I\/O error/;
        await tally(counts, { attempt, start: (args) => box.spawn(args, { under }), cause });
      };
      await survive(box, job, { round, dice, strike });
    }
    assert.ok(counts.stopped > 0, "the disk was never in the way");
    return counts;
  });
}

/** Root can write anywhere, so it lends the sandbox to another user, until this is disposed of. */
function lend(box) {
  if (!IS_ROOT) return { [Symbol.dispose]() {} };
  const giveTo = (uid) => assert.ok(succeeds("chown", "-hR", `${uid}:${uid}`, box.dir));
  box.bin();
  giveTo(UNPRIVILEGED);
  return { [Symbol.dispose]: () => giveTo(0) };
}

const AS_USER = IS_ROOT ? { uid: UNPRIVILEGED, gid: UNPRIVILEGED } : {};

/** A checkout under root's home is out of another user's reach. */
async function userCanRun() {
  await using box = await faultBox();
  using _loan = lend(box);
  return await box.run("--version", AS_USER).then(({ code }) => code === 0, () => false);
}

const directoriesOf = (dir) => [
  dir,
  ...[...Deno.readDirSync(dir)].flatMap(({ name, isDirectory }) => isDirectory ? directoriesOf(`${dir}/${name}`) : []),
];

drill("every job survives a read-only directory", async (dice) => {
  const counts = {};
  for (const job of Object.values(JOBS)) {
    await using box = await faultBox();
    for (let round = 0; round < sized(1, 5); round++) {
      const strike = async (attempt) => {
        const dirs = directoriesOf(box.home).filter(() => round === 0 || dice.below(2) === 0);
        using _loan = lend(box);
        using undo = new DisposableStack();
        for (const dir of dirs) Deno.chmodSync(undo.adopt(dir, () => Deno.chmodSync(dir, 0o700)), 0o500);
        const cause = /Permission denied|readonly database|unable to open database/;
        await tally(counts, { attempt, start: (args) => box.spawn(args, AS_USER), cause });
      };
      await survive(box, job, { round, dice, strike });
    }
  }
  assert.ok(counts.stopped > 0, "no directory was ever in the way");
  return counts;
}, { needs: Deno.build.os !== "windows" && await userCanRun() });
