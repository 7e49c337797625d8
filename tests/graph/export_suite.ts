import assert from "node:assert/strict";
import { host, TRIAGE } from "./world.ts";

const ALL = "SELECT ?g ?s ?p ?o { GRAPH ?g { ?s ?p ?o } }";
const EVENTS = "SELECT ?event { ?event aegis:inRun ?run } ORDER BY STR(?event)";

/** What `export` does on every back end. `start` gives a server, or nothing for the embedded graph. */
export function exportSuite(name, start) {
  Deno.test(`${name}: export sends what is new, says where, and adds nothing when repeated`, async () => {
    await using server = await start();
    await using a = await host(server);
    await a.play("r1", "claim note");
    await a.play("r2", "drop:zoë", { at: "2026-09-01T00:00:00Z" });
    const where = server ? `quipu at ${server.url}` : `the embedded graph in ${a.stateDir}/graph`;
    assert.equal(await a.ok("export"), `exported 6 of 6 records (windows: 2026-08, 2026-09)\n  to ${where}\n`);
    await a.advance("r1", "finish", { at: "2026-10-01T00:00:00Z" });
    assert.match(await a.ok("export"), /^exported 1 of 7 records \(windows: 2026-08\)/);
    assert.match(await a.ok("export"), /^exported 0 of 7 records \(windows: none\)/);
    const declared = "SELECT ?workflow { ?workflow a aegis:WorkflowDefinition }";
    assert.deepEqual(await a.rows(declared, "--window", "2026-09"), ["workflow:triage"]);

    const before = (await a.rows(ALL)).sort();
    assert.match(await a.ok("export --all"), /^exported 7 of 7/);
    for (const file of ["export.db", "export-watermark.json"].slice(0, server ? 2 : 1)) {
      Deno.removeSync(`${a.stateDir}/${file}`);
    }
    assert.match(await a.ok("export"), /^exported 7 of 7/);
    assert.deepEqual((await a.rows(ALL)).sort(), before);
  });

  Deno.test(`${name}: no name or data adds a triple, and a name that is no IRI is quarantined`, async () => {
    await using server = await start();
    await using a = await host(server);
    const text = `x" . <urn:evil> <urn:evil> """é🧵\\`;
    await a.define({ name: "odd", initial: "a", terminal: [text], transitions: [{ step: "go", from: "a", to: text }] });
    await a.playUpstream("x> <urn:evil> <urn:evil", [["claim", "open", "claimed"]]);
    await a.play("🧵'&#1", "go", { workflow: "odd", data: { note: `${text}\n\0` } });
    const said = await a.exits(1, "export");
    assert.match(said, /^exported 4 of 6.*heddle: QUARANTINED 2 record\(s\).*\n {2}seq 2 start x> .* is not an IRI/s);
    assert.deepEqual(await a.rows("SELECT * { ?s <urn:evil> ?o }"), []);
    assert.deepEqual(await a.rows("SELECT ?to { ?event aegis:toState ?to }"), [text]);
    await a.register("alice");
    await a.ok(["verify", "🧵'&#1"]);
    assert.match(await a.exits(2, ["verify", "x> <urn:evil> <urn:evil"]), /unknown run/);
  });

  Deno.test(`${name}: a record whose signature fails is never sent, and holds up no other run`, async () => {
    await using server = await start();
    await using a = await host(server);
    await a.play("edited", "claim", { data: { cents: 5 } });
    await a.playUpstream("forged", [["claim", "open", "claimed"]]);
    await a.play("sound", "drop");
    const forge = (log) =>
      log.replace(/"forged", "signature": "(.)/, (all, digit) => all.slice(0, -1) + (+digit ? 0 : 1));
    a.editLog((log) => forge(log).replace('"cents": 5', '"cents": 600'));
    assert.match(await a.exits(2, "export --strict"), /export stopped at seq 2 transition edited: its seal/);
    const said = await a.exits(2, "export");
    assert.match(said, /^exported 3 of 7/);
    assert.match(said, /seq 2 transition edited: its seal does not verify.*seq 4 transition forged: its signature/s);
    assert.deepEqual(await a.rows(EVENTS), ["event:sound:6"]);
    assert.match(await a.ok("export"), /2 earlier record\(s\) wait in quarantine/);
  });

  Deno.test(`${name}: a run whose start differs from the one in the graph is refused, never merged`, async () => {
    await using server = await start();
    await using a = await host(server);
    await a.play("same-second", "claim");
    await a.play("other-month", "claim");
    await a.ok("export");
    await using b = await host(server, { beside: a });
    await b.play("own", "drop");
    await b.play("same-second", "drop");
    await b.play("other-month", "", { at: "2026-09-01T00:00:00Z" });
    assert.match(await b.exits(1, "export"), /QUARANTINED 3 .*the graph holds another run 'same-second'/s);
    await b.advance("other-month", "drop");
    assert.match(await b.exits(1, "export"), /QUARANTINED 1 .*another run 'other-month'/s);
    assert.match(await b.exits(1, "export --retry"), /QUARANTINED 4 /);
    assert.deepEqual(await a.rows(EVENTS), ["event:other-month:4", "event:own:2", "event:same-second:2"]);
    await a.register("alice");
    await a.ok("verify same-second");
  });

  Deno.test(`${name}: a log that was cut short since the last export is refused`, async () => {
    await using server = await start();
    await using a = await host(server);
    await a.play("r1", "claim note");
    await a.ok("export");
    a.editLog((log) => log.replace(/.*\n$/, ""));
    assert.match(await a.exits(2, "export"), /no longer begins with the 4 records that were exported/);
    await a.ok("export --all");
    assert.match(await a.ok("export"), /^exported 0 of 3/);
  });

  Deno.test(`${name}: a define that repeats the last is no new version`, async () => {
    await using server = await start();
    await using a = await host(server);
    for (const day of [2, 3, 4]) {
      await a.define(TRIAGE, `2026-08-0${day}T00:00:00Z`);
      await a.playUpstream(`old${day}`, [["claim", "open", "claimed"]]);
    }
    await a.play("sealed", "claim");
    await a.define({ ...TRIAGE, description: "changed" }, "2026-08-05T00:00:00Z");
    await a.define(TRIAGE, "2026-08-06T00:00:00Z");
    await a.ok("export");
    const versions = await a.rows("SELECT ?line { ?workflow a aegis:WorkflowDefinition ; rdf:value ?line }");
    assert.deepEqual(versions.map((line) => JSON.parse(line).at.slice(8, 10)).sort(), ["01", "05", "06"]);
    await a.register("alice");
    assert.match(await a.ok("verify --window 2026-08"), /^all 4 runs/);
  });

  Deno.test(`${name}: each run is exported with the version that it follows`, async () => {
    await using server = await start();
    await using a = await host(server);
    await a.play("old", "claim", { at: "2026-09-01T00:00:00Z" });
    const transitions = [{ step: "skip", from: "open", to: "done" }];
    await a.define({ ...TRIAGE, terminal: ["done"], transitions }, "2026-10-01T00:00:00Z");
    await a.play("new", "skip", { at: "2026-09-02T00:00:00Z" });
    await a.advance("old", "finish");
    await a.ok("export");
    await a.register("alice");
    assert.match(
      await a.ok("verify --window 2026-09"),
      /^all 2 runs of window 2026-09 verify: 3 transitions; 0 unsealed/,
    );
  });
}
