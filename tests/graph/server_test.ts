import assert from "node:assert/strict";
import { FAULTS, quipuStandIn } from "./quipu_stand_in.ts";
import { serverSuite } from "./server_suite.ts";
import { host, OPEN_DATASET, post, WINDOW } from "./world.ts";

serverSuite("server", quipuStandIn);

const isEvent = (path, body) => path === "/knot" && body.turtle.includes("TransitionEvent");
const filesOf = (a) => Array.from(Deno.readDirSync(a.stateDir), (entry) => entry.name);

Deno.test("an outage is retried, and one that lasts quarantines nothing and moves nothing", async () => {
  await using server = await quipuStandIn();
  await using a = await host(server);
  await a.play("r1", "claim");
  for (const [kind, fault] of Object.entries(FAULTS)) {
    await a.advance("r1", "note");
    const plan = server.fail(isEvent, fault, Infinity);
    assert.match(await a.exits(2, "export"), /is unavailable \(\/knot, tried 5 times\)/, kind);
    plan.times = 2;
    assert.match(await a.ok("export"), /^exported [14] of/, kind);
  }
  assert.ok(!filesOf(a).includes("quarantine.jsonl"));
  await a.register("alice");
  assert.match(await a.ok("verify r1"), /^all 7 exported transitions/);
});

Deno.test("a server that can take no record is told apart from one that refuses a record", async () => {
  await using server = await quipuStandIn();
  await using a = await host(server);
  await a.play("r1", "claim");
  const reasons = { readOnly: /403: read-only/, enforceWorkflows: /enforces workflows/, tooOld: /404.*too old/ };
  for (const [name, reason] of Object.entries(reasons)) {
    server[name] = true;
    assert.match(await a.exits(2, "export"), reason);
    server[name] = false;
  }
  server.fail(isEvent, { status: 200, text: "<html>Sign in</html>" });
  assert.match(await a.exits(2, "export"), /answered \/knot with 200: a web page/);
  assert.ok(!filesOf(a).includes("quarantine.jsonl"));
  server.gate = "newer";
  await a.register("alice");
  assert.match(await a.exits(1, "export"), /^exported 2 of 3.*who has no VerifierRegistration/s);
});

Deno.test("a refusal is on disk at once, though an outage ends that export", async () => {
  await using server = await quipuStandIn({ gate: "older" });
  await using a = await host(server);
  await a.play("r1", "claim:stranger note:bob");
  await a.register("bob");
  server.fail((path, body) => isEvent(path, body) && body.actor === "bob", FAULTS.unavailable, 5);
  await a.exits(2, "export");
  assert.equal(JSON.parse(Deno.readTextFileSync(`${a.stateDir}/quarantine.jsonl`)).seq, 2);
  assert.match(await a.exits(1, "export"), /^exported 3 of 4.*QUARANTINED 1 /s);
});

Deno.test("a burst goes in one request, and each destination has its own position", async () => {
  await using server = await quipuStandIn();
  await using other = await quipuStandIn();
  await using a = await host(server);
  for (let run = 0; run < 20; run++) await a.play(`r${run}`, "claim finish");
  await a.ok("export");
  assert.equal(
    server.requests.filter(({ path, body }) => path === "/knot" && body.graph.includes("/window/")).length,
    3,
  );
  assert.match(await a.ok(`export --to ${other.url}`), /^exported 61 of 61/);
  assert.match(await a.ok("export --to embedded"), /^exported 61 of 61/);
  assert.match(await a.ok(`export --to ${other.url}/`), /^exported 0 of 61/);
});

Deno.test("export goes on from shuttle's watermark, and heals what shuttle skipped", async () => {
  await using server = await quipuStandIn();
  await using a = await host(server);
  for (const run of ["listed", "unlisted", "begun"]) await a.playUpstream(run, [["claim", "open", "claimed"]]);
  a.file("shuttle/export-watermark.json", '{"exported": 6}');
  a.file(
    "shuttle/quarantine.jsonl",
    '{"at": "", "error": "HTTP 401", "run": "listed", "seq": 2, "type": "transition"}\n',
  );
  const runs = () => a.rows("SELECT ?run { ?event aegis:inRun ?run . ?run aegis:runOf ?w } ORDER BY STR(?run)");
  assert.match(await a.ok("export"), /^exported 1 of 7.*1 earlier record/s);
  assert.deepEqual(await runs(), ["run:begun"]);
  await a.ok("export --retry");
  assert.deepEqual(await runs(), ["run:begun", "run:listed"]);
  await a.ok("export --all");
  assert.deepEqual(await runs(), ["run:begun", "run:listed", "run:unlisted"]);
  a.file("shuttle/export-watermark.json", "{");
  assert.match(await a.exits(2, "export"), /export-watermark.json is unreadable/);
});

