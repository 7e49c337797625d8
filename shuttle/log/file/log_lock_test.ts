import assert from "node:assert/strict";
import { sleep } from "../../../host/clock.ts";
import { tryLockFile } from "../../../host/file_lock.ts";
import { FileLog } from "./file_log.ts";

function tempLog(options) {
  const dir = Deno.makeTempDirSync();
  const log = new FileLog(dir, options);
  return { dir, log, [Symbol.dispose]: () => (log[Symbol.dispose](), Deno.removeSync(dir, { recursive: true })) };
}

Deno.test("Log.locked() gives up on a holder that does nothing", async () => {
  using temp = tempLog({ lockTimeoutMs: 50 });
  {
    using _held = tryLockFile(`${temp.dir}/runs.lock`);
    await assert.rejects(temp.log.locked(() => {}), /another process holds .*runs.lock and has written nothing/);
  }
  assert.equal(await temp.log.locked(() => "free"), "free");
});

Deno.test("Log.locked() waits past its timeout for a holder that is writing", async () => {
  using temp = tempLog({ lockTimeoutMs: 100 });
  let waiting;
  {
    using _held = tryLockFile(`${temp.dir}/runs.lock`);
    waiting = temp.log.locked(() => "taken");
    for (let writes = 0; writes < 30; writes++) {
      Deno.writeTextFileSync(`${temp.dir}/runs.jsonl.draft`, "x", { append: true });
      await sleep(10);
    }
  }
  assert.equal(await waiting, "taken");
});

Deno.test("Log.refresh() lets other work run during a rebuild, and shows it no half-built index", async () => {
  using temp = tempLog();
  const lines = Array.from({ length: 30_000 }, (_, run) => `{"type": "start", "run": "${run}"}\n`);
  Deno.writeTextFileSync(temp.log.path, lines.join(""));
  const seen = [];
  const rebuilding = temp.log.refresh();
  while (seen.at(-1) !== 30_000) {
    await sleep(0);
    seen.push(temp.log.head().records);
  }
  await rebuilding;
  assert.ok(seen.length > 3, `only ${seen.length} turns`);
  assert.deepEqual(new Set(seen), new Set([0, 30_000]));
});
