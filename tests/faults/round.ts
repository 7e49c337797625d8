// The work that faults are thrown at. A job gives a round: `attempt(start)` does the work in a process that may die or
// fail at any point, and tells whether it got to the end. `checkPromises()` holds for what those attempts reported, and
// `check()` once a last attempt has been left in peace.
import assert from "node:assert/strict";
import { CRASH } from "./drill.ts";

/** What each process said on its standard error. */
export const complaints = new WeakMap();

/** Waits for a process to end, and tells whether it succeeded. One that was not killed must say why it did not. */
export async function ended(child, stderr = new Response(child.stderr).text()) {
  const { success, signal } = await child.status;
  assert.doesNotMatch(await stderr, CRASH);
  if (!success && signal === null) assert.notEqual(await stderr, "");
  complaints.set(child, await stderr);
  return success;
}

/** A round that is one verb. Any output is its word that it has done the work, which `kept(printed)` holds it to. */
export function verb(line, { check, kept = check }) {
  let printed = "";
  return {
    async attempt(start) {
      const child = await start(line.split(" "));
      const [text, success] = await Promise.all([new Response(child.stdout).text(), ended(child), child.stdin.close()]);
      printed += text;
      return success;
    },
    checkPromises: () => printed === "" || kept(printed),
    check,
  };
}

/**
 * Runs one round of a job: `strike(attempt)` brings the fault on and takes it off again. The same work must then
 * succeed with nothing repaired, keep every promise made meanwhile, and leave histories that audit.
 */
export async function survive(box, job, { round, dice, strike }) {
  const { attempt, checkPromises, check } = await job(box, { id: `r${round}`, round, dice });
  await strike(attempt);
  await checkPromises?.();
  let child;
  assert.ok(
    await attempt((args) => child = box.spawn(args)),
    `it does not recover by itself: ${complaints.get(child)}`,
  );
  await check();
  await box.assertAudits();
}
