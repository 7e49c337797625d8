import assert from "node:assert/strict";
import { host, OPEN_DATASET, WINDOW } from "./world.ts";

const ALL = "SELECT ?g ?s ?p ?o { GRAPH ?g { ?s ?p ?o } }";
const runsFrom = (graph) => `SELECT ?run FROM <${graph}> { ?run a aegis:WorkflowRun } ORDER BY STR(?run)`;

/** What `freeze-window` and `thaw-window` do on every back end. */
export function freezeSuite(name, start) {
  Deno.test(`${name}: freeze-window lists what is in the way, here and in the graph`, async () => {
    await using server = await start();
    await using a = await host(server);
    await a.play("mine", "claim");
    await a.playUpstream("bad name", [["drop", "open", "dropped"]]);
    await a.exits(1, "export");
    await a.play("unsent", "drop");
    await using b = await host(server, { beside: a });
    await b.play("theirs", "claim");
    await b.ok("export");
    const said = await a.exits(2, "freeze-window 2026-08");
    assert.match(said, /open runs \(1\):\n {4}mine\n/);
    assert.match(said, /not exported \(2\):\n {4}seq 5 start unsent\n/);
    assert.match(said, /in quarantine .*\(2\):\n {4}seq 3 start bad name: /);
    assert.match(said, /open in the graph \(1\):\n {4}theirs\n/);
    await a.ok("start triage still-allowed --agent alice --at 2026-08-09");
    assert.match(await a.exits(2, "freeze-window 2026-8"), /YYYY-MM/);
    assert.match(await a.exits(2, "freeze-window 2025-01"), /there is no window 2025-01/);
  });

  Deno.test(`${name}: a frozen window gives the same rows, still verifies, and takes no new run`, async () => {
    await using server = await start();
    await using a = await host(server);
    await a.register("alice");
    await a.play("aug", "claim finish", { data: { text: 'é"\n🧵' } });
    await a.play("aug-cancelled", "cancel");
    await a.play("sep", "claim", { at: "2026-09-01T00:00:00Z" });
    await a.ok("export");
    const [rows, verified] = [(await a.rows(ALL)).sort(), await a.ok("verify aug")];
    const froze = await a.freeze("2026-08");
    assert.match(froze, /^froze https:.*2026-08\n {2}pack: \S+\n {2}hash: sha256:[0-9a-f]{64}\n/);
    assert.equal(/hash.*/.exec(await a.freeze("2026-08"))[0], /hash.*/.exec(froze)[0]);
    assert.deepEqual((await a.rows(ALL)).sort(), rows);
    assert.equal(await a.ok("verify aug"), verified);
    await a.ok("verify --window 2026-08");
    assert.deepEqual(await a.rows(runsFrom(OPEN_DATASET)), ["run:sep"]);
    assert.deepEqual(await a.rows(runsFrom("urn:quipu:dataset:frozen")), ["run:aug", "run:aug-cancelled"]);

    assert.match(await a.exits(2, "start triage late --agent alice --at 2026-08-30"), /window 2026-08 is frozen/);
    const record = { type: "start", run: "late", definition: "triage", state: "open", at: "2026-08-30T00:00:00Z" };
    assert.match(await a.exits(2, ["import-run", a.file("in.jsonl", record), "--agent", "alice"]), /2026-08 is frozen/);
    assert.match(await a.ok("export --all"), /^exported 8 of 8/);
    assert.deepEqual(await a.rows(runsFrom(OPEN_DATASET)), ["run:sep"]);
  });

  Deno.test(`${name}: thaw-window lets a late host finish`, async () => {
    await using server = await start();
    await using a = await host(server);
    await a.register("alice");
    await a.play("early", "drop");
    await a.ok("export");
    await using late = await host(server, { beside: a });
    await late.register("bob");
    await late.play("begun", "claim:bob", { agent: "bob" });
    await late.ok("export");
    await a.freeze("2026-08 --force");
    await late.advance("begun", "finish:bob");
    await late.play("unseen", "drop:bob", { agent: "bob" });
    assert.match(await late.exits(1, "export"), /QUARANTINED 3 .*window 2026-08 is frozen; run thaw-window/s);
    assert.match(await late.exits(2, "start triage more --agent bob --at 2026-08-30"), /is frozen/);

    assert.equal(await late.ok("thaw-window 2026-08"), `thawed ${WINDOW}2026-08\n`);
    await late.ok("thaw-window 2026-08");
    await late.play("more", "cancel:bob", { agent: "bob" });
    assert.match(await late.ok("export --retry"), /^exported 5 of 8/);
    assert.equal((await a.rows(runsFrom(OPEN_DATASET))).length, 4);
    await late.freeze("2026-08");
    assert.match(await a.ok("verify --window 2026-08"), /^all 4 runs/);
  });

  Deno.test(`${name}: cancelling a damaged run frees its month`, async () => {
    await using server = await start();
    await using a = await host(server);
    await a.play("r1", "claim", { data: { cents: 5 } });
    a.editLog((log) => log.replace('"cents": 5', '"cents": 600'));
    await a.exits(2, "export");
    await a.exits(2, "freeze-window 2026-08");
    await a.advance("r1", "cancel");
    await a.ok("export");
    await a.freeze("2026-08");
    await a.register("alice");
    assert.match(await a.exits(1, "verify r1"), /BROKEN HISTORY/);
  });
}
