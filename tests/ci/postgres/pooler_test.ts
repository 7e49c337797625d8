// Gates behind PgBouncer, whose transactions share a few server processes.
import assert from "node:assert/strict";
import { kill } from "../../../gate/controls/stop.ts";
import { advanceRun, startRun } from "../../../shuttle/runs/move_run.ts";
import { testGate } from "../../gate/test_gate.ts";
import { freePort, NOBODY, PASSWORD, startPostgres } from "../../postgres_server.ts";
import { eventually } from "../../sandbox.ts";
import { TICKET } from "../../shuttle/fixtures.ts";
import { freshStoreUrl, queryStore } from "../../test_store.ts";
import { hostOn } from "./hosts.ts";

async function startPooler(server, mode, size) {
  const port = freePort();
  server.writeFile("users", `"heddle" "${PASSWORD}"\n`);
  server.writeFile(
    "pooler.ini",
    [
      ...["[databases]", `postgres = host=127.0.0.1 port=${server.port}`, "[pgbouncer]", "unix_socket_dir ="],
      ...["listen_addr = 127.0.0.1", `listen_port = ${port}`, "auth_type = scram-sha-256", "auth_file = users"],
      ...[`pool_mode = ${mode}`, `default_pool_size = ${size}`],
    ].join("\n"),
  );
  const options = { args: ["-q", "pooler.ini"], cwd: server.dir, ...Deno.uid() === 0 && NOBODY };
  const child = new Deno.Command("/usr/sbin/pgbouncer", options).spawn();
  await eventually(() => Deno.connect({ hostname: "127.0.0.1", port }).then((it) => it.close() ?? true, () => false));
  return {
    url: server.url.replace(`:${server.port}/`, `:${port}/`),
    [Symbol.asyncDispose]: () => child[Symbol.asyncDispose](),
  };
}

for (const [mode, size] of [["transaction", 1], ["transaction", 3], ["session", 8]]) {
  Deno.test(`two gates stay apart behind a pool of ${size} in ${mode} mode`, async () => {
    await using server = await startPostgres();
    await using pooler = await startPooler(server, mode, size);
    await using one = await testGate({ storeUrl: freshStoreUrl(pooler.url) });
    await one.add("a");
    await one.run(kill, "a");
    await using other = await testGate({ storeUrl: freshStoreUrl(pooler.url) });
    await other.add("a");
    for (let round = 0; round < 20; round++) {
      const codes = await Promise.all([one.ask("a", "first"), other.ask("a", "second"), one.lease("a")]);
      assert.deepEqual([codes[0], codes[1], codes[2].state], ["killed", "allow", "killed"]);
    }
    for (const [t, tool] of [[one, "first"], [other, "second"]]) {
      const decided = (await t.records()).filter(({ kind }) => kind === "decision");
      assert.deepEqual(decided.map(({ payload }) => payload.tool), Array(20).fill(tool));
      const direct = t.settings.storeUrl.replace(pooler.url, server.url);
      assert.equal(queryStore(direct, `SELECT count(*) FROM evidence WHERE lines LIKE '%"${tool}"%'`), "20");
    }
    assert.equal(await server.run("psql", "-XAtqc", "SHOW lock_timeout", pooler.url), "0");
  });
}

Deno.test("two shared logs stay apart behind a pool in transaction mode", async () => {
  await using server = await startPostgres();
  await using pooler = await startPooler(server, "transaction", 3);
  await using one = await hostOn(freshStoreUrl(pooler.url), TICKET);
  await using other = await hostOn(freshStoreUrl(pooler.url), TICKET);
  const playAll = ({ shuttle }) =>
    Array.from({ length: 20 }, async (_, n) => {
      await startRun(shuttle, { workflow: "ticket", run: `r${n}`, agent: "ann" });
      for (const step of ["claim", "finish"]) await advanceRun(shuttle, { run: `r${n}`, step, agent: "ann" });
    });
  await Promise.all([one, other].flatMap(playAll));
  await one.ok("reconcile --agent cron");
  for (const box of [one, other]) assert.match(await box.ok("audit"), /workflows: 61 records, 20 runs/);
});
