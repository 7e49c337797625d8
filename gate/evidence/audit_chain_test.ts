import assert from "node:assert/strict";
import { foldMigrated, genesis, hashRecord, withTime } from "../model/record.ts";
import { auditChain } from "./audit_chain.ts";

const storeId = "s";

/** Adds records that link to each other. */
function chained(records, head = genesis(storeId)) {
  return records.map(({ kind, ...payload }) => {
    const seq = head.seq + 1;
    const sealed = hashRecord({ seq, kind, payload: { ...payload, prev: head.cid, ts: 1 }, premises: [] });
    return head = { seq, ...sealed };
  });
}

/** Presents records as DeadBolt's, which link to nothing, with the migration record that vouches for them. */
function asMigrated(records) {
  const old = records.map((record) => ({ ...record, line: withTime(record.line, 1) }));
  const migrated_digest = old.reduce((sum, { line }) => foldMigrated(sum, line), "");
  return [...old, ...chained([{ kind: "migration", migrated_digest, store_id: storeId }], old.at(-1))];
}

const audit = (records, anchors) => auditChain(records.map(({ line }) => line.trimEnd()), { storeId, anchors });

Deno.test("auditChain() finds anchored history that was rewritten and passed off as migrated", async () => {
  const [lease, kill, anchor, later] = chained(["halt", "unhalt", "halt", "unhalt"].map((kind) => ({ kind })));
  assert.equal((await audit([lease, kill, anchor, later], [anchor])).finding, undefined);
  for (const kept of [[lease, anchor], [lease, later]]) {
    assert.match((await audit(asMigrated(kept), [anchor])).finding?.problem, /rewritten/);
  }
});

Deno.test("auditChain() takes an anchor from the migration on", async () => {
  const history = asMigrated(chained([{ kind: "lease" }, { kind: "kill" }]));
  const { finding, migrated } = await audit(history, [history.at(-1)]);
  assert.deepEqual([finding, migrated], [undefined, 2]);
});
