import assert from "node:assert/strict";
import { Room } from "./room.ts";

Deno.test("Room leaves others as much as one owner holds", () => {
  const room = new Room(90);
  const taken = Array.from({ length: 90 }, () => room.tryTake("a", 1)).filter(Boolean);
  assert.equal(taken.length, 45);
  assert.ok(room.tryTake("b", 20));
});

Deno.test("Room fits the heaviest requests of two owners together", () => {
  const room = new Room(90, 30);
  assert.deepEqual(["a", "a", "b", "c"].map((owner) => !!room.tryTake(owner, 1000)), [true, false, true, false]);
});

Deno.test("Room lets a heavy request in before a busy owner's light ones", async () => {
  const room = new Room(90);
  const releases = [];
  for (let n = 0; n < 200; n++) room.wait("busy", 1, (release) => releases.push(release));
  const entered = new Promise((enter) => room.wait("heavy", 30, enter));
  for (const release of releases.slice(0, 15)) release();
  await entered;
  assert.equal(releases.length, 45);
});

Deno.test("Room forgets a wait that was given up, and a second release", () => {
  const room = new Room(90);
  const release = room.tryTake("a", 30);
  room.wait("a", 30, assert.fail)();
  release();
  release();
  assert.deepEqual(["a", "b", "c"].map((owner) => !!room.tryTake(owner, 30)), [true, true, false]);
});
