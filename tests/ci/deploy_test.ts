// Needs systemd-analyze. No service manager runs here, so each command of the examples is run by itself.
import assert from "node:assert/strict";
import { capture, namesIn } from "../../tools/project.ts";
import { addAgent, readUntil } from "../gate/sidecar.ts";
import { runIn } from "../release/assets.ts";
import { ROOT } from "../sandbox.ts";
import { TICKET, workflowBox } from "../shuttle/fixtures.ts";

const DEPLOY = `${ROOT}/examples/deploy`;
const UNITS = namesIn(`${DEPLOY}/systemd`).filter((name) => !name.endsWith(".d"));

/** A sandbox with some history, and an `ssh` that runs its command on this machine. */
async function deployedBox() {
  const box = await workflowBox(TICKET);
  await box.play("ticket", "r1", "claim");
  await addAgent(box, "worker");
  const heddle = box.bin();
  Deno.chmodSync(box.file("bin/ssh", '#!/bin/sh\n[ "$1" = vault ] && exec sh -c "$2"\n'), 0o755);
  Object.assign(box.env, { PATH: `${box.dir}/bin:/usr/bin:/bin`, CHECKPOINT_HOST: "vault" });
  const unit = (name) => Deno.readTextFileSync(`${DEPLOY}/systemd/${name}`).replaceAll("/usr/local/bin/heddle", heddle);
  const commands = (name) => unit(name).match(/(?<=^Exec\w+=).*/gm).map((line) => line.replaceAll("$$", () => "$"));
  return { ...box, unit, commands };
}

async function assertUpkeep(box, lines) {
  for (const line of lines) {
    const { code, stderr } = await runIn(box, ["sh", "-c", line]);
    assert.deepEqual({ code, stderr }, { code: 0, stderr: "" }, line);
  }
  assert.match(await box.ok("export"), /^exported 0 of 3 records/);
  assert.equal((await box.ok("audit --against checkpoints.jsonl")).match(/anchored to its end/g).length, 2);
}

Deno.test("systemd finds no fault in the units, and rates the sidecar as confined", async () => {
  await using box = await deployedBox();
  await capture(["cp", "-r", `${DEPLOY}/systemd`, box.dir]);
  const paths = UNITS.map((name) => box.file(`systemd/${name}`, box.unit(name)));
  assert.deepEqual(await capture(["systemd-analyze", "verify", ...paths]), { stdout: "", stderr: "" });
  // The scale runs to 100, and a unit with no hardening gets 96.
  await capture([
    "systemd-analyze",
    "security",
    "--offline=true",
    "--threshold=35",
    `${box.dir}/systemd/heddle-gate.service`,
  ]);
});

Deno.test("the units' commands serve, reconcile, export and ship a checkpoint", async () => {
  await using box = await deployedBox();
  const [, ...args] = box.commands("heddle-gate.service")[0].replace(":9782", ":0").split(" ");
  assert.ok(await readUntil(box.spawn(args).stdout, /serve 127\.0\.0\.1:\d+/));
  const [checkpoint] = box.commands("heddle-checkpoint.service");
  await assertUpkeep(box, [...box.commands("heddle-upkeep.service"), checkpoint]);
  box.rewrite((lines) => lines.map((line) => line.replace('"claim", "to"', '"note", "to"')));
  assert.notEqual((await runIn(box, ["sh", "-c", checkpoint])).code, 0);
});

Deno.test("the cron lines do the same", async () => {
  await using box = await deployedBox();
  await assertUpkeep(box, Deno.readTextFileSync(`${DEPLOY}/heddle.cron`).match(/(?<=^(?:[\d*/]+ ){5}heddle ).*/gm));
});

Deno.test("a cron line fails when reconcile or checkpoint does", async () => {
  await using box = await deployedBox();
  const lines = Deno.readTextFileSync(`${DEPLOY}/heddle.cron`).match(/(?<=^(?:[\d*/]+ ){5}heddle ).*/gm);
  await box.ok("gate ensure --agent reconciler");
  await box.ok("gate kill --agent reconciler");
  Deno.removeSync(`${box.keyDir}/heddle/operator.pk8`);
  for (const line of lines) assert.equal((await runIn(box, ["sh", "-c", line])).code, 2, line);
  assert.match(await box.ok("export"), /^exported 0 of 3 records/);
});
