import assert from "node:assert/strict";
import { openFindings } from "../../app/audit/acknowledge.ts";
import { addAcknowledgements } from "../../app/audit/acknowledgements.ts";
import { openShuttle } from "../../app/open_shuttle.ts";
import { kill } from "../../gate/controls/stop.ts";
import { importSigningKey, privateKeyPem } from "../../seal/ed25519.ts";
import { auditBox, ON_SQLITE, REVIVE } from "./audit_box.ts";

async function revivedBox() {
  const box = auditBox();
  await box.add("a");
  await box.control(kill, "a");
  for (const statement of REVIVE) await box.sql(statement);
  box.file("keys.ttl", await box.ok("keys init heddle/operator"));
  return box;
}

Deno.test("an acknowledged finding stops no checkpoint, and every later audit shows it", async () => {
  await using box = await revivedBox();
  assert.match((await box.run("checkpoint")).stderr, /heddle acknowledge/);
  const [id] = (await box.ok("acknowledge")).split(" ");
  assert.match((await box.run(`acknowledge ${id}`)).stderr, /give --reason/);
  assert.match((await box.run("acknowledge 000000000000 --reason x")).stderr, /no open finding has the id/);
  await box.ok(["acknowledge", id, "--reason", "a \x1b[2J mistake"]);
  await box.control(kill, "a");
  await box.ok("checkpoint");
  await box.ok("bundle out");
  for (const target of ["", " out"]) {
    const printed = await box.ok(`audit${target} --keys keys.ttl`);
    assert.match(
      printed,
      /^ACKNOWLEDGED \(gate\): the stored lease 'a' was changed.* mistake\]\npartly verified: 1 finding acknowledged\n$/m,
    );
    assert.ok(!printed.includes("\x1b"));
  }
  assert.ok((await box.lines()).some((line) => JSON.parse(line).kind === "acknowledge"));
});

Deno.test("an acknowledgement covers no later repeat of its finding", async () => {
  await using box = await revivedBox();
  await box.ask("a");
  await box.ok("acknowledge --all --reason once");
  await box.assertSound();
  await box.ask("a");
  await box.control(kill, "a");
  for (const statement of REVIVE) await box.sql(statement);
  await box.assertFinds(/^2 calls were allowed.*\nthe stored lease 'a' was changed[^\n]*$/);
});

Deno.test("an acknowledgement by any key but the operator's excuses nothing", async () => {
  await using box = await revivedBox();
  const [{ id, part, problem }] = (await openFindings({ env: box.getEnv })).findings;
  const fields = { finding: id, part, problem, reason: "trust me", by: "user:x", at: "" };
  using shuttle = openShuttle({ env: box.getEnv });
  await addAcknowledgements(shuttle.log, [fields], await importSigningKey(privateKeyPem(), ""));
  for (const line of ["audit", "audit --keys keys.ttl"]) {
    assert.match((await box.run(line)).stdout, /not signed by the operator[^]*lease 'a' was changed/);
  }
  assert.notEqual((await box.run("checkpoint")).code, 0);
});

Deno.test("a checkpoint that a restore has lost stays acknowledged as the history grows past it", async () => {
  await using box = auditBox(ON_SQLITE);
  await box.add("a");
  box.backup("copy.db");
  for (let call = 0; call < 4; call++) await box.ask("a");
  box.file("old.json", await box.ok("checkpoint"));
  Deno.removeSync(box.settings().eventsPath);
  await box.restore("copy.db");
  assert.match((await box.run("audit --against old.json")).stdout, /cut off/);
  await box.ok("acknowledge --all --against old.json --reason restored");
  for (let call = 0; call < 4; call++) await box.ask("a");
  assert.match(await box.ok("audit --against old.json"), /not anchored[^]*ACKNOWLEDGED/);
  await box.ok("checkpoint");
});

Deno.test("audit goes on past an acknowledged break in the chain, and archive keeps the damage", async () => {
  await using box = auditBox();
  await box.add("a");
  for (const tool of ["first", "second"]) await box.ask("a", tool);
  const damage = (tool) => box.sql(`UPDATE evidence SET lines = replace(lines, '${tool}', 'other')`);
  await damage("first");
  if (!box.env.HEDDLE_STORE) Deno.removeSync(box.settings().eventsPath);
  await box.ok("acknowledge --all --reason disk");
  await box.assertSound();
  await damage("second");
  await box.assertFinds(/^record 5 does not match its hash/);
  await box.ok("acknowledge --all --reason disk");
  const lines = await box.lines();
  await box.ok("gate archive --before 1d");
  assert.deepEqual((await box.lines()).slice(0, lines.length), lines);
  await box.assertSound();
});
