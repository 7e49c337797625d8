import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parse } from "oxigraph";
import { isIri } from "./iri.ts";
import { parseNodes, toNQuads, toTurtle } from "./rdf.ts";

const awkward = fc.string({
  unit: fc.oneof(
    fc.constantFrom(...`<>"'\\ .;,#%[]{}^@:/?\n\r\t\0\x1a\x7fé🧵`),
    fc.string({ unit: "binary", maxLength: 1 }),
  ),
  maxLength: 6,
});

Deno.test("no text adds a triple or changes on its way through another parser", () =>
  fc.assert(
    fc.property(awkward, (text) => {
      const facts = { value: [`${text}" . <urn:a> <urn:b> "${text}`] };
      const written = { ttl: toTurtle([["urn:s", facts]]), nq: toNQuads("urn:s", facts, "urn:g") };
      for (const [format, document] of Object.entries(written)) {
        assert.deepEqual(parse(document, { format }).map((quad) => quad.object.value), facts.value);
      }
      assert.deepEqual(parseNodes(written.nq, "N-Quads").get("urn:s"), facts);
    }),
    { seed: 5, numRuns: 500 },
  ));

Deno.test("a name is either refused or written as one IRI that a strict parser takes", () =>
  fc.assert(
    fc.property(awkward, (name) => {
      const iri = `urn:shuttle:run:${name}`;
      const write = () => toTurtle([[iri, { inRun: [iri] }]]);
      if (!isIri(iri)) return void assert.throws(write, /is not an IRI/);
      const quads = parse(write(), { format: "ttl" });
      assert.deepEqual(quads.map(({ subject, object }) => [subject.value, object.value]), [[iri, iri]]);
    }),
    { seed: 5, numRuns: 2000 },
  ));

Deno.test("parseNodes() reads both vocabularies alike", () => {
  const nodes = parseNodes(
    `<urn:a> a <http://aegis.gastown.local/ontology/WorkflowRun>; <http://aegis.gastown.local/ontology/createdAt> "t" .
     <urn:b> a <https://w3id.org/intigraph/quipu/ns#WorkflowRun>;
       <https://w3id.org/intigraph/camayoc/core/ns#createdAt> "t"; <urn:other> "left out" .`,
    "Turtle",
  );
  assert.deepEqual([...nodes.values()], Array(2).fill({ type: ["WorkflowRun"], createdAt: ["t"] }));
});
