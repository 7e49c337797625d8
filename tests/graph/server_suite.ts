import assert from "node:assert/strict";
import { TURTLE_PREFIXES, WORKFLOW_SHAPES } from "../../bench/shacl_shapes.ts";
import { LATER_TERMS } from "../../quipu/vocabulary.ts";
import { ROOT } from "../sandbox.ts";
import { quipuStandIn } from "./quipu_stand_in.ts";
import { host, OPEN_DATASET, post, WINDOW } from "./world.ts";

const EVENTS = "SELECT ?event { ?event aegis:inRun ?run } ORDER BY STR(?event)";
const NO_DROPPING = `${WORKFLOW_SHAPES}
  <urn:no-dropping> a sh:NodeShape; sh:targetClass aegis:TransitionEvent;
    sh:property [ sh:path aegis:toState; sh:in ("open" "claimed" "done") ] .`;

const members = async (server) =>
  (await post(server, "/datasets", { action: "show", name: OPEN_DATASET })).members.map((member) => member.graph);

async function labels(server, month) {
  const { graphs } = await (await fetch(`${server.url}/graphs`)).json();
  const { kind, durability } = graphs.find((row) => row.iri === WINDOW + month && row.source === null).labels;
  return `${kind} ${durability}`;
}

/** What holds of the stand-in and of the real server, and has no counterpart in the embedded graph. */
export function serverSuite(name, start) {
  Deno.test(`${name}: queries give the same rows for w3id terms, and for facts stated in both vocabularies`, async () => {
    await using source = await quipuStandIn();
    await using a = await host(source);
    await a.register("alice");
    await a.play("bug-1", "claim note release", { at: "2026-08-03T10:00:00Z" });
    await a.play("bug-2", "claim:bob finish:bob", { at: "2026-08-03T11:00:00Z" });
    await a.ok("export");
    const examples = `${ROOT}/examples/queries`;
    const queries = [
      ...[...Deno.readDirSync(examples)].map((file) => Deno.readTextFileSync(`${examples}/${file.name}`)),
      "SELECT (COUNT(*) AS ?n) { [] a aegis:TransitionEvent ; aegis:inRun [ a aegis:WorkflowRun ] }",
      "SELECT DISTINCT ?workflow { ?event aegis:inRun/aegis:runOf ?workflow }",
    ];
    const expected = [];
    for (const query of queries) expected.push(await a.rows(query));

    await using server = await start({ shapes: null });
    await using reader = await host(server, { bare: true });
    const graphs = source.store.query("SELECT DISTINCT ?g { GRAPH ?g { ?s ?p ?o } }").map((row) => row.get("g"));
    for (const graph of graphs) await post(server, "/graph/create", { graph: graph.value });
    for (const spell of [(iri) => LATER_TERMS.get(iri) ?? iri, (iri) => iri]) {
      for (const graph of graphs) {
        const triples = source.store.dump({ format: "nt", from_graph_name: graph });
        await post(server, "/knot", { graph: graph.value, turtle: triples.replace(/(?<=<)http[^>]*/g, spell) });
      }
      for (const [at, query] of queries.entries()) assert.deepEqual(await reader.rows(query), expected[at], query);
    }
  });

  Deno.test(`${name}: a record that the shapes refuse is quarantined alone, and --retry sends it later`, async () => {
    await using server = await start({ shapes: NO_DROPPING });
    await using a = await host(server);
    for (const [run, steps] of [["r1", "claim finish"], ["r2", "drop"], ["r3", "claim"]]) await a.play(run, steps);
    const { code, stdout, stderr } = await a.run("export", { as: "shuttle" });
    assert.deepEqual([code, stdout], [1, "exported 7 of 8 records (windows: 2026-08)\n"]);
    assert.match(stderr, /^shuttle: QUARANTINED 1 record\(s\).*\n {2}seq 5 transition r2: SHACL .*toState/);
    const { seq, run, type, at } = JSON.parse(Deno.readTextFileSync(`${a.stateDir}/quarantine.jsonl`));
    assert.deepEqual([seq, run, type, at], [5, "r2", "transition", "2026-08-03T10:00:00Z"]);
    assert.equal(Deno.readTextFileSync(`${a.stateDir}/export-watermark.json`), '{"exported": 8}');
    assert.deepEqual(await a.rows(EVENTS), ["event:r1:2", "event:r1:3", "event:r3:7"]);

    await post(server, "/shapes", { action: "load", name: "workflow", turtle: WORKFLOW_SHAPES });
    assert.match(await a.ok("export --retry"), /^exported 1 of 8/);
    assert.match(await a.ok("export --retry"), /^exported 0 of 8 [^\n]*\n[^\n]*\n$/);
  });

  Deno.test(`${name}: the signature gate takes our signatures once the key is registered`, async () => {
    await using server = await start({ gate: "older" });
    await using a = await host(server);
    await a.play("r1", "claim:zoë finish:zoë");
    assert.match(await a.exits(1, "export"), /QUARANTINED 2 .*policy denied/s);
    await a.register("zoë");
    assert.match(await a.ok("export --retry"), /^exported 2 of 4/);
  });

  Deno.test(`${name}: a missing token or missing shapes stop the export and quarantine nothing`, async () => {
    const shapes = `${TURTLE_PREFIXES} <urn:other> a sh:NodeShape; sh:targetClass <urn:Other> .`;
    await using server = await start({ token: "s3cret", shapes });
    await using a = await host(server);
    await a.play("r1", "claim");
    assert.match(await a.exits(2, "export"), /401.*QUIPU_AUTH_TOKEN/);
    a.env.QUIPU_AUTH_TOKEN_FILE = a.file("token", "\ufeffs3cret\r\n");
    assert.match(await a.exits(2, "export"), /unknown rdf:type.*load the workflow shapes/);
    await post(server, "/shapes", { action: "load", name: "workflow", turtle: WORKFLOW_SHAPES });
    assert.match(await a.ok("export"), /^exported 3 of 3/);
  });

  Deno.test(`${name}: each fact is valid from its own record's time`, async () => {
    await using server = await start();
    await using a = await host(server);
    await a.play("r1", "claim note:bob", { at: "2026-08-03T10:00:00Z" });
    await a.advance("r1", "finish", { at: "2026-08-03T13:00:00+02:00" });
    await a.play("r2", "drop", { at: "2026-08-03T10:00:00Z" });
    await a.ok("export");
    const query = `SELECT ?event FROM <${WINDOW}2026-08> { ?event <http://aegis.gastown.local/ontology/inRun> ?run }`;
    const countAt = async (time) => (await post(server, "/query", { query, valid_at: `2026-08-03T${time}Z` })).count;
    assert.deepEqual([await countAt("09:59:59"), await countAt("10:59:59"), await countAt("11:00:00")], [0, 3, 4]);
  });

  Deno.test(`${name}: the open dataset keeps what others put there, and a frozen window keeps its label`, async () => {
    await using server = await start();
    await using a = await host(server);
    await post(server, "/graph/create", { graph: "urn:theirs" });
    await post(server, "/datasets", { action: "create", name: OPEN_DATASET, members: ["urn:theirs"] });
    await a.play("aug", "drop");
    await a.play("sep", "drop", { at: "2026-09-01T00:00:00Z" });
    await a.ok("export");
    await a.freeze("2026-08");
    await a.ok("export --all");
    assert.deepEqual(await members(server), [`${WINDOW}2026-09`, "urn:theirs"]);
    assert.equal(await labels(server, "2026-08"), "archive backed");
    await a.ok("thaw-window 2026-08");
    assert.equal(await labels(server, "2026-08"), "operational soleRecord");
    assert.equal((await members(server)).length, 3);
    assert.match(await a.exits(2, ["keys", "register", a.file("keys.ttl", "")]), /for its operator to register/);
  });

  Deno.test(`${name}: an eleventh freeze, which would keep the server from starting, is refused`, async () => {
    await using server = await start();
    await using a = await host(server);
    await a.register("alice");
    await a.play("r1", "drop");
    await a.play("r2", "drop", { at: "2026-09-01T00:00:00Z" });
    await a.ok("export");
    for (let other = 0; other < 9; other++) {
      await post(server, "/graph/create", { graph: `urn:theirs:${other}` });
      await post(server, "/graph/freeze", { graph: `urn:theirs:${other}`, timestamp: "2026-10-01T00:00:00Z" });
    }
    await a.freeze("2026-08");
    assert.match(await a.exits(2, "freeze-window 2026-09 --force"), /holds 10 archives/);
    await a.freeze("2026-08");
    await a.ok("verify r1");
    await a.play("r3", "", { at: "2026-09-01T00:00:00Z" });
  });

  Deno.test(`${name}: a query whose answer is cut off prints none of it`, async () => {
    await using server = await start({ rowCap: 5 });
    await using a = await host(server);
    await a.ok("export");
    const { code, stdout, stderr } = await a.run(["query", "SELECT * { ?s ?p ?o }"]);
    assert.deepEqual([code, stdout], [2, ""]);
    assert.match(stderr, /cut the answer off at 5 rows/);
  });
}
