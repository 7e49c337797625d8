import assert from "node:assert/strict";
import { settleReview } from "../../gate/controls/settle_review.ts";
import { pendingReviews } from "../../gate/reviews/pending_reviews.ts";
import { readUntil, startSidecar } from "../gate/sidecar.ts";
import { eventually, sandbox } from "../sandbox.ts";
import { twoHomes } from "../two_homes.ts";
import { joinBox, SHIP } from "./join_box.ts";

Deno.test("with a credential, advance and status go through the sidecar, which signs only as its agent", async () => {
  await using box = await joinBox();
  await box.ok("gate credential issue --agent coder --id c1 --ttl-secs 600 --out secret");
  const secret = Deno.readTextFileSync(`${box.dir}/secret`);
  const sidecar = await startSidecar(box);
  const env = { HOME: `${box.dir}/away`, DEADBOLT_ADMISSION_TOKEN: secret, DEADBOLT_SOCK: sidecar.address };
  const hold = `advance r1 --step hold --agent coder --once k --data {"n":1}`;
  for (const _try of [1, 2]) assert.equal(await box.ok(hold, { env }), "run 'r1': draft -[hold]-> held\n");
  assert.deepEqual(box.records().filter(({ step }) => step).map(({ data }) => data), [{ n: 1 }]);
  for (const line of ["status r1", "status r1 --json"]) assert.equal(await box.ok(line, { env }), await box.ok(line));
  await box.step("release");

  const refusals = {
    "advance r1 --step review --agent reviewer": /signs only as the agent of a credential, and this one is for 'coder'/,
    "advance r1 --step review --agent coder": /may be taken by reviewer, not by 'coder'/,
    "advance r1 --step hold --agent coder --at 2026-01-01T00:00:00Z": /its own time/,
    "start ship r2 --agent reviewer": /signs only as the agent of a credential/,
    "cancel r1 --agent coder --reason x": /a credential can only/,
    "status ü": /unknown run 'ü'/,
  };
  for (const [line, why] of Object.entries(refusals)) await box.refuses(line, why, { env });
  assert.equal((await sidecar.post("/runs/advance", { run: "r1", step: "review", agent_id: "reviewer" })).status, 403);
  assert.equal((await sidecar.post("/runs/status", { run: "r1" }, { "X-Deadbolt-Admission": "x" })).status, 401);

  await box.step("review", "reviewer");
  const held = box.run("advance r1 --step approve --agent coder --wait 1m", { env });
  const { id } = await eventually(async () => (await Array.fromAsync(pendingReviews(box.gate)))[0]);
  await box.control(settleReview, id, { approved: true });
  assert.equal((await held).code, 0);
  assert.equal(await sidecar.admit("coder", "deploy"), "allow");
  assert.equal((await box.evidence("move_admit"))[0].payload.actor, "credential:c1");

  await box.ok("gate credential revoke --id c1");
  await box.refuses("advance r1 --step finish --agent coder", /revoked/, { env });
  await sidecar.stop();
  await box.refuses("status r1", /no answer from the sidecar/, { env });
  assert.throws(() => Deno.statSync(`${env.HOME}/.local`), Deno.errors.NotFound);
});

Deno.test("an agent under its own OS user cannot sign as another", { ignore: Deno.uid() !== 0 }, async () => {
  await using box = sandbox();
  const [gate, dev] = await twoHomes(box);
  const socket = `${gate.home}/run/gate.sock`;
  await gate.ok(`echo '${JSON.stringify(SHIP)}' > ship.json && heddle define ship.json && heddle keys init reviewer &&
    heddle gate ensure --agent coder --idle none && heddle gate policy --agent coder --tools '*' &&
    heddle start ship r1 --agent coder && heddle gate bind --agent coder --run r1 &&
    heddle gate credential issue --agent coder --id c1 --ttl-secs 600 --out secret`);
  await using sidecar = gate.command(`exec heddle gate serve --bind ${socket} --any-user 2>&1`).spawn();
  await sidecar.stderr.cancel();
  assert.ok(await readUntil(sidecar.stdout, /serve \//));
  const secret = Deno.readTextFileSync(`${gate.home}/secret`).trim();
  const asCoder = `DEADBOLT_ADMISSION_TOKEN=${secret} DEADBOLT_SOCK=${socket} heddle`;
  const read = `${asCoder} gate exec --serve-sock ${socket} --agent coder --tool read -- true`;

  const review = "advance r1 --step review --agent reviewer";
  const attempts = {
    [`${asCoder} ${review}`]: /signs only as/,
    [`SHUTTLE_STATE_DIR=${gate.home}/.local/state/shuttle heddle ${review}`]: /Permission denied/,
    [`cat ${gate.home}/.config/shuttle/keys/reviewer.pk8`]: /Permission denied/,
  };
  for (const [line, refusal] of Object.entries(attempts)) assert.match((await dev.sh(line)).stderr, refusal);
  await dev.ok(`${read} && ${asCoder} advance r1 --step hold --agent coder`);
  assert.match((await dev.sh(read)).stderr, /it is in 'held'/);
  assert.equal(await gate.ok("heddle status r1"), "r1\tship\theld\topen\t1 events\n");
});
