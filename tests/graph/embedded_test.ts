import assert from "node:assert/strict";
import { Store } from "oxigraph";
import { sha256Hex } from "../../seal/sha256.ts";
import { host, WINDOW } from "./world.ts";

Deno.test("a frozen window is a read-only N-Quads file that other tools read, and no change to it passes", async () => {
  await using a = await host();
  await a.register("alice");
  for (let run = 0; run < 30; run++) await a.play(`r${run}`, "claim note finish");
  await a.ok("export");
  const [count] = await a.rows("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }", "--identity-graph", "urn:none");
  const [, pack, hash] = /pack: (.*)\n {2}hash: sha256:(.*)/.exec(await a.ok("freeze-window 2026-08"));
  const bytes = Deno.readFileSync(pack);
  assert.deepEqual([sha256Hex(bytes), Deno.statSync(pack).mode & 0o777], [hash, 0o400]);
  const other = new Store();
  other.load((await new Deno.Command("gzip", { args: ["-dc", pack] }).output()).stdout, { format: "nq" });
  assert.equal(other.query(`SELECT * { GRAPH <${WINDOW}2026-08> { ?s ?p ?o } }`).length, Number(count));
  assert.match(await a.ok("verify --window 2026-08"), /^all 30 runs/);

  Deno.removeSync(pack);
  assert.match(await a.exits(2, "verify r0"), /2026-08.nq.gz is missing/);
  Deno.writeFileSync(pack, bytes.with(100, bytes[100] ^ 1));
  for (const args of ["verify r0", "verify --window 2026-08", "thaw-window 2026-08", "query ASK{}"]) {
    assert.match(await a.exits(2, args), /does not match its hash/, args);
  }
  Deno.writeFileSync(pack, bytes);
  await a.ok("thaw-window 2026-08");
  assert.match(await a.ok("freeze-window 2026-08"), new RegExp(hash));
});

Deno.test("a query loads only the windows in scope, and is refused past the limit", async () => {
  await using a = await host();
  await a.play("big", `claim ${"note ".repeat(20)}`);
  await a.play("small", "", { at: "2026-09-01T00:00:00Z" });
  await a.ok("export");
  a.env.HEDDLE_QUERY_MAX_QUADS = "100";
  assert.match(await a.exits(2, "query ASK{}"), /more than 100 quads.*--window/);
  await a.ok("query ASK{} --window 2026-09");
  assert.deepEqual(await a.rows(`SELECT ?run FROM <${WINDOW}2026-09> { ?run aegis:runOf ?w }`), ["run:small"]);
});

Deno.test("exports at the same time take turns, and a deleted graph is filled again", async () => {
  await using a = await host();
  assert.match(await a.exits(2, "verify r1"), /no embedded graph .* yet: run export/);
  await a.play("r1", "claim finish");
  const outputs = await Promise.all([1, 2, 3].map(() => a.ok("export")));
  assert.deepEqual(outputs.map((output) => output.split(" ")[1]).sort(), ["0", "0", "4"]);
  await a.ok("freeze-window 2026-08");
  Deno.removeSync(`${a.stateDir}/graph`, { recursive: true });
  assert.match(await a.ok("export"), /^exported 4 of 4/);
  await a.play("r2");
});

Deno.test("keys register takes a file as people save it, and --revoke undoes it", async () => {
  await using a = await host();
  await a.play("r1", "drop");
  await a.ok("export");
  const file = a.file("keys.ttl", `\ufeff${(await a.ok("keys init alice")).replaceAll("\n", "\r\n")}`);
  assert.match(await a.ok(["keys", "register", file]), /^registered [0-9a-f]{64} for 'alice', attesting/);
  await a.ok("verify r1");
  await a.ok(["keys", "register", "--revoke", file]);
  await a.exits(1, "verify r1");
  assert.match(await a.exits(2, ["keys", "register", a.file("empty.ttl", "")]), /registers no key/);
});

Deno.test("an unsealed record whose key is lost is exported once that key is registered", async () => {
  await using a = await host();
  await a.playUpstream("old", [["drop", "open", "dropped"]]);
  const registration = await a.ok("keys init alice");
  Deno.removeSync(`${a.dir}/keys/alice.pk8`);
  assert.match(await a.exits(2, "export"), /'alice' has no key, in .* or registered/);
  await a.registerText(registration);
  await a.ok("export --retry");
  await a.ok("verify old");
});
