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
/** A condition that picks one row by its key. */
const ONE_ROW = / where [\w."]{0,40}id"? ?= ?(\d+|'')$/i;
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
  const says = (pattern: RegExp): boolean => statements.some((statement) => pattern.test(statement));
  if (says(/^(begin|start transaction)/i) && says(/^rollback$/i) && !says(/^(commit|end)/i)) return undefined;
  const made = new Set<string | undefined>();
  for (const statement of statements) {
    made.add(CREATE.exec(statement)?.[1]);
    const found = deletionIn(statement.replace(/^explain \(?analyze\)? /i, ""));
    if (found !== null && !made.has(found[1])) return found[0].slice(-200).trim();
  }
  return DYNAMIC.exec(texts.join("\n"))?.[1];
}

function deletionIn(statement: string): RegExpExecArray | null {
  const isFiltered = / where /i.test(statement) && !EVERY_ROW.test(statement);
  return DROP.exec(statement) ?? CASCADE.exec(statement) ?? TRUNCATE.exec(statement) ?? ALTER.exec(statement) ??
    (ONE_ROW.test(statement) ? null : DELETE.exec(statement)) ?? (isFiltered ? null : UPDATE.exec(statement));
}
