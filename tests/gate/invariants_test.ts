// What must hold across processes and crashes. The rest of the gate's promises are tested beside their code.
import assert from "node:assert/strict";
import { sandbox } from "../sandbox.ts";
import { evidenceText, placesHolding } from "../test_store.ts";
import { addAgent, load, startSidecar, TOKEN } from "./sidecar.ts";

const exported = async (box, agent) =>
  (await box.ok(`gate export --agent ${agent}`)).trim().split("\n").map((line) => JSON.parse(line));

Deno.test("a sidecar killed under load, over and over, loses no allow that it gave and leaves a chain that audits", async () => {
  await using box = sandbox();
  await addAgent(box, "a");
  const given = [];
  for (let round = 0; round < 8; round++) {
    const sidecar = await startSidecar(box);
    let killed;
    const until = (answers) => void (answers.length > 20 + round * 37 && (killed ??= sidecar.stop("SIGKILL")));
    given.push(...await load(sidecar, { callers: 16, body: { agent_id: "a", tool: "x" }, until }));
    await killed;
  }
  const allows = new Set(
    (await exported(box, "a")).filter(({ decision }) => decision === "allow").map(({ cid }) => cid),
  );
  assert.ok(given.length > 1000);
  assert.deepEqual(given.filter(({ evidence_id }) => !allows.has(evidence_id)), []);
  await box.ok("audit");
});

for (const control of ["kill --agent a", "halt", "pause --agent a", "clip x --agent a"]) {
  Deno.test(`once '${control}' has returned, no admission in another process misses it`, async () => {
    await using box = sandbox();
    await addAgent(box, "a");
    await box.ok("gate register-child --parent a --agent b");
    const sidecar = await startSidecar(box);
    let returnedMs = Infinity;
    let stopping;
    const until = (answers) => {
      if (answers.length > 20) stopping ??= box.ok(`gate ${control}`).then(() => returnedMs = performance.now());
      return answers.at(-50)?.askedMs > returnedMs;
    };
    const answers = await load(sidecar, { callers: 4, body: { agent_id: "b", tool: "x" }, until });
    await stopping;
    assert.equal(answers[0].decision, "allow");
    assert.deepEqual(
      new Set(answers.filter(({ askedMs }) => askedMs > returnedMs).map(({ decision }) => decision)),
      new Set(["deny"]),
    );
  });
}

Deno.test("one approval raced by 8 processes admits once, on a store that they also race to create", async () => {
  await using box = sandbox();
  const eight = (command) => Promise.all(Array.from({ length: 8 }, () => box.run(command)));
  assert.deepEqual((await eight("gate ensure --agent a --idle none")).map(({ stderr }) => stderr), Array(8).fill(""));
  await box.ok("gate policy --agent a --tools rm --irreversible rm");
  await box.ok("gate approve --agent a --tool rm");
  await eight(["gate", "exec", "--agent", "a", "--tool", "rm", "--", "sh", "-c", "echo ran >> effects"]);
  assert.equal(Deno.readTextFileSync(`${box.dir}/effects`), "ran\n");
  assert.equal((await exported(box, "a")).filter(({ code }) => code === "needs_human").length, 7);
});

Deno.test("evidence holds no secret and no raw argument", async () => {
  await using box = sandbox();
  await addAgent(box, "a", "--tools * --irreversible pay");
  await box.ok("gate credential issue --agent a --id k --out k");
  const secret = Deno.readTextFileSync(`${box.dir}/k`);
  const sidecar = await startSidecar(box);
  const headers = { "X-Deadbolt-Admission": secret };
  const call = { agent_id: "a", tool: "pay", dest: "https://bank.test/?key=hunter2", arguments: { card: "hunter2" } };
  await box.ok(`gate approve ${(await sidecar.post("/calls", call, headers)).body.review_id}`);
  assert.equal((await sidecar.post("/calls", call, headers)).body.decision, "allow");
  assert.match(evidenceText(box), /"actor":"credential:k"/);
  assert.doesNotMatch(evidenceText(box), RegExp(`hunter2|${secret}|${TOKEN}`));
  assert.deepEqual(placesHolding(box, secret), []);
});
