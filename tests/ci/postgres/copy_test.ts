import assert from "node:assert/strict";
import { addAgent, startSidecar } from "../../gate/sidecar.ts";
import { sandbox } from "../../sandbox.ts";
import { evidenceText, freshStoreUrl, placesHolding, queryStore } from "../../test_store.ts";
import { startRelay } from "./relay.ts";

const on = (HEDDLE_STORE) => ({ env: { HEDDLE_STORE } });

/** A sandbox whose SQLite store has some history. */
async function usedBox() {
  const box = sandbox({ HEDDLE_STORE: undefined });
  await addAgent(box, "a", "--tools * --irreversible pay");
  await box.ok("gate register-child --parent a --agent b");
  await box.ok("gate kill --agent b");
  return box;
}

Deno.test("copy moves everything, the audit and an earlier checkpoint still pass, and the file is retired", async () => {
  await using box = await usedBox();
  await box.ok("gate credential issue --agent a --id k --out k");
  const credential = { "X-Deadbolt-Admission": Deno.readTextFileSync(`${box.dir}/k`) };
  const pay = async (sidecar) =>
    (await sidecar.post(
      "/calls",
      { agent_id: "a", tool: "pay", arguments: { to: "Zoë \u0000", pin: "hunter2" } },
      credential,
    )).body;
  const old = await startSidecar(box);
  const { review_id } = await pay(old);
  const url = freshStoreUrl();
  const waiting = await startSidecar(box, on(url));
  assert.equal(await waiting.admit("no such agent", "x"), "no_lease");
  assert.equal((await pay(waiting)).code, "unauthorized");
  assert.match((await box.run(["gate", "copy", "--to", url])).stderr, /another process has it open/);
  await old.stop();

  box.file("checkpoint.json", await box.ok("checkpoint"));
  const views = (options) =>
    Promise.all(["status", "pending --json", "export --agent a"].map((verb) => box.ok(`gate ${verb}`, options)));
  const before = await views();
  assert.match(await box.ok(["gate", "copy", "--to", url]), /^heddle copied postgres:\/\/127\S+ rows=7 records=\d+\n$/);
  assert.deepEqual(await views(on(url)), before);
  assert.equal(evidenceText(on(url)), evidenceText(box));
  assert.deepEqual(placesHolding(box, "hunter2"), []);
  await box.ok(`gate approve ${review_id}`, on(url));
  assert.deepEqual([(await pay(waiting)).decision, await waiting.admit("b", "x")], ["allow", "killed"]);
  await box.ok("audit --against checkpoint.json", on(url));

  assert.match((await box.run("gate kill --agent a")).stderr, /has been moved to postgres:.*set HEDDLE_STORE/);
  assert.match((await box.run("gate copy", on(freshStoreUrl()))).stderr, /already, and is out of date/);
  await box.ok("audit");
});

Deno.test("copy refuses a store that has been used, and a file that is missing or fails its audit", async () => {
  await using box = await usedBox();
  const url = freshStoreUrl();
  await box.ok("gate ensure --agent other", on(url));
  assert.match((await box.run("gate copy", on(url))).stderr, /has a history of its own/);
  assert.match(await box.ok("gate status"), /agent=a /);
  const missing = { env: { HEDDLE_STORE: url, DEADBOLT_DB: "none.db" } };
  assert.match((await box.run("gate copy", missing)).stderr, /there is no store 'none.db'/);
  box.file(".deadbolt/deadbolt-events.jsonl", evidenceText(box).replace('"pay"', '"yap"'));
  assert.match((await box.run("gate copy", on(freshStoreUrl()))).stderr, /nothing was copied, because record 2/);
});

for (const fault of ["cut before", "cut after"]) {
  Deno.test(`a copy ${fault} its commit leaves no two stores in service, and can be run again`, async () => {
    await using box = await usedBox();
    using relay = startRelay();
    const isRetired = () => [...Deno.readDirSync(`${box.dir}/.deadbolt`)].some(({ name }) => name.endsWith(".moved"));
    // All that is sent once the file has been retired is the commit.
    relay.onSend = () => isRetired() ? fault : undefined;
    assert.equal((await box.run("gate copy", on(relay.url))).code, 1);
    assert.equal(queryStore(relay.directUrl, "SELECT count(*) > 0 FROM evidence"), fault === "cut after" ? "t" : "f");
    assert.match((await box.run("gate status")).stderr, /has been moved/);
    relay.onSend = () => {};
    await box.ok("gate copy", on(relay.url));
    assert.equal(evidenceText(on(relay.directUrl)), evidenceText(box));
  });
}

Deno.test("backup and restore send the operator to PostgreSQL's tools, and audit makes no store", async () => {
  await using box = sandbox();
  assert.match((await box.run("audit")).stderr, /no gate store/);
  assert.equal(queryStore(box.env.HEDDLE_STORE, "SELECT to_regclass('format')"), "");
  assert.match((await box.run("gate backup copy.db")).stderr, /pg_dump/);
  assert.match((await box.run("gate restore copy.db")).stderr, /pg_restore/);
  assert.deepEqual([...Deno.readDirSync(box.dir)].map(({ name }) => name), ["bin"]);
});
