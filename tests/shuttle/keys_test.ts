import assert from "node:assert/strict";
import { readKeyFile } from "../../seal/key_file.ts";
import { encodeLine } from "../../shuttle/model/encode_line.ts";
import { sealRecord, signUpstream } from "../../shuttle/model/seal_record.ts";
import { fileLogTest, TICKET, unsealed, workflowBox } from "./fixtures.ts";

/** The line of a start that is well sealed with this key, and claims a time long past. */
async function forgedStart(box, key) {
  const record = unsealed.start("forged", { agent: "alice", at: "2020-01-01T00:00:00Z" });
  await signUpstream(record, key, "urn:shuttle:");
  await sealRecord(record, key, { position: 0, previous: null, definition: box.records()[1].seal.definition }).signed;
  return encodeLine(record);
}

Deno.test("keys init makes a 119-byte PEM file once", async () => {
  await using box = await workflowBox();
  const printed = await box.ok("keys init alice --workflow ticket");
  assert.match(printed, /^agent: {6}alice\npublic key: ([0-9a-f]{64})\n[^]*workflow:ticket> ;\n.*"\1" \.\n\n$/);
  assert.equal(await box.ok("keys init alice --workflow ticket"), printed);
  assert.equal(Deno.statSync(`${box.keyDir}/alice.pk8`).size, 119);
});

Deno.test("keys list --key-of prints the active key alone, and never one that only the log names", async () => {
  await using box = await workflowBox(TICKET);
  await box.ok("keys init alice");
  await box.play("ticket", "r", "claim");
  const [, key] = /public key: (\w+)/.exec(await box.ok("keys rotate alice"));
  assert.equal(await box.ok("keys list --key-of alice"), `${key}\n`);
  await box.refuses("keys list --key-of alice --json", /either --key-of or --json/);
  await box.refuses("keys list --key-of alic", /'alic' has no active key/);
  Deno.removeSync(`${box.keyDir}/alice.pk8`);
  await box.refuses("keys list --key-of alice", /'alice' has no active key/);
});

Deno.test("--require-existing-keys makes no key, and takes only a private regular file", async () => {
  await using box = await workflowBox(TICKET);
  const start = "--require-existing-keys start ticket r --agent alice";
  await box.refuses(start, /cannot load the existing signing key/);
  await box.ok("keys init alice");
  Deno.chmodSync(`${box.keyDir}/alice.pk8`, 0o640);
  await box.refuses(start, /must have mode 0600/);
  Deno.chmodSync(`${box.keyDir}/alice.pk8`, 0o600);
  Deno.symlinkSync("alice.pk8", `${box.keyDir}/link.pk8`);
  await box.refuses(start.replace("alice", "link"), /is not a regular file/);
  await box.ok(start);
});

Deno.test("a lost key is not quietly replaced, and after a rotation old records still verify", async () => {
  await using box = await workflowBox(TICKET);
  const first = await box.ok("keys init heddle/operator") + await box.ok("keys init alice");
  await box.play("ticket", "r", "claim");
  Deno.removeSync(`${box.keyDir}/alice.pk8`);
  const finish = "advance r --step finish --agent alice";
  await box.refuses(finish, /has signed before.*keys rotate alice/);
  await box.ok("keys init mallory");
  Deno.renameSync(`${box.keyDir}/mallory.pk8`, `${box.keyDir}/alice.pk8`);
  await box.refuses(finish, /is not the key that 'alice' signs with/);
  Deno.removeSync(`${box.keyDir}/alice.pk8`);
  await box.refuses("keys rotate nobody", /has no key to rotate/);

  const second = await box.ok("keys rotate alice");
  await box.ok(finish);
  const subjects = (first + second).match(/<urn:shuttle:registration:.*?>/g);
  assert.equal(new Set(subjects).size, 3);
  assert.equal(await box.ok("keys init alice"), second);
  assert.match(
    await box.ok("keys list"),
    // A shared log has every host's public keys, lost ones too.
    box.env.HEDDLE_STORE
      ? /^alice\t\w{64}\tretired at record 3\nalice\t\w{64}\tactive\nheddle.*\nmallory.*\n$/
      : /^alice\t\w{64}\tretired at record 3, by the log alone\nalice\t\w{64}\tactive\nheddle\/operator\t.*\n$/,
  );
  assert.match(await box.ok(["audit", "--keys", box.file("keys.ttl", first + second)]), /\nverified\n$/);
  assert.match(
    (await box.run(["audit", "--keys", box.file("keys.ttl", first)])).stdout,
    /new key is not among the keys/,
  );
});

