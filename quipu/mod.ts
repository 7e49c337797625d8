export { type EmbeddedGraph, embeddedGraph } from "./embedded/embedded_graph.ts";
export type { Answer, Archive, Entry, Graph, RunFacts, Windows } from "./graph.ts";
export { serverGraph } from "./server/server_graph.ts";
export type { Facts, Nodes } from "./vocabulary.ts";