Deno.test("a start that another host wrote at the same moment stops this host's events", async () => {
  await using server = await quipuStandIn({ shapes: null });
  await using a = await host(server);
  await using b = await host(server);
  await a.play("r1", "claim");
  await b.play("r1", "drop");
  await a.ok("export");
  server.fail("/query", { status: 200, text: '{"rows": [], "truncated": false}' });
  assert.match(await b.exits(1, "export"), /QUARANTINED 2 .*another run 'r1'/s);
  await a.register("alice");
  assert.match(await a.exits(1, "verify r1"), /holds 2 different records/);
});

Deno.test("verify reads the later vocabulary, and never passes on an answer that is empty or cut off", async () => {
  await using server = await quipuStandIn({ shapes: null });
  await using a = await host(server);
  await a.play("r1", "claim finish");
  await a.register("alice");
  await a.ok("export");
  const verified = await a.ok("verify r1");
  const renamed = server.store.dump({ format: "nq" })
    .replace(/http:\/\/aegis.gastown.local\/ontology\/(?=[A-Z])/g, "https://w3id.org/intigraph/quipu/ns#")
    .replaceAll("http://aegis.gastown.local/ontology/", "https://w3id.org/intigraph/camayoc/core/ns#");
  server.store.update("CLEAR ALL");
  server.store.load(renamed, { format: "nq" });
  assert.equal(await a.ok("verify r1"), verified);
  await a.ok("export --all");
  assert.deepEqual(await a.rows("SELECT ?s { ?s ?p ?o FILTER(?p IN (aegis:runOf, aegis:inRun)) }"), []);

  const asksForEvents = (path, body) => path === "/query" && body.query.includes("inRun");
  for (const [text, code] of [["", 2], ['{"rows": [], "truncated": true}', 2], ['{"rows": []}', 1]]) {
    const plan = server.fail(asksForEvents, { status: 200, text }, Infinity);
    await a.exits(code, "verify r1");
    plan.times = 0;
  }
});

Deno.test("freeze-window survives a lost reply, and an outage never empties the open dataset", async () => {
  await using server = await quipuStandIn();
  await using a = await host(server);
  await a.play("aug", "drop");
  await a.play("sep", "drop", { at: "2026-09-01T00:00:00Z" });
  await a.ok("export");
  server.fail("/graph/freeze", FAULTS.unavailable, 5);
  await a.exits(2, "freeze-window 2026-08");
  await a.play("still-open", "drop");
  await a.ok("export");

  server.fail("/graph/freeze", FAULTS.lostReply);
  server.fail("/datasets", FAULTS.sqlite, 5);
  await a.exits(2, "freeze-window 2026-08");
  assert.equal(server.datasets.get(OPEN_DATASET).length, 2);
  await assert.rejects(a.play("too-late"), /is frozen/);
  assert.match(await a.ok("freeze-window 2026-08"), /pack: None\n {2}hash: sha256:/);
  assert.deepEqual(server.datasets.get(OPEN_DATASET), [`${WINDOW}2026-09`]);
  await a.ok("freeze-window 2026-09");
  await assert.rejects(post(server, "/datasets", { action: "show", name: OPEN_DATASET }), /no such dataset/);
});

Deno.test("a server that misses an archive gives no empty answer, and still takes new records", async () => {
  await using server = await quipuStandIn({ missesArchives: true });
  await using a = await host(server);
  await a.play("aug", "drop");
  await a.ok("export");
  assert.match(await a.exits(0, "freeze-window 2026-08"), /^froze .*Restart quipu-server/s);
  for (const args of ["verify aug", "verify --window 2026-08", "query ASK{}", "export --all"]) {
    assert.match(await a.exits(2, args), /lists window 2026-08 as frozen but shows none of its facts/, args);
  }
  await a.play("sep", "drop", { at: "2026-09-01T00:00:00Z" });
  await a.ok("export");
  assert.ok(!filesOf(a).includes("quarantine.jsonl"));
});
