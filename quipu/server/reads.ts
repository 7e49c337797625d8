import { Failure } from "../../host/failure.ts";
import { isObject } from "../../seal/json.ts";
import type { Answer, GraphRun } from "../graph.ts";
import { isIri } from "../iri.ts";
import { addTriple, type Nodes, type Property, spellings } from "../vocabulary.ts";
import type { QuipuClient } from "./quipu_client.ts";
import { plainTerm, ref, selectAll } from "./select.ts";

/** Keeps a query far below the server's size limit, and its answer below the default row cap. */
const SUBJECTS_PER_QUERY = 64;

/** The graphs of one server that a read covers. */
export interface QueryScope {
  client: QuipuClient;
  graphs: readonly string[];
}

/**
 * Returns a pattern that matches a property in either vocabulary. It uses UNION, because some servers lose literals on
 * the path `a|b`.
 */
function either(subject: string, property: Property, object: string): string {
  return spellings(property).map((iri) => `{ ${subject} ${ref(iri)} ${object} }`).join(" UNION ");
}

/** Queries each IRI in its own UNION branch, so that the server looks it up rather than scanning for it. */
async function* selectEach<V extends string>(
  scope: QueryScope,
  iris: readonly string[],
  { variables, branch }: { variables: V[]; branch: (iri: string) => string },
): AsyncGenerator<Record<V, string>[]> {
  for (let at = 0; at < iris.length; at += SUBJECTS_PER_QUERY) {
    const pattern = iris.slice(at, at + SUBJECTS_PER_QUERY).map((iri) => `{ ${branch(ref(iri))} }`).join(" UNION ");
    yield await selectAll(scope.client, { variables, graphs: scope.graphs, pattern });
  }
}

/** The facts of the given subjects. */
export async function describe(scope: QueryScope, iris: readonly string[]): Promise<Nodes> {
  const nodes: Nodes = new Map();
  const branch = (iri: string): string => `${iri} ?predicate ?object BIND(${iri} AS ?subject)`;
  for await (const rows of selectEach(scope, iris, { variables: ["subject", "predicate", "object"], branch })) {
    for (const row of rows) addTriple(nodes, row.subject, row);
  }
  return nodes;
}

/** The given runs with their events. */
export async function readRuns(scope: QueryScope, iris: readonly string[]): Promise<Map<string, GraphRun>> {
  const links: Record<"run" | "event", string>[] = [];
  const branch = (iri: string): string => `${either("?event", "inRun", iri)} BIND(${iri} AS ?run)`;
  for await (const rows of selectEach(scope, iris, { variables: ["run", "event"], branch })) {
    for (const row of rows) links.push(row);
  }
  // A blank node cannot be queried. It is returned with no facts, so it fails every check.
  const nodes = await describe(scope, [...iris, ...links.map((link) => link.event).filter(isIri)]);
  const runs = new Map<string, GraphRun>();
  const runAt = (iri: string): GraphRun => runs.getOrInsert(iri, { facts: nodes.get(iri) ?? {}, events: new Map() });
  for (const iri of iris) if (nodes.has(iri)) runAt(iri);
  for (const { run, event } of links) runAt(run).events.set(event, nodes.get(event) ?? {});
  return runs;
}

/** Every run that has a start or an event. */
export async function selectRuns({ client, graphs }: QueryScope): Promise<string[]> {
  const pattern = `${either("?run", "runOf", "?workflow")} UNION ${either("?event", "inRun", "?run")}`;
  return (await selectAll(client, { variables: ["run"], graphs, pattern })).map((row) => row.run);
}

/** Returns whether any workflow is declared. Every window that is not empty declares one. */
export async function declaresWorkflow({ client, graphs }: QueryScope): Promise<boolean> {
  const pattern = either("?workflow", "hasStep", "?step");
  return (await selectAll(client, { variables: ["workflow"], graphs, pattern })).length > 0;
}

/** Every subject that names a verifier or retires a key. */
export async function selectRegistrations({ client, graphs }: QueryScope): Promise<Nodes> {
  const pattern = `${either("?subject", "verifier", "?any")} UNION ${either("?subject", "retiredAtSeq", "?any")} ` +
    "?subject ?predicate ?object";
  const nodes: Nodes = new Map();
  for (const row of await selectAll(client, { variables: ["subject", "predicate", "object"], graphs, pattern })) {
    addTriple(nodes, row.subject, row);
  }
  return nodes;
}

/**
 * Sends a user's query.
 * @throws {Failure} `bad_request` when the server truncated the result.
 */
export async function ask(client: QuipuClient, query: string): Promise<Answer> {
  const reply = await client.call("/query", { query, verbose: true });
  if (typeof reply.result === "boolean") return { result: reply.result };
  const [variables, rows] = reply.triples
    ? [["subject", "predicate", "object"], reply.triples]
    : [reply.variables, reply.rows];
  if (!Array.isArray(variables) || !Array.isArray(rows)) {
    throw new Failure("store_unavailable", `quipu at ${client.url} answered the query with no rows`);
  }
  if (reply.truncated) {
    throw new Failure(
      "bad_request",
      `quipu at ${client.url} cut the answer off at ${rows.length} rows. ` +
        "Narrow the query, or page it with ORDER BY, LIMIT and OFFSET",
    );
  }
  return {
    variables: variables.map(String),
    rows: rows.filter(isObject).map((row) =>
      Object.fromEntries(Object.entries(row).map(([name, term]) => [name, plainTerm(term)]))
    ),
  };
}

/** Whether any workflow, run, step or key in scope was written in the vocabulary of later shuttle releases. */
export async function usesLaterTerms({ client, graphs }: QueryScope): Promise<boolean> {
  const properties = ["hasStep", "runOf", "inRun", "publicKey"] as const;
  const patterns = properties.map((property) => `{ ?s ${ref(spellings(property)[1])} ?o }`).join(" UNION ");
  const from = graphs.map((graph) => `FROM ${ref(graph)}`).join(" ");
  const answer = await ask(client, `ASK ${from} { ${patterns} }`);
  return "result" in answer && answer.result;
}
