// Reading and tampering with a shared log behind the program's back, as tests do with the file.
import { LOG_START } from "../../shuttle/log/index_line.ts";
import { appendRows } from "../../shuttle/log/postgres/line_rows.ts";
import { parseLine } from "../../shuttle/log/scan_lines.ts";
import { queryStore } from "../test_store.ts";

const literal = (value) =>
  `'${(Array.isArray(value) ? `{${value.map((each) => JSON.stringify(each))}}` : value).replaceAll("'", "''")}'`;

/** The log's lines, as a file would hold them. */
export function sharedText(storeUrl) {
  try {
    return `${queryStore(storeUrl, "SELECT text FROM run_lines ORDER BY seq")}\n`.trimStart();
  } catch (error) {
    if (/"run_lines" does not exist/.test(error.message)) return "";
    throw error;
  }
}

/** Replaces the lines and indexes them again. How far each run had come is still remembered. */
export function rewriteShared(storeUrl, text) {
  const lines = text.split("\n").map((line) => line.trim()).filter(Boolean);
  const { statements } = appendRows(lines.map((text) => ({ text, record: parseLine(text) })), LOG_START);
  queryStore(
    storeUrl,
    [
      ...["run_lines", "run_defines", "run_signers", "runs WHERE head IS NULL"].map((table) => `DELETE FROM ${table}`),
      "UPDATE runs SET lines = 0, mark = '', fresh = false",
      ...statements.map(([sql, value]) => sql.replace("$1", () => literal(value))),
    ].join(";\n"),
  );
}

/** Forgets what deleting a file's index would. */
export function forgetShared(storeUrl) {
  queryStore(
    storeUrl,
    `DELETE FROM runs WHERE lines = 0; UPDATE runs SET records = NULL, head = NULL, fresh = false;
     DELETE FROM run_notes WHERE name LIKE 'seed %'`,
  );
}