Deno.test("a retired key counts up to a position in the log, whatever time its records claim", async () => {
  await using box = await workflowBox(TICKET);
  const first = await box.ok("keys init alice");
  await box.play("ticket", "r");
  const forged = await forgedStart(box, await readKeyFile(`${box.keyDir}/alice.pk8`));
  box.file("keys.ttl", first + await box.ok("keys rotate alice"));
  const [define, start, rotation] = box.lines();
  const auditOf = async (...lines) => {
    box.rewrite(() => lines);
    box.forgetIndex();
    const { code, stdout } = await box.run("audit --keys keys.ttl");
    assert.equal(code, 1);
    return stdout;
  };
  const refused = /run 'forged' is damaged at record 3: it is not signed by a key that counts for 'alice'/;
  assert.match(await auditOf(define, start, rotation, forged), refused);
  assert.match((await box.run("status")).stderr, refused);
  assert.match(await auditOf(define, start, '{"type": "void"}', forged), refused);
  assert.match(await auditOf(define, forged, rotation), /the log before it is not the one that it sealed/);
});

Deno.test("a record sealed for an agent with someone else's key is a finding, with trusted keys or without", async () => {
  await using box = await workflowBox(TICKET);
  box.file("keys.ttl", await box.ok("keys init alice") + await box.ok("keys init mallory"));
  await box.play("ticket", "r");
  box.append(`${await forgedStart(box, await readKeyFile(`${box.keyDir}/mallory.pk8`))}\n`);
  assert.match((await box.run("audit --keys keys.ttl")).stdout, /run 'forged' .* not signed by a key that counts/);
  assert.match((await box.run("audit")).stdout, /record 2 is sealed for 'alice' with a second key/);
});

fileLogTest(
  "keys list tells a rotation that the key directory bears out from one that only the log claims",
  async () => {
    await using box = await workflowBox(TICKET);
    await box.play("ticket", "r");
    await box.ok("keys rotate alice");
    const listed = async () =>
      JSON.parse(await box.ok("keys list --json")).keys.filter(({ agent }) => agent === "alice").map((
        key,
      ) => [key.retired_at_seq, key.held, key.confirmed]);
    assert.deepEqual(await listed(), [[2, false, true], [null, true, true]]);

    // The operator can do this from another key directory, with no key of alice's.
    Deno.mkdirSync(`${box.dir}/mallory`);
    Deno.symlinkSync(`${box.keyDir}/heddle`, `${box.dir}/mallory/heddle`);
    await box.ok("keys rotate alice", { env: { SHUTTLE_KEY_DIR: `${box.dir}/mallory` } });
    assert.deepEqual(await listed(), [[2, false, true], [3, true, false], [null, false, false]]);
    await box.ok("keys rotate alice");
    assert.deepEqual(await listed(), [[2, false, false], [3, false, false], [4, false, false], [null, true, true]]);
    assert.match(await box.ok("keys list"), /\tretired at record 4, by the log alone\n.*\tactive\n/);
  },
);

Deno.test("an agent neither signs with nor rotates the key of one whose name differs only in case", async () => {
  await using box = await workflowBox(TICKET);
  await box.ok("keys init alice");
  // On Linux, a link does what the file systems of macOS and Windows do by themselves.
  if (Deno.build.os === "linux") Deno.symlinkSync("alice.pk8", `${box.keyDir}/Alice.pk8`);
  await box.refuses("start ticket r --agent Alice", /another agent's key, alice\.pk8/);
  await box.refuses("keys rotate Alice", /another agent's key, alice\.pk8/);
});
