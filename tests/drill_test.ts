import assert from "node:assert/strict";
import { VERSION } from "../version.ts";
import { sandbox } from "./sandbox.ts";

Deno.test("drill passes, and leaves nothing in the home, the configured state or the temporary directory", async () => {
  await using box = sandbox();
  Deno.mkdirSync(`${box.dir}/tmp`);
  const env = { TMPDIR: `${box.dir}/tmp`, DEADBOLT_DB: `${box.dir}/mine.db`, SHUTTLE_STATE_DIR: `${box.dir}/mine` };
  const { passed, checks } = JSON.parse(await box.ok("drill --json", { env }));
  assert.deepEqual([passed, checks.length], [true, 21]);
  assert.equal(await box.ok("drill", { env, as: "deadbolt" }), "deadbolt drill ok\n");
  assert.deepEqual([...Deno.readDirSync(box.dir)].map(({ name }) => name).sort(), ["bin", "tmp"]);
  assert.deepEqual([...Deno.readDirSync(env.TMPDIR)], []);
});

Deno.test("each name prints itself and the one version, with nothing but PATH and HOME", async () => {
  await using box = sandbox({ PATH: "/usr/bin:/bin", DENO_DIR: undefined });
  for (const as of ["heddle", "shuttle", "deadbolt"]) {
    for (const word of ["version", "--version", "-V"]) assert.equal(await box.ok(word, { as }), `${as} ${VERSION}\n`);
  }
});
