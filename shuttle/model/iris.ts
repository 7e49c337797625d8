// IRIs are built by plain concatenation, as every reader of the graph expects. `names.ts` allows only names that are
// safe here.

/** The prefix of every IRI unless `SHUTTLE_ENTITY_NS` gives another. */
export const DEFAULT_NAMESPACE = "urn:shuttle:";

/** Names a workflow; `*` stands for all of them in a registration. */
export const workflowIri = (namespace: string, name: string): string => `${namespace}workflow:${name}`;

/** Names a step of a workflow. */
export const stepIri = (namespace: string, workflow: string, step: string): string =>
  `${workflowIri(namespace, workflow)}/step/${step}`;

/** Names a run. */
export const runIri = (namespace: string, run: string): string => `${namespace}run:${run}`;

/** Names an agent. */
export const agentIri = (namespace: string, agent: string): string => `${namespace}agent:${agent}`;

/** Names a record of a run by its position in the whole log. */
export const eventIri = (namespace: string, run: string, seq: number): string => `${namespace}event:${run}:${seq}`;
