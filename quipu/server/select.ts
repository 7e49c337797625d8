import { Failure } from "../../host/failure.ts";
import { asText, isObject, type Json, type JsonObject } from "../../seal/json.ts";
import { checkedIri } from "../iri.ts";
import type { QuipuClient } from "./quipu_client.ts";

/** A `SELECT DISTINCT` whose variables are bound in every row. */
export interface Selection<V extends string> {
  variables: readonly V[];
  /** Named with `FROM`, since the request's `graph` field can miss a frozen window. */
  graphs: readonly string[];
  pattern: string;
}

/**
 * Formats an IRI for use in a query.
 * @throws {Failure} `bad_request` when it is not an IRI.
 */
export function ref(iri: string): string {
  return `<${checkedIri(iri)}>`;
}

/** A term of the server's JSON, without its datatype or language. */
export function plainTerm(term: Json | undefined): string | number | boolean {
  const value = isObject(term) ? term.value : term;
  return typeof value === "number" || typeof value === "boolean" ? value : asText(value);
}

/**
 * Returns every row, paging past the server's row cap by a key that the server itself orders and compares.
 * @throws {Failure} `store_unavailable` unless the server reports that the last page is complete.
 */
export async function selectAll<V extends string>(
  client: QuipuClient,
  { variables, graphs, pattern }: Selection<V>,
): Promise<Record<V, string>[]> {
  if (graphs.length === 0) return [];
  const head = variables.map((name) => `?${name}`).join(" ");
  const from = graphs.map((graph) => `FROM ${ref(graph)}`).join(" ");
  // Sorting is expensive, and most answers fit in one page.
  let page = await fetchPage(client, `SELECT DISTINCT ${head} ${from} WHERE { ${pattern} }`);
  const rows = page.whole ? page.rows : [];
  const key = `CONCAT(${variables.map((name) => `STR(?${name})`).join(', " ", ')})`;
  for (let after = ""; !page.whole;) {
    const rest = `{ ${pattern} } BIND(${key} AS ?key) FILTER(?key > ${JSON.stringify(after)})`;
    page = await fetchPage(client, `SELECT DISTINCT ${head} ?key ${from} WHERE { ${rest} } ORDER BY ?key`);
    for (const row of page.rows) rows.push(row);
    const last = page.rows.at(-1)?.key;
    if (page.whole) break;
    if (typeof last !== "string" || last === after) throw incomplete(client, "it is truncated and cannot be paged");
    after = last;
  }
  return rows.map((row) => {
    if (variables.some((name) => row[name] === undefined)) throw incomplete(client, "a row lacks a value");
    // Object.fromEntries loses the type of its keys.
    return Object.fromEntries(variables.map((name) => [name, String(plainTerm(row[name]))])) as Record<V, string>;
  });
}

async function fetchPage(client: QuipuClient, query: string): Promise<{ rows: JsonObject[]; whole: boolean }> {
  const { rows, truncated } = await client.call("/query", { query, verbose: true });
  if (!Array.isArray(rows) || !rows.every(isObject)) throw incomplete(client, "it has no rows");
  return { rows, whole: !truncated };
}

function incomplete(client: QuipuClient, why: string): Failure {
  return new Failure("store_unavailable", `cannot rely on an answer from quipu at ${client.url}: ${why}`);
}
