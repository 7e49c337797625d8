import assert from "node:assert/strict";
import { IDENTITY_GRAPH } from "../../quipu/windows.ts";
import { exportLog } from "../../shuttle/graph/export_log.ts";
import { runRecordNodes, workflowNodes } from "../../shuttle/graph/record_nodes.ts";
import { openVerifier, verifyRun } from "../../shuttle/graph/verify_graph.ts";
import { readRun } from "../../shuttle/runs/read_run.ts";
import { host } from "./world.ts";

const NS = "urn:shuttle:";

// Each edit is made to the facts of a run that took claim, note, note and finish, on their way to the graph.
// `e` holds its events' facts, `at` their IRIs, `run` its own facts, and `nodes` all of these by IRI.
const SEALED_EDITS = {
  "nothing": [() => {}],
  "a dropped event": [({ nodes, at }) => nodes.delete(at[1]), /BROKEN HISTORY.*dropped, reordered or replayed/],
  "a dropped last event": [({ nodes, at }) => nodes.delete(at[3]), /has currentState 'done', which no record/],
  "a dropped start": [({ nodes, iri }) => nodes.delete(iri), /has no start/],
  "swapped events": [({ nodes, at, e }) => nodes.set(at[1], e[2]).set(at[2], e[1]), /BROKEN HISTORY/],
  "a replayed event": [({ nodes, at, e }) => nodes.set(`${at[1]}000`, e[1]), /BROKEN HISTORY/],
  "an event under a strange name": [({ nodes, e }) => nodes.set("urn:x:1", e[1]), /urn:x:1 is not named as an event/],
  "edited data": [({ e }) => e[0].value[0] = e[0].value[0].replace('"cents": 5', '"cents": 6'), /BAD SIGNATURE/],
  "an edited triple": [({ e }) => e[0].performedBy = [`${NS}agent:bob`], /has performedBy .*bob/],
  "a second value": [({ e }) => e[3].toState.push("dropped"), /has toState 'dropped'/],
  "a second record": [({ e }) => e[1].value.push(e[2].value[0]), /holds 2 different records/],
  "a forged state": [({ run }) => run.currentState.push("dropped"), /has currentState 'dropped'/],
  "a stripped seal": [({ e }) => delete e[3].value, /unsealed, after a sealed record/],
  "a stripped start": [({ run }) => delete run.value, /has signature/],
};

// The same run as shuttle 0.3 writes and exports it: no seals, no records, and no edges.
const LEGACY_EDITS = {
  "nothing": [() => {}],
  "a dropped first event": [({ nodes, at }) => nodes.delete(at[0]), /has currentState 'open'/],
  "swapped events": [({ nodes, at, e }) => nodes.set(at[2], e[3]).set(at[3], e[2]), /BROKEN HISTORY.*was in 'done'/],
  "an edited time": [({ e }) => e[1].endedAtTime = ["2026-08-04T00:00:00Z"], /BAD SIGNATURE/],
  "a malformed signature": [({ e }) => e[1].signature = ["zz"], /BAD SIGNATURE/],
  "an incomplete event": [({ e }) => delete e[1].toState, /is incomplete/],
  "a step of another workflow": [({ e }) => e[1].atStep = [`${NS}workflow:x/step/note`], /is incomplete/],
};

const LEGACY_MOVES = [
  ["claim", "open", "claimed"],
  ["note", "claimed", "claimed"],
  ["note", "claimed", "claimed"],
  ["finish", "claimed", "done"],
];

async function write(graph, month, nodes) {
  await graph.openWindow(month);
  await graph.write([{ month, topic: "", actor: "test", nodes }], (_, reason) => assert.fail(reason));
}

async function factsOf({ shuttle: { log } }, id, { bare }) {
  await log.refresh();
  const [start, ...events] = [...log.entriesOf(id)].map(({ seq, record }) => runRecordNodes(NS, record, seq));
  const [[iri, run]] = start;
  run.currentState = ["open", "claimed", "done"];
  const pairs = events.map((nodes) => [...nodes][0]);
  const nodes = new Map([[iri, run], ...pairs]);
  if (bare) { for (const facts of nodes.values()) delete facts.value; }
  return { nodes, iri, run, at: pairs.map(([at]) => at), e: pairs.map(([, facts]) => facts) };
}

async function findings(graph, id) {
  const verdict = await verifyRun(await openVerifier(graph, { namespace: NS, identityIri: IDENTITY_GRAPH }), id);
  return verdict.findings.map((finding) => finding.text).join("\n");
}

