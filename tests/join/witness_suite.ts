// What holds of any quipu server as a witness.
import assert from "node:assert/strict";
import { joinBox } from "./join_box.ts";

export function witnessSuite(label, startServer) {
  Deno.test(`export leaves checkpoints with ${label}, which show a history that was cut off`, async () => {
    await using server = await startServer({ rowCap: 2 });
    await using box = await joinBox();
    const [send, audit] = [`export --to ${server.url}`, `audit --against ${server.url}`];
    await box.ok(send, { as: "shuttle" });
    await box.ok("keys init heddle/operator");
    await box.refuses(audit, /holds no checkpoint of this operator/);

    await box.ok(send);
    await box.ask("read");
    await box.ok(send);
    await box.play("ticket", "t1", "claim");
    await box.ok(send);
    await using neighbour = await joinBox();
    await neighbour.play("ticket", "t2");
    await neighbour.run(send);
    box.file("keys.json", await box.ok("keys list --json"));
    assert.match(
      await box.ok(`${audit} --keys keys.json`),
      /^gate: .*to its end\nworkflows: .*to its end\n.*\nverified/,
    );

    box.cutLast();
    await box.ok("audit");
    await box.run(send);
    const { code, stdout } = await box.run(audit);
    assert.deepEqual([code, /the log was cut off/.test(stdout)], [1, true]);
  });
}
