import assert from "node:assert/strict";
import { tryLockFile } from "./file_lock.ts";

const SPAWNER = `for (let n = 0; n < 20; n++) new Deno.Command(Deno.execPath(), { args: ["-V"] }).outputSync();
  postMessage("done");`;

Deno.test("tryLockFile() finds a lock free once it is let go, while another thread starts programs", async () => {
  const path = Deno.makeTempFileSync();
  const worker = new Worker(`data:text/javascript,${encodeURIComponent(SPAWNER)}`, { type: "module" });
  let isDone = false;
  worker.onmessage = () => isDone = true;
  try {
    while (!isDone) {
      for (let tries = 0; tries < 100; tries++) {
        using lock = tryLockFile(path);
        assert.notEqual(lock, undefined);
        assert.equal(tryLockFile(path), undefined);
      }
      await new Promise((resolve) => setTimeout(resolve));
    }
  } finally {
    worker.terminate();
    Deno.removeSync(path);
  }
});
