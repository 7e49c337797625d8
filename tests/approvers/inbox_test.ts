import assert from "node:assert/strict";
import { deskAt } from "../../gate/reviews/desk.ts";
import { inbox } from "../../gate/reviews/inbox.ts";
import { approversGate, ASK } from "./people.ts";

/** Runs Ann's inbox, types one line at each prompt, quits when it is idle, and returns what she saw. */
async function sit(t, lines) {
  const holder = t.holder("ann");
  let [keyboard, screen] = [undefined, ""];
  const input = new ReadableStream({ start: (controller) => keyboard = controller });
  function write(text) {
    screen += text;
    if (/> $|Waiting for calls/.test(text)) keyboard.enqueue(`${lines.shift() ?? "q"}\n`);
  }
  await inbox(deskAt(t.gate, { approver: "ann", key: holder.key.publicKey }), { input, write }, { holder });
  return screen;
}

Deno.test("the inbox signs each kind of answer, and takes no sentence for an approval", async () => {
  await using t = await approversGate();
  for (const n of [1, 2, 3]) await t.call({ arguments: { n } });
  await sit(t, ["a bad idea", "d Too much", "a: Checked", "f 15m"]);
  const answers = (await t.records()).filter(({ payload }) => payload.signed?.approver === "ann");
  assert.deepEqual(answers.map(({ payload }) => [payload.state, payload.reason, payload.for_secs]), [
    ["denied", "Too much", undefined],
    ["approved", "Checked", undefined],
    ["approved", undefined, 900],
  ]);
});

Deno.test("an approver's inbox leaves out what waits only for others", async () => {
  await using t = await approversGate([{ ...ASK, by: ["bob"] }]);
  const [{ reviewId: bobs }, { reviewId: anyones }] = [await t.call(), await t.call({ tool: "wipe" })];
  const screen = await sit(t, ["s"]);
  assert.deepEqual([screen.includes(bobs), screen.includes(anyones)], [false, true]);
});
