import assert from "node:assert/strict";
import { DirWatch } from "./dir_watch.ts";

Deno.test("DirWatch asks again after a change to the directory, a recent one, or a no", () => {
  const dir = Deno.makeTempDirSync();
  const watch = new DirWatch(`${dir}/file`);
  const asks = (answer) => {
    let asked = false;
    watch.confirm(() => (asked = true, answer));
    return asked;
  };
  const changedAt = (secs) => Deno.utimeSync(dir, secs, secs);
  changedAt(Date.now() / 1000 + 60);
  assert.deepEqual([asks(true), asks(true)], [true, true]);
  changedAt(1e9);
  assert.deepEqual([asks(false), asks(true), asks(true)], [true, true, false]);
  Deno.writeTextFileSync(`${dir}/file`, "");
  assert.ok(asks(true));
  Deno.removeSync(dir, { recursive: true });
  assert.ok(asks(true));
});
