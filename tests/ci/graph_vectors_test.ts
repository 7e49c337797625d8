// Export and verify against recordings of two generations of shuttle, in the directory that GRAPH_VECTORS names.
import assert from "node:assert/strict";
import { namedNode } from "oxigraph";
import { parseNodes } from "../../quipu/rdf.ts";
import { statements } from "../../quipu/vocabulary.ts";
import { privateKeyPem } from "../../seal/ed25519.ts";
import { quipuStandIn } from "../graph/quipu_stand_in.ts";
import { host, post, WINDOW } from "../graph/world.ts";

const read = (path) => Deno.readTextFileSync(`${Deno.env.get("GRAPH_VECTORS")}/${path}`);
const MONTHS = ["2026-08", "2026-09"];

async function hostWithState(server, generation) {
  const a = await host(server, { bare: true });
  const seeds = JSON.parse(read("shuttle/test-agents.json"));
  Deno.mkdirSync(`${a.dir}/keys`);
  for (const [agent, seed] of Object.entries(seeds)) {
    a.file(`keys/${agent}.pk8`, privateKeyPem(Uint8Array.fromHex(seed)));
  }
  a.file("shuttle/runs.jsonl", read(`shuttle/${generation}/state/runs.jsonl`));
  await a.register(...Object.keys(seeds));
  return a;
}

/** Triples as lines, the same in both vocabularies. */
function triplesOf(turtle) {
  const lines = ([subject, facts]) => Array.from(statements(facts), (statement) => [subject, ...statement].join(" "));
  return new Set([...parseNodes(turtle, "Turtle")].flatMap(lines));
}

const windowOf = (server, month) =>
  triplesOf(server.store.dump({ format: "nt", from_graph_name: namedNode(WINDOW + month) }));

for (const generation of ["legacy", "w3id"]) {
  const transcript = read(`shuttle/${generation}/quipu-transcript.jsonl`).trim().split("\n").map(JSON.parse);
  const recorded = (month) => read(`shuttle/${generation}/export-${month}.ttl`);

  Deno.test(`the ${generation} transcript replays, and export writes every triple that shuttle does`, async () => {
    await using server = await quipuStandIn({ shapes: read("quipu/workflow.shapes.ttl") });
    await using a = await hostWithState(server, generation);
    for (const { argv, exit, stdout, file, content } of transcript) {
      if (file !== undefined) assert.equal(Deno.readTextFileSync(`${a.stateDir}/export-watermark.json`), content);
      else {
        const ours = await a.run(argv, { as: "shuttle" });
        const shown = ours.stdout.replace(/ {2}head: .*\n/, "").replace(
          /(?<=(pack|hash): ).*/g,
          (_, k) => k.toUpperCase(),
        );
        assert.deepEqual([ours.code, shown], [exit, stdout], `${argv}: ${ours.stderr}`);
      }
    }
    const added = generation === "legacy" ? /^\S+ (terminalState|value) / : /^\S+ terminalState /;
    for (const month of MONTHS) {
      const [ours, theirs] = [windowOf(server, month), triplesOf(recorded(month))];
      assert.deepEqual([...theirs.difference(ours)], []);
      assert.deepEqual([...ours.difference(theirs)].filter((line) => !added.test(line)), []);
    }
  });

  Deno.test(`what ${generation} shuttle exported verifies from the graph alone, and export goes on from it`, async () => {
    await using server = await quipuStandIn({ shapes: null });
    for (const month of MONTHS) {
      await post(server, "/graph/create", { graph: WINDOW + month });
      await post(server, "/knot", { graph: WINDOW + month, turtle: recorded(month) });
    }
    await using a = await hostWithState(server, generation);
    await using auditor = await host(server, { bare: true });
    for (const { argv, exit, stdout } of transcript.filter(({ argv }) => argv?.[0] === "verify")) {
      assert.ok((await auditor.exits(exit, argv)).startsWith(stdout), String(argv));
    }
    a.file("shuttle/export-watermark.json", '{"exported": 26}');
    await a.ok("advance run-10 --step claim --agent agent-a");
    assert.match(await a.ok("export"), /^exported 1 of 27/);
    assert.match(await auditor.ok("verify run-10"), /^all 1 exported/);
    await a.ok("export --all");
    for (const month of MONTHS) await auditor.ok(`verify --window ${month}`);
  });
}
