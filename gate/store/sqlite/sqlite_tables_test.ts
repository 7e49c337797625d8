import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { sha256Hex } from "../../../seal/sha256.ts";
import { createTables } from "./schema.ts";
import { SqliteTables } from "./sqlite_tables.ts";

Deno.test("SqliteTables leaves no copy of a review's arguments when deletes move rows between pages", () => {
  const path = Deno.makeTempFileSync({ prefix: "heddle-test-" });
  using undo = new DisposableStack();
  undo.defer(() => Deno.removeSync(path));
  const db = undo.use(new DatabaseSync(path));
  db.exec("PRAGMA secure_delete = ON; PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF");
  createTables(db);
  const tables = new SqliteTables(db);
  const write = (id, row) => tables.write({ rows: [{ kind: "reviewArguments", id, row }], evidence: [] });
  const ids = Array.from({ length: 3000 }, (_, at) => `r-${sha256Hex(String(at)).slice(0, 12)}`);
  const textOf = (at) => `"${at % 3 === 0 ? "pending" : "answered"} ${"x".repeat(at * 37 % 400)}"`;
  ids.forEach((id, at) => write(id, { id, json: textOf(at), incidental: [] }));
  ids.forEach((id, at) => at % 3 === 0 || write(id, undefined));
  assert.equal(Deno.readTextFileSync(path).match(/answered/g)?.length ?? 0, 0);
  assert.equal(tables.row("reviewArguments", ids[3]).json, textOf(3));
});
