import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { testGate } from "../../../tests/gate/test_gate.ts";
import { approveTool } from "../../controls/grants.ts";
import { kill } from "../../controls/stop.ts";
import { auditGate } from "../../evidence/audit_gate.ts";

function sql(t, statements) {
  using db = new DatabaseSync(t.settings.dbPath);
  db.exec(statements);
}
const tableText = async (t) => (await Array.fromAsync(t.gate.reports.evidence())).map(({ lines }) => lines).join("");

const CRASHES = {
  "ends in the middle of a line": (path) => Deno.truncateSync(path, Deno.statSync(path).size - 30),
  "ends in the middle of a commit": (path) =>
    Deno.writeTextFileSync(path, Deno.readTextFileSync(path).replace(/.*\n$/, "")),
  "ends in zeros": (path) => Deno.truncateSync(path, Deno.statSync(path).size + 5000),
};

for (const [state, damage] of Object.entries(CRASHES)) {
  Deno.test(`the JSONL file catches up when it ${state}`, async () => {
    await using t = await testGate({ storeUrl: "" });
    await t.add("a");
    await t.ask("a", "x");
    damage(t.settings.eventsPath);
    assert.equal(await t.ask("a", "x"), "allow");
    assert.equal(Deno.readTextFileSync(t.settings.eventsPath), await tableText(t));
  });
}

const ROTATIONS = {
  "moved away": (path) => Deno.renameSync(path, `${path}.1`),
  "copied and emptied": (path) => (Deno.copyFileSync(path, `${path}.1`), Deno.truncateSync(path)),
};

for (const [how, rotate] of Object.entries(ROTATIONS)) {
  Deno.test(`a JSONL file that is ${how} is followed by one with only the later records`, async () => {
    await using t = await testGate({ storeUrl: "" });
    const { eventsPath } = t.settings;
    await t.add("a");
    rotate(eventsPath);
    await (await t.open()).admit({ agentId: "a", tool: "x" });
    assert.equal(await t.ask("a", "x"), "allow");
    assert.equal(Deno.readTextFileSync(`${eventsPath}.1`) + Deno.readTextFileSync(eventsPath), await tableText(t));
  });
}

Deno.test("a file that is not evidence is refused and left alone", async () => {
  await using t = await testGate({ storeUrl: "" });
  for (const content of ["my notes\n", "my notes"]) {
    Deno.writeTextFileSync(t.settings.eventsPath, content);
    await assert.rejects(t.open(), /does not end with evidence/);
    assert.equal(Deno.readTextFileSync(t.settings.eventsPath), content);
  }
});

Deno.test("an older copy put in the store's place is refused, since it may undo a kill", async () => {
  await using t = await testGate({ storeUrl: "" });
  await t.add("a");
  sql(t, `VACUUM INTO '${t.dir}/copy'`);
  await t.run(kill, "a");
  await t.gate.close();
  Deno.writeFileSync(t.settings.dbPath, Deno.readFileSync(`${t.dir}/copy`));
  await assert.rejects(t.open(), /which the store does not have/);
  const inspected = await t.open({}, { inspect: true });
  assert.equal((await inspected.admit({ agentId: "a", tool: "x" })).code, "store_unavailable");
  assert.match((await auditGate(inspected)).finding.problem, /cut off/);
});

Deno.test("a store that is deleted while in use denies, and does not start afresh beside its evidence", async () => {
  await using t = await testGate({ storeUrl: "" });
  await t.add("a");
  for (const suffix of ["", "-wal", "-shm"]) Deno.removeSync(t.settings.dbPath + suffix);
  assert.match((await t.gate.admit({ agentId: "a", tool: "x" })).reason, /removed or replaced/);
  await assert.rejects(t.open(), /holds evidence but the store .* is gone/);
});

