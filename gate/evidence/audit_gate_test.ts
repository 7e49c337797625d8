import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { testGate } from "../../tests/gate/test_gate.ts";
import { LISTING_RECORDS } from "../store/sqlite/sqlite_tables.ts";
import { auditGate } from "./audit_gate.ts";

const EDITS = {
  "dropped from its agent's listing": "DELETE FROM evidence_by_agent WHERE seq = 4",
  "moved to another agent's listing": "UPDATE evidence_by_agent SET agent_id = 'b' WHERE seq = 4",
  "listed for a second agent too": "INSERT INTO evidence_by_agent VALUES ('b', 4)",
};

for (const [what, statement] of Object.entries(EDITS)) {
  Deno.test(`auditGate() names a record that was ${what}`, async () => {
    await using t = await testGate({ storeUrl: "" });
    await t.add("a");
    await t.ask("a", "x");
    await Promise.all(Array.from({ length: LISTING_RECORDS / 2 }, () => t.ask("b", "x")));
    const witnessed = await t.open({ witnessPath: `${t.dir}/witness.db` });
    assert.equal((await auditGate(t.gate)).finding, undefined);
    using db = new DatabaseSync(t.settings.dbPath);
    db.exec(statement);
    for (const gate of [t.gate, witnessed]) {
      const { finding } = await auditGate(gate);
      assert.equal(finding?.seq, 4);
      assert.match(finding.problem, /evidence_by_agent/);
    }
  });
}

Deno.test("auditGate() fails on a record that fits no kind of event", async () => {
  for (const kind of ["clip", "unheard_of"]) {
    await using t = await testGate();
    await t.run((ledger) => ledger.record(kind, { agent_id: "a" }));
    assert.match((await auditGate(t.gate)).finding.problem, /is not an event that this program knows/);
  }
});
