// The constraints that quipu's governance shapes put on what we export, as a table.
const one = "sh:minCount 1; sh:maxCount 1";
const text = "sh:datatype xsd:string";

const CONSTRAINTS = {
  WorkflowDefinition: { "aegis:hasStep": "sh:minCount 1; sh:class aegis:WorkflowStep", "aegis:terminalState": text },
  WorkflowStep: { "aegis:fromState": `sh:maxCount 1; ${text}`, "aegis:toState": `sh:maxCount 1; ${text}` },
  WorkflowRun: {
    "aegis:runOf": `${one}; sh:class aegis:WorkflowDefinition`,
    "aegis:currentState": `sh:minCount 1; ${text}`,
    "aegis:createdAt": `${one}; ${text}`,
    "aegis:sourceKind": `${one}; sh:hasValue "observed"`,
  },
  TransitionEvent: {
    "aegis:inRun": `${one}; sh:class aegis:WorkflowRun`,
    "aegis:atStep": `${one}; sh:class aegis:WorkflowStep`,
    "aegis:performedBy": `${one}; sh:nodeKind sh:IRI`,
    "aegis:fromState": `${one}; ${text}`,
    "aegis:toState": `${one}; ${text}`,
    "prov:endedAtTime": `${one}; ${text}`,
    "aegis:signature": `${one}; ${text}`,
    "aegis:sourceKind": `${one}; sh:hasValue "observed"`,
  },
  VerifierRegistration: {
    "aegis:verifier": `${one}; ${text}`,
    "aegis:attests": "sh:minCount 1",
    "aegis:publicKey": `sh:maxCount 1; ${text}`,
  },
};

/** The prefixes that shapes are written with. */
export const TURTLE_PREFIXES = `@prefix aegis: <http://aegis.gastown.local/ontology/> .
@prefix prov: <http://www.w3.org/ns/prov#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix sh: <http://www.w3.org/ns/shacl#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
`;

/** SHACL Turtle for the five workflow classes. */
export const WORKFLOW_SHAPES: string = TURTLE_PREFIXES + Object.entries(CONSTRAINTS).map(([name, paths]) => {
  const properties = Object.entries(paths).map(([path, rule]) => `[ sh:path ${path}; ${rule} ]`);
  return `aegis:${name}Shape a sh:NodeShape; sh:targetClass aegis:${name}; sh:property ${properties.join(", ")} .`;
}).join("\n");
