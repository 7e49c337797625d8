import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { assertBlocked, hookBox } from "../hooks/hook_box.ts";
import { proxyBox, testBothWays } from "../mcp/proxy_box.ts";
import { policyBox } from "../policy/policy_box.ts";
import { queryStore } from "../test_store.ts";

const AGENTS = { a: { tools: ["*"], journal: { keep: "30d", mask: ["card"] } } };
const onPostgres = Deno.env.has("HEDDLE_TEST_POSTGRES");

/** A sandbox whose agent has made one call for each note. */
async function said(...notes) {
  const box = await policyBox(AGENTS);
  const sidecar = await box.serve();
  for (const note of notes) await sidecar.call("say", { note });
  const calls = async (...flags) =>
    (await box.ok(["log", "--tool", "say", "--json", ...flags])).trim().split("\n").map((line) => JSON.parse(line));
  return {
    ...box,
    sidecar,
    calls,
    notes: async (...flags) => (await calls(...flags)).map(({ call }) => call?.args.note),
  };
}

Deno.test("the sidecar's and exec's calls are journaled, and no planted secret reaches a file", async () => {
  await using box = await said();
  const args = {
    card: "planted-1",
    url: "https://me:planted-2@example.com",
    sql: "DROP TABLE t",
    password: "planted-3",
  };
  await box.sidecar.call("query", args, { dest: "https://example.com/?token=planted-4" });
  await box.gate(
    "exec",
    "--agent",
    "a",
    "--tool",
    "shell",
    "--",
    "echo",
    "--api-key",
    "planted-5",
    "DB_PASS=planted-6",
  );
  assert.deepEqual(box.filesHolding("planted-"), []);
  assert.notDeepEqual(box.filesHolding("DROP TABLE t"), []);
  assert.doesNotMatch(JSON.stringify(box.evidence()), /DROP TABLE/);
  const log = await box.ok("log");
  assert.match(log, /allowed +query: https:\/\/me:\[masked\]@example.com .*sql="DROP TABLE t"/);
  assert.match(log, /allowed +shell: echo --api-key \[masked\] DB_PASS=\[masked\]/);
});

Deno.test("a hook's call is journaled, and its agent cannot read the journal", async () => {
  await using box = await hookBox({ tools: ["*"], journal: "30d" });
  await box.allowed("API_TOKEN=planted-1 terraform destroy");
  assert.match(await box.ok("log"), /Bash: API_TOKEN=\[masked\] terraform destroy \(effects: destroy\)/);
  assert.deepEqual(box.filesHolding("planted-"), []);
  for (
    const command of ["heddle log", "heddle gate watch", "heddle bundle b --journal", "strings ~/.deadbolt/deadbolt.db"]
  ) {
    assertBlocked(await box.hook(command), /gate:guard/);
  }
});

Deno.test("a pending review is not masked, though its journal entry is", async () => {
  await using box = await policyBox({ a: { ...AGENTS.a, irreversible: ["pay"] } });
  await (await box.serve()).call("pay", { card: "4242" });
  assert.deepEqual((await box.json("pending"))[0].arguments, { card: "4242" });
  assert.match(await box.ok("log --denied"), /held +pay: card=\[masked\]/);
});

Deno.test("a call that a person has denied is logged as denied, not as held", async () => {
  await using box = await policyBox({ a: { ...AGENTS.a, irreversible: ["pay"] } });
  const sidecar = await box.serve();
  await sidecar.call("pay", { cents: 1 });
  await box.gate("deny", (await box.json("pending"))[0].id);
  await sidecar.call("pay", { cents: 1 });
  assert.deepEqual((await box.ok("log --denied")).match(/\w+(?= +pay: cents=1)/g), ["held", "denied"]);
});

Deno.test("forget erases a call from every file while the sidecar runs, and the audit still passes", async () => {
  await using box = await said("first-words", "second-words");
  assert.match(await box.gate("forget", `#${(await box.calls())[0].seq}`), /erased 1 entry/);
  assert.deepEqual(box.filesHolding("first-words"), []);
  assert.deepEqual((await box.calls()).map(({ journal }) => journal), ["erased", "kept"]);
  await box.gate("forget", "--before", "now");
  assert.deepEqual(box.filesHolding("second-words"), []);
  await box.ok("audit");
  assert.equal((await box.run("gate forget")).code, 2);
});

