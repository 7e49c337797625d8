// Seed steps against seeds' own `sd`: cargo install seeds-ai --locked
import assert from "node:assert/strict";
import { CHECKED, workflowBox } from "../shuttle/fixtures.ts";

const PASS = "reconcile --agent cron";

function sdIn(box) {
  return (...args) => {
    const options = { args: [...args, "--json"], cwd: box.dir, clearEnv: true, env: box.env };
    const { code, stdout, stderr } = new Deno.Command("sd", options).outputSync();
    assert.equal(code, 0, new TextDecoder().decode(stderr));
    return JSON.parse(new TextDecoder().decode(stdout));
  };
}

const seedIds = (stdout) => stdout.match(/(?<=: seed )\S+/g);

Deno.test("runs follow their seeds in the real sd, with the index and without it", async () => {
  await using box = await workflowBox(CHECKED);
  const sd = sdIn(box);
  sd("init");
  for (const run of ["a", "b", "né"]) await box.play("checked", run);
  const first = await box.ok(PASS);
  const spy = box.file("spy", '#!/bin/sh\necho "$1" >> calls\nexec sd "$@"\n');
  Deno.chmodSync(spy, 0o755);
  assert.equal(await box.ok(PASS, { env: { SHUTTLE_SD: spy } }), first);
  assert.equal(Deno.readTextFileSync(`${box.dir}/calls`), "show\n");
  const [a, b, last] = seedIds(first);
  const [{ title, labels, workflow_run }] = sd("show", last);
  assert.deepEqual([title, labels, workflow_run], ["Check it", ["qa", "ü"], "urn:shuttle:run:né"]);

  sd("close", a, "--reason", "checked");
  assert.match(await box.ok(PASS), /run 'a': open -\[check\]-> passed/);
  sd("close", b, "--outcome", "abandoned", "--reason", "not needed");
  box.forgetIndex();
  assert.match(await box.ok(PASS), /run 'b': open -\[drop\]-> dropped/);
  assert.deepEqual(box.records().at(-1).evidence, {
    seed: b,
    outcome: "abandoned",
    closed_at: sd("show", b)[0].closed_at,
  });
  assert.equal(await box.ok("status --open"), "né\tchecked\topen\topen\n");
});

Deno.test("a title, step or label that starts with a dash stays one in the real sd", async () => {
  const transitions = [{ step: "-x", from: "open", to: "passed", seed: { title: "--help me", labels: ["-l"] } }];
  await using box = await workflowBox({ ...CHECKED, transitions });
  const sd = sdIn(box);
  sd("init");
  await box.play("checked", "a");
  const [{ title, labels }] = sd("show", ...seedIds(await box.ok(PASS)));
  assert.deepEqual([title, labels], ["--help me", ["-l"]]);
});

Deno.test("doctor tells when cron would make its seeds in another ledger than the project's", async () => {
  await using box = await workflowBox(CHECKED);
  const cwd = `${box.dir}/project`;
  Deno.mkdirSync(cwd);
  assert.match(await box.ok("doctor", { cwd }), /^WARN +sd .*project\/.seeds.*\n.*`cd \S+project &&`/m);
  const env = { SEEDS_QUIPU_STORE: `${box.dir}/one.db` };
  assert.match(await box.ok("doctor", { cwd, env }), /^ok +sd .*one\.db$/m);
});
