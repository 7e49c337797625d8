import assert from "node:assert/strict";
import { verifyAsync } from "@noble/ed25519";
import * as fc from "fast-check";
import { importSigningKey, privateKeyPem } from "../../seal/ed25519.ts";
import { canonical } from "../../seal/json.ts";
import { digest } from "../../seal/sha256.ts";
import { replayRun } from "./replay_run.ts";
import { nextPlace } from "./run.ts";
import { sealRecord, signUpstream } from "./seal_record.ts";
import { toWorkflow } from "./workflow.ts";

const key = await importSigningKey(privateKeyPem(), "a test key");
const workflow = toWorkflow({
  type: "define",
  name: "w",
  initial: "a",
  terminal: ["z"],
  transitions: [{ step: "loop", from: "a", to: "a" }, { step: "end", from: "a", to: "z", by: ["boss"] }],
});
const COMMON = { run: "r", definition: "w", agent: "me", at: "2026-08-01T00:00:00Z" };
const START = { ...COMMON, type: "start", state: "a" };
const LOOP = { ...COMMON, type: "transition", window: "2026-08", step: "loop", from: "a", to: "a" };
const END = { ...LOOP, step: "end", to: "z" };

const replay = (records, more) =>
  replayRun("r", records.map((record, seq) => ({ seq, record })), { versionsOf: () => [workflow], ...more });

/** Seals records after `before`, with no regard for the rules. */
async function sealed(before, ...drafts) {
  const records = [...before];
  for (const record of drafts.map((draft) => ({ ...draft }))) {
    await signUpstream(record, key, "urn:shuttle:");
    await sealRecord(record, key, { ...nextPlace(await replay(records)), definition: workflow.digest }).signed;
    records.push(record);
  }
  return records;
}

Deno.test("a seal is what docs/formats.md says it is, by a second implementation of Ed25519", async () => {
  const [start, loop] = await sealed([], START, LOOP);
  const message = (record) =>
    `heddle-seal-v1|${canonical({ ...record, seal: { ...record.seal, signature: undefined } })}`;
  const bytes = new TextEncoder().encode(message(loop));
  assert.ok(await verifyAsync(Uint8Array.fromHex(loop.seal.signature), bytes, Uint8Array.fromHex(loop.seal.key)));
  assert.equal(loop.seal.previous, digest(message(start)));
  assert.equal(loop.seal.definition, digest(`heddle-seal-v1|${canonical(workflow.record)}`));
});

Deno.test("replayRun() passes an arrangement of a run's records only if it is a beginning of the run", async () => {
  const records = await sealed([], START, LOOP, LOOP, LOOP);
  const holds = async (picks) => {
    const { damage } = await replay(picks.map((pick) => records[pick]));
    return (damage === undefined) === picks.every((pick, at) => pick === at);
  };
  const picks = fc.array(fc.nat(3), { minLength: 1, maxLength: 5 });
  await fc.assert(fc.asyncProperty(picks, holds), { seed: 4, numRuns: 300, examples: [[[0, 1, 2, 3]]] });
});

Deno.test("replayRun() holds well-sealed records to the rules too", async () => {
  const reasonOf = async (records) => (await replay(records)).damage?.reason;
  assert.match(await reasonOf(await sealed([], START, END)), /may be taken by boss, not by 'me'/);
  assert.match(await reasonOf(await sealed([], START, START)), /started a second time/);
  assert.match(await reasonOf([START, { ...END, agent: "boss" }]), /counts only when sealed/);
  assert.equal(await reasonOf(await sealed([], START, { ...END, agent: "boss" })), undefined);
});

Deno.test("replayRun() lets the first seal hold every unsealed record before it in place", async () => {
  const records = await sealed([START, { ...LOOP, evidence: { outcome: "failed" } }, LOOP], LOOP);
  assert.deepEqual([(await replay(records)).damage, (await replay(records)).unsealed], [undefined, 3]);
  assert.equal((await replay(records.with(1, LOOP))).damage.seq, 3);
  assert.equal((await replay(records.with(1, LOOP), { piecedTogether: true })).damage, undefined);
});

Deno.test("replayRun() lets a second unsealed start wipe the run, as shuttle does", async () => {
  const { transitions, damage } = await replay([START, LOOP, START]);
  assert.deepEqual([transitions, damage], [0, undefined]);
});

Deno.test("replayRun() takes no cancel that is unsealed or edited", async () => {
  const cancel = { ...COMMON, type: "cancel", window: "2026-08", reason: "why" };
  const records = await sealed([], START, cancel);
  assert.equal((await replay(records)).cancelled.reason, "why");
  for (const bad of [[START, cancel], records.with(1, { ...records[1], reason: "other" })]) {
    const { cancelled, damage } = await replay(bad);
    assert.deepEqual([cancelled, damage.seq], [undefined, 1]);
  }
});

Deno.test("replayRun() checks shuttle's own signatures under the namespace that it is given", async () => {
  const records = await sealed([], START, LOOP);
  assert.equal((await replay(records, { namespace: "urn:shuttle:" })).damage, undefined);
  assert.match((await replay(records, { namespace: "urn:other:" })).damage.reason, /in namespace urn:other:/);
});