Deno.test("audit finds an edited entry, which log does not show", async () => {
  await using box = await said("rm");
  const edit = `UPDATE journal SET json = replace(json, '"rm"', '"ls"')`;
  if (onPostgres) queryStore(box.env.HEDDLE_STORE, edit);
  else {
    using db = new DatabaseSync(`${box.dir}/.deadbolt/deadbolt.db`, { timeout: 5000 });
    db.exec(edit);
  }
  const { code, stdout } = await box.run("audit");
  assert.deepEqual([code, /journal entry of record \d+ is not the one/.test(stdout)], [1, true]);
  assert.deepEqual((await box.calls()).map(({ journal, call }) => [journal, call]), [["altered", undefined]]);
});

Deno.test("a bundle has the journal only when asked, and log writes nothing into it", async () => {
  await using box = await said("rm");
  await box.ok("bundle plain");
  await box.ok("bundle full --journal");
  const files = () => [...Deno.readDirSync(`${box.dir}/full`)].map(({ name }) => name).sort();
  const before = files();
  assert.deepEqual(await box.notes("--bundle", "plain"), [undefined]);
  assert.deepEqual(await box.notes("--bundle", "full", "--agent", "a", "--since", "1h"), ["rm"]);
  assert.deepEqual(files(), before);
  await box.ok("audit full");
  box.file("full/journal.jsonl", Deno.readTextFileSync(`${box.dir}/full/journal.jsonl`).replace("rm", "ls"));
  assert.match((await box.run("audit full")).stdout, /FINDING \(gate\): the journal entry/);
});

Deno.test("a backup has the journal only when asked", { ignore: onPostgres }, async () => {
  await using box = await said("first-words");
  await box.gate("backup", "plain.db");
  await box.gate("backup", "full.db", "--journal");
  const holds = (name) => Deno.readTextFileSync(`${box.dir}/${name}`).includes("first-words");
  assert.deepEqual([holds("plain.db"), holds("full.db")], [false, true]);
});

Deno.test(
  "a restore keeps later entries, and brings back none that was forgotten",
  { ignore: onPostgres },
  async () => {
    await using box = await said("first-words", "second-words");
    await box.gate("backup", "full.db", "--journal");
    await box.sidecar.call("say", { note: "third-words" });
    await box.gate("forget", String((await box.calls())[0].seq));
    await box.sidecar.stop();
    await box.gate("restore", "full.db");
    assert.deepEqual(await box.notes(), [undefined, "second-words", "third-words"]);
    assert.deepEqual([box.filesHolding("first-words"), box.filesHolding("third-words")], [[], ["deadbolt.db"]]);
    await box.ok("audit");
  },
);

Deno.test(
  "copy takes the journal to PostgreSQL, and leaves none of it in the file",
  { ignore: !onPostgres },
  async () => {
    await using box = await policyBox();
    const onFile = { env: { HEDDLE_STORE: undefined } };
    await box.ok(["gate", "apply", box.write(AGENTS)], onFile);
    await box.ok("gate exec --agent a --tool say -- echo first-words", onFile);
    await box.ok(["gate", "copy", "--to", box.env.HEDDLE_STORE], onFile);
    assert.match(await box.ok("log"), /say: echo first-words/);
    assert.ok(!Deno.readTextFileSync(`${box.dir}/.deadbolt/deadbolt.db`).includes("first-words"));
  },
);

testBothWays("an MCP call is journaled", async (route) => {
  await using box = await proxyBox(AGENTS.a, route);
  const { exchange } = await box.start();
  await exchange("tools/call", { name: "send", arguments: { to: "x", apiKey: "planted-1" } }, { content: [] });
  assert.match(await box.ok("log"), /allowed +send: to=x apiKey=\[masked\]/);
});