/** What `verify` does on every back end. `start` gives a server, or nothing for the embedded graph. */
export function verifySuite(name, start) {
  Deno.test(`${name}: verify needs the graph alone, trusts only registered keys, and tells its head`, async () => {
    await using server = await start({ rowCap: 7 });
    await using a = await host(server);
    await a.play("r1", `claim ${"note ".repeat(9)} finish:bob`);
    await a.play("r2", "claim cancel");
    await a.ok("export");
    await using auditor = await host(server, { beside: a, bare: true });
    const unregistered = await auditor.exits(1, "verify r2");
    assert.match(
      unregistered,
      /^BAD OR UNREGISTERED START SIGNATURE\nUNREGISTERED: urn:shuttle:event:r2:14 performed by/,
    );
    if (!server) assert.match(unregistered, /no key is registered in the embedded graph.*heddle keys register/);
    await a.register("alice");
    assert.match(await auditor.exits(1, "verify r1"), /'bob' has no key.*\n1 signature\(s\) FAILED verification\n$/s);
    assert.match(await auditor.exits(1, "verify --window 2026-08"), /^run 'r1': UNREG.*1 of 2 runs of window/s);
    await a.register("bob");
    const { head } = await readRun(a.shuttle, "r1");
    assert.equal(
      await auditor.ok("verify r1"),
      "all 11 exported transitions verify; signed start verifies\n" +
        `  head: record 12, state 'done' (terminal), ${head}; 0 unsealed\n`,
    );
    const verdicts = (await auditor.ok("verify --window 2026-08 --json")).trim().split("\n").map(JSON.parse);
    assert.deepEqual(verdicts.map((v) => [v.run, v.verified, v.state]), [["r1", true, "done"], [
      "r2",
      true,
      "cancelled",
    ]]);
    assert.match(await auditor.exits(2, "verify r3"), /unknown run 'r3'/);
    assert.match(await auditor.exits(2, "verify --window 2026-07"), /holds no run/);
    await auditor.exits(1, "verify r1 --identity-graph urn:other");
  });

  Deno.test(`${name}: verify checks that the operator sealed a definition with restrictions`, async () => {
    await using server = await start();
    await using a = await host(server);
    const transitions = [{ step: "ship", from: "open", to: "done", by: ["*"] }];
    const guarded = { name: "guarded", initial: "open", terminal: ["done"], transitions };
    await a.define(guarded);
    await a.play("real", "ship", { workflow: "guarded" });
    await a.ok("export");
    await a.register("alice");
    assert.match(await a.ok("verify real"), /no registered key of the operator/);
    await a.register("heddle/operator");
    assert.doesNotMatch(await a.ok("verify real"), /operator/);

    await using forger = await host(server, { beside: a, bare: true });
    await forger.define(guarded, "2026-08-02T00:00:00Z");
    await forger.play("forged", "ship:eve", { workflow: "guarded", agent: "eve" });
    await forger.ok("export");
    await forger.register("eve");
    assert.match(await a.exits(1, "verify forged"), /definition is not sealed by a registered key of the operator/);
  });

  Deno.test(`${name}: a key counts only for what it attests, and only until it is retired`, async () => {
    await using server = await start();
    await using a = await host(server);
    await a.registerText(await a.ok("keys init alice --workflow triage"));
    await a.registerText(await a.ok("keys init bob --workflow other"));
    await a.play("by-bob", "drop:bob");
    await a.play("rotated", "claim");
    const [log, key] = [`${a.stateDir}/runs.jsonl`, `${a.dir}/keys/alice.pk8`].map((path) =>
      Deno.readTextFileSync(path)
    );
    Deno.removeSync(`${a.dir}/keys/alice.pk8`);
    await a.registerText(await a.ok("keys rotate alice"));
    await a.ok("advance rotated --step finish --agent alice");
    await a.ok("export");
    await a.ok("verify rotated");
    assert.match(await a.exits(1, "verify by-bob"), /UNREGISTERED.*'bob'.*attests other workflows/);

    await using thief = await host(server, { beside: a });
    thief.editLog(() => log);
    Deno.mkdirSync(`${thief.dir}/keys`, { recursive: true });
    thief.file("keys/alice.pk8", key);
    await thief.play("stolen", "drop");
    await thief.ok("export");
    assert.match(await a.exits(1, "verify stolen"), /UNREGISTERED.*'alice'.*retired/);
  });

  for (const [kind, edits] of Object.entries({ sealed: SEALED_EDITS, legacy: LEGACY_EDITS })) {
    Deno.test(`${name}: verify finds each edit to a ${kind} run in the graph`, async () => {
      await using server = await start({ shapes: null });
      await using a = await host(server);
      await a.register("alice");
      using target = await a.target();
      const declaration = workflowNodes(NS, a.shuttle.log.versions.all("triage")[0]);
      if (kind === "legacy") delete declaration.get(`${NS}workflow:triage`).value;
      await write(target.graph, "2026-08", declaration);
      for (const [what, [edit, expected = /^$/]] of Object.entries(edits)) {
        const id = what.replaceAll(" ", "-");
        if (kind === "legacy") await a.playUpstream(id, LEGACY_MOVES);
        else await a.play(id, "claim note note finish", { data: { cents: 5 } });
        const facts = await factsOf(a, id, { bare: kind === "legacy" });
        edit(facts);
        await write(target.graph, "2026-08", facts.nodes);
        assert.match(await findings(target.graph, id), expected, what);
      }
      if (kind === "legacy") assert.match(await a.ok("verify nothing"), /verify\n.*5 unsealed.*rules are unchecked/);
    });
  }

  Deno.test(`${name}: verify finds an edited definition, an illegal step, and an event in another window`, async () => {
    await using server = await start({ shapes: null });
    await using a = await host(server);
    await a.register("alice");
    await a.play("r1", "claim note note finish");
    await a.playUpstream("illegal", [["finish", "open", "done"]]);
    await a.playUpstream("unsigned", []);
    using target = await a.target();
    const { nodes, at, e } = await factsOf(a, "r1", {});
    const [workflow] = a.shuttle.log.versions.all("triage");
    const edited = workflowNodes(NS, { ...workflow, record: { ...workflow.record, terminal: ["claimed"] } });
    await write(target.graph, "2026-08", new Map([...nodes, ...edited]));
    assert.match(await findings(target.graph, "r1"), /definition of 'triage' that it follows is missing or edited/);
    await exportLog(a.shuttle, target);
    assert.equal(await findings(target.graph, "r1"), "");
    assert.match(await findings(target.graph, "illegal"), /step 'finish' is not legal from state 'open'/);
    assert.match(await a.exits(2, "verify unsigned"), /nothing to verify/);
    await write(target.graph, "2026-09", new Map([[`${at[3]}0`, e[3]]]));
    assert.match(await findings(target.graph, "r1"), /BROKEN HISTORY/);
  });
}
