// Stores opaque texts on a server, in a graph of their own.
import type { Env } from "../../host/paths.ts";
import { toTurtle } from "../rdf.ts";
import { propertyIri } from "../vocabulary.ts";
import { quipuClient } from "./quipu_client.ts";
import { ref, selectAll } from "./select.ts";

/** One graph of one server. */
export interface ServerGraphRef {
  url: string;
  graph: string;
  env: Env;
}

/**
 * Adds a text under an IRI, creating the graph if needed. Safe to repeat.
 * @throws {Failure} `store_unavailable` unless the server accepted it.
 */
export async function addStatement(
  { url, graph, env }: ServerGraphRef,
  statement: { iri: string; text: string; at: string },
) {
  const client = quipuClient(url, env);
  await client.call("/graph/create", { graph });
  const turtle = toTurtle([[statement.iri, { value: [statement.text] }]]);
  const reply = await client.send("/knot", { graph, turtle, timestamp: statement.at, actor: "heddle" });
  if (reply.status !== 200 || reply.body.conforms !== true) throw client.failure("/knot", reply);
}

/**
 * Returns every text whose IRI begins with a prefix.
 * @throws {Failure} `store_unavailable` unless the result is complete.
 */
export async function readStatements({ url, graph, env }: ServerGraphRef, prefix: string): Promise<string[]> {
  const pattern = `?subject ${ref(propertyIri("value"))} ?text FILTER(STRSTARTS(STR(?subject), ${
    JSON.stringify(prefix)
  }))`;
  const rows = await selectAll(quipuClient(url, env), { variables: ["text"], graphs: [graph], pattern });
  return rows.map(({ text }) => text);
}
