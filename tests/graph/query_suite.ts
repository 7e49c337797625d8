import assert from "node:assert/strict";
import { ROOT } from "../sandbox.ts";
import { host } from "./world.ts";

const QUERIES = `${ROOT}/examples/queries`;
const at = (time) => ({ at: `2026-08-03T${time}:00Z` });

// The run bug-1 goes back to a state that it has been in, and its events have seqs on both sides of 10.
async function scene(server) {
  const a = await host(server);
  await a.register("alice");
  await a.play("bug-2", "claim:bob note:bob finish:bob", at("09:00"));
  await a.play("bug-3", "cancel", at("09:30"));
  await a.play("bug-1", "", at("10:00"));
  await a.advance("bug-1", "claim note", at("10:10"));
  await a.advance("bug-1", "release", at("11:00"));
  await a.play("bug-4", "", { agent: "bob", ...at("12:00") });
  await a.play("bug-5", "drop", { agent: "bob", at: "2026-09-01T00:00:00Z" });
  await a.ok("export");
  await a.freeze("2026-09");
  return a;
}

const ANSWERS = {
  // No step of this scene has a field.
  run_fields: [],
  runs_in_window: ["run:bug-1 open", "run:bug-2 done", "run:bug-3 cancelled", "run:bug-4 open", "run:bug-5 dropped"],
  run_state_as_of: ["claimed"],
  transition_history: [
    "claim open claimed 2026-08-03T10:10:00Z",
    "note claimed claimed 2026-08-03T10:10:00Z",
    "release claimed open 2026-08-03T11:00:00Z",
  ],
  window_closeout: ["run:bug-1", "run:bug-2 done", "run:bug-3 cancelled", "run:bug-4", "run:bug-5 dropped"],
  declared_vs_traversed: ["claim 1", "drop 0", "finish 0", "note 1", "release 1"],
  who_performed: [8, 9, 10].map((seq) => `event:bug-1:${seq} alice HEX HEX`),
  unverifiable_transitions: [2, 3, 4].map((seq) => `event:bug-2:${seq} bob unregistered`),
  agent_activity_across_windows: [
    "2026-08-03T09:00:00Z run:bug-2 (start)",
    "2026-08-03T09:30:00Z run:bug-3 (cancel)",
    "2026-08-03T09:30:00Z run:bug-3 (start)",
    "2026-08-03T10:00:00Z run:bug-1 (start)",
    "2026-08-03T10:10:00Z run:bug-1 claim",
    "2026-08-03T10:10:00Z run:bug-1 note",
    "2026-08-03T11:00:00Z run:bug-1 release",
    "2026-09-01T00:00:00Z run:bug-5 drop",
  ],
};

/** What `query` does on every back end. */
export function querySuite(name, start) {
  Deno.test(`${name}: query`, async (t) => {
    await using server = await start();
    await using a = await scene(server);
    for (const { name: file } of Deno.readDirSync(QUERIES)) {
      await t.step(`${file} answers its question`, async () => {
        const rows = await a.rows("--file", `${QUERIES}/${file}`);
        assert.deepEqual(rows.map((row) => row.replace(/[0-9a-f]{64,}/g, "HEX")), ANSWERS[file.replace(".rq", "")]);
      });
    }

    await t.step("a run's state is known at every instant", async () => {
      const asOf = (run, time) =>
        a.rows(Deno.readTextFileSync(`${QUERIES}/run_state_as_of.rq`).replace("bug-1", run).replace("10:30", time));
      const cases = [["bug-1", "09:59"], ["bug-1", "10:05"], ["bug-3", "09:30"], ["bug-4", "12:00"]];
      assert.deepEqual(await Promise.all(cases.map((c) => asOf(...c))), [[], ["open"], ["cancelled"], ["open"]]);
    });

    await t.step("the scope is every window, or those named, or those open", async () => {
      const count = "SELECT (COUNT(*) AS ?n) { ?run a aegis:WorkflowRun }";
      assert.deepEqual(await a.rows(count, "--window", "2026-09"), ["1"]);
      assert.deepEqual(await a.rows(count, "--open"), ["4"]);
      assert.match(await a.exits(2, ["query", count, "--window", "2026-07"]), /no window 2026-07.*2026-08, 2026-09/);
    });

    await t.step("it prints a table, CSV or JSON, in which text stays text", async () => {
      const query = 'SELECT ?a ?n ?none { VALUES (?a ?n) { ("=1+1, \\"x\\"" -5) ("\\u001b[2J" 7) } } ORDER BY ?n';
      assert.equal(await a.ok(["query", query]), 'a          n   none\n=1+1, "x"  -5\n\\u001b[2J  7\n');
      assert.equal(await a.ok(["query", query, "--csv"]), `a,n,none\n"'=1+1, ""x""",-5,\n\\u001b[2J,7,\n`);
      assert.deepEqual(JSON.parse(await a.ok(["query", query, "--json"])).rows[0], { a: '=1+1, "x"', n: -5 });
      assert.equal(await a.ok(["query", "ASK { ?run aegis:currentState 'done' }"]), "true\n");
      const construct = "CONSTRUCT { ?run <urn:is> 'over' } WHERE { ?run aegis:currentState 'done' }";
      assert.deepEqual(await a.rows(construct), ["run:bug-2 urn:is over"]);
    });

    await t.step("bad syntax and updates are refused", async () => {
      assert.match(await a.exits(2, ["query", "SELECT ?x {"]), /not valid SPARQL.*line 1/);
      assert.match(await a.exits(2, ["query", "DELETE WHERE { ?s ?p ?o }"]), /cannot change the graph/);
    });
  });
}
