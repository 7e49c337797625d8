// Finds the statement that deletes data, in what a database client is given.
import type { Language } from "./programs/entries.ts";

const SQL_NOISE = /'[^']*'?|--(?:[ \t][^\n]*)?$|\/\*[^]*?(?:\*\/|$(?![^]))/gm;
const NAME = '([\\w."`\\[\\]\uE000]+)';
const DROP = new RegExp(
  `^drop (?:table|database|schema|keyspace|materialized view|owned by|user|role) (?:if exists )?${NAME}`,
  "i",
);
/** Dropping a type, domain or extension with `CASCADE` also drops the columns that depend on it. */
const CASCADE = new RegExp(`^drop (?:type|domain|extension) (?:if exists )?${NAME} cascade`, "i");
/** A statement that is built as a string and then run. */
const DYNAMIC =
  /(?:\bexecute (?:format ?\()?|\bselect (?:concat ?\(|format ?\()?)(?:'|\$\w{0,20}\$)(drop table|truncate)\b/i;
const TRUNCATE = new RegExp(`^truncate (?:table )?${NAME}`, "i");
const DELETE = new RegExp(`^(?:with .{0,2000}\\) ?)?delete (?:\\w+ )?from ${NAME}`, "i");
const UPDATE = new RegExp(`^update ${NAME} (?:\\w+ )?set `, "i");
const ALTER = new RegExp(
  `^alter table (?:if exists )?(?:only )?${NAME} (?:.{0,2000}, ?)?(?:drop (?!constraint|index|foreign|key|primary|check)|delete)`,
  "i",
);
const CREATE = new RegExp(`^create (?:temp\\w* )?table ${NAME}`, "i");
/** A condition on one column whose name ends in `id`. It captures the rest of the name. */
const BY_ID = / where (?:[\w"]{1,40}\.)?"?(\w{0,40}?)_?id"? ?= ?(?:\d+|'')$/i;
const EVERY_ROW = / where (1 ?= ?1|true|1)$/i;

const CALLS: Record<Exclude<Language, "sql">, RegExp> = {
  redis:
    /^(?<!^(?:get|keys|exists|type|ttl|help|docs|info)\n)(flushall|flushdb|shutdown|swapdb)(?!\S)|^(del|unlink)$(?=[^]{0,200}[\uE000*])|call\(.(del|unlink|flush\w+)/im,
  mongo: /\.(dropDatabase|drop|deleteMany|remove|dropAllUsers|dropUser)\(|\.updateMany\( ?\{ ?\}/,
  orm: /\.(delete_all|destroy_all|update_all)\b|\.(all|filter|exclude)\([^\n]{0,200}\)\.delete\(|(::|->)truncate\(/,
};

/** Returns the start of the first statement that deletes data, among a client's arguments and its input. */
export function findDeletion(language: Language, texts: readonly string[]): string | undefined {
  if (language !== "sql") return CALLS[language].exec(texts.join("\n"))?.[0].replace(/^[.:]+|\($/g, "");
  const statements = texts.flatMap((text) =>
    text.replace(/^(--[\w-]+=|-[ceq](?=\S))/, "").replace(/^[ \t]*[\\.]\w.*$/gm, ";")
      .replace(SQL_NOISE, (noise) => noise.startsWith("'") ? "''" : " ").split(";")
  ).map((statement) => statement.replace(/\s+/g, " ").trim());
  const made = new Set<string | undefined>();
  let isInTransaction = false;
  /** The first change to rows in the open transaction. In MySQL, a rollback undoes nothing else. */
  let pending: RegExpExecArray | null = null;
  for (const text of statements) {
    const statement = text.replace(/^explain \(?analyze\)? /i, "");
    made.add(CREATE.exec(statement)?.[1]);
    const [ofTable, ofRows] = [tableDeletionIn(statement), rowDeletionIn(statement)]
      .map((found) => made.has(found?.[1]) ? null : found);
    if (ofTable) return shown(ofTable);
    pending ??= ofRows ?? null;
    if (/^rollback( work| transaction)?$/i.test(statement)) [isInTransaction, pending] = [false, null];
    else if (/^(begin|start transaction|commit|end)\b/i.test(statement)) isInTransaction = /^[bs]/i.test(statement);
    if (pending !== null && !isInTransaction) break;
  }
  return pending ? shown(pending) : DYNAMIC.exec(texts.join("\n"))?.[1];
}

function shown([statement]: RegExpExecArray): string {
  return statement.slice(-200).trim();
}

function tableDeletionIn(statement: string): RegExpExecArray | null {
  return DROP.exec(statement) ?? CASCADE.exec(statement) ?? TRUNCATE.exec(statement) ?? ALTER.exec(statement);
}

function rowDeletionIn(statement: string): RegExpExecArray | null {
  const deletion = DELETE.exec(statement);
  if (deletion !== null) return picksOneRow(statement, deletion[1] ?? "") ? null : deletion;
  return / where /i.test(statement) && !EVERY_ROW.test(statement) ? null : UPDATE.exec(statement);
}

/** Whether a statement picks a row by its table's own key: `id`, or `order_id` in `orders`, but not `tenant_id`. */
function picksOneRow(statement: string, table: string): boolean {
  const stem = BY_ID.exec(statement)?.[1]?.toLowerCase();
  if (stem === undefined) return false;
  const name = table.toLowerCase().replace(/^.*\.|\W/g, "");
  return ["", "uu", "gu", "row"].includes(stem) ||
    [stem, `${stem}s`, `${stem}es`, `${stem.slice(0, -1)}ies`].includes(name);
}