Deno.test("an allow whose evidence cannot be written is a denial that uses no approval", async () => {
  await using t = await testGate({ storeUrl: "" });
  await t.add("a", { tools: ["*"], irreversible: ["rm"] });
  await t.run(approveTool, "a", "rm");
  sql(t, "CREATE TRIGGER broken BEFORE INSERT ON evidence BEGIN SELECT RAISE(ABORT, 'disk full'); END");
  assert.equal(await t.ask("a", "rm"), "store_unavailable");
  sql(t, "DROP TRIGGER broken");
  assert.deepEqual([await t.ask("a", "rm"), await t.ask("a", "rm")], ["allow", "needs_human"]);
});

Deno.test("a damaged lease denies, and never reads as open", async () => {
  await using t = await testGate({ storeUrl: "" });
  await t.add("other");
  for (
    const [index, json] of ["'{'", "'null'", "json_set(json, '$.dest', 5)", "json_set(json, '$.state', 'ok')"].entries()
  ) {
    await t.add(`a${index}`);
    sql(t, `UPDATE state SET json = ${json} WHERE id = 'a${index}'`);
    assert.equal(await t.ask(`a${index}`, "x"), "store_unavailable");
  }
  assert.equal(await t.ask("other", "x"), "allow");
});

Deno.test("a newer store format is refused by name", async () => {
  await using t = await testGate({ storeUrl: "" });
  sql(t, "PRAGMA user_version = 999");
  await assert.rejects(t.open(), /store format 999/);
});

const EXPOSURES = {
  "has mode 644": (t) => Deno.chmodSync(t.settings.dbPath, 0o644),
  "has a second hard link": (t) => Deno.linkSync(t.settings.eventsPath, `${t.dir}/twin`),
  "can be written by others": (t) => Deno.chmodSync(t.dir, 0o770),
  "must be a regular file": (t) => Deno.symlinkSync("elsewhere", `${t.settings.dbPath}-journal`),
  "is named for two purposes": (t) => t.settings.eventsPath = `${t.dir}/./gate.db-wal`,
  "is not a plain file name": (t) => t.settings.dbPath = ":memory:",
};

for (const [message, expose] of Object.entries(EXPOSURES)) {
  Deno.test(`state that ${message} is refused`, async () => {
    await using t = await testGate({ storeUrl: "" });
    expose(t);
    await assert.rejects(t.open(), { code: "store_unavailable", message: RegExp(message) });
  });
}

const TAMPERINGS = {
  "an edited record": ["UPDATE evidence SET lines = replace(lines, 'deny', 'allow')", 7, /was changed/],
  "a dropped record": ["DELETE FROM evidence WHERE seq = 4", 3, /missing/],
  "a cut-off tail": ["DELETE FROM evidence WHERE seq > 4", 5, /cut off/],
  "a record hidden from exports": ["UPDATE evidence SET agent_id = 'b' WHERE seq = 4", 3, /another agent/],
};

for (const [what, [statement, seq, problem]] of Object.entries(TAMPERINGS)) {
  Deno.test(`auditGate() names ${what}`, async () => {
    await using t = await testGate({ storeUrl: "" });
    await t.add("a", { tools: ["x"] });
    await t.ask("a", "x");
    await t.ask("a", "y");
    assert.equal((await auditGate(t.gate)).finding, undefined);
    sql(t, statement);
    const { finding } = await auditGate(t.gate);
    assert.equal(finding.seq, seq);
    assert.match(finding.problem, problem);
  });
}

Deno.test("auditGate() names a line that was changed in the JSONL file alone", async () => {
  await using t = await testGate({ storeUrl: "" });
  await t.add("a", { tools: ["x"] });
  Deno.writeTextFileSync(t.settings.eventsPath, Deno.readTextFileSync(t.settings.eventsPath).replace('["x"]', '["y"]'));
  assert.equal((await auditGate(t.gate)).finding.seq, 2);
});

Deno.test("a running gate refuses a store that has become newer", async () => {
  await using t = await testGate({ storeUrl: "" });
  await t.add("a");
  assert.equal(await t.ask("a", "x"), "allow");
  sql(t, "PRAGMA user_version = 999");
  assert.match((await t.gate.admit({ agentId: "a", tool: "x" })).reason, /store format 999/);
  await assert.rejects(t.add("b"), /store format 999/);
});
