import assert from "node:assert/strict";
import { hookBox } from "../hooks/hook_box.ts";
import { converse, REAL_HOSTS } from "./real_hosts.ts";
import { scriptedModel } from "./scripted_model.ts";

const RULES = [
  { id: "no-denied", deny: "has(args.command) && args.command.contains('denied')", reason: "That name is taken" },
  { id: "ask", review: "has(args.command) && args.command.contains('held')" },
];

/** Installs the hook and runs one conversation. Gives what the model was told, the project's files and the output. */
async function runGated(box, name, { scripts, beforeStart }) {
  const host = REAL_HOSTS[name];
  const cwd = `${box.dir}/project`;
  await using model = scriptedModel(scripts);
  Deno.mkdirSync(cwd);
  host.configure(box.dir, model.url);
  await box.ok(`gate hook install --host ${name} --agent a`, { as: "heddle-installed" });
  beforeStart?.();
  const output = await converse(host, { box, url: model.url, cwd, prompt: "MAIN-SCRIPT" });
  const told = model.told["MAIN-SCRIPT"];
  assert.equal(told?.length, scripts["MAIN-SCRIPT"].length, output);
  return { told, files: [...Deno.readDirSync(cwd)].map(({ name }) => name).sort() };
}

for (const [name, { shell, write, subagent }] of Object.entries(REAL_HOSTS)) {
  Deno.test(`${name} runs an allowed call and an approved one, but no denied one and none after a kill`, async () => {
    await using box = await hookBox({ tools: ["*"], rules: RULES });
    let approved;
    const approveSoon = () => void (approved = box.pending(1).then(([{ id }]) => box.gate("approve", id)));
    const script = [
      shell("touch allowed"),
      shell("touch denied"),
      write(`${box.dir}/project/written`),
      write(`${box.dir}/project/.claude/settings.local.json`),
      { ...shell("touch held"), before: approveSoon },
      { ...shell("touch late"), before: () => box.gate("kill", "--agent", "a") },
    ];
    const { told, files } = await runGated(box, name, { scripts: { "MAIN-SCRIPT": script } });
    await approved;
    assert.deepEqual(files, ["allowed", "held", "written"]);
    assert.match(told[1], /That name is taken/);
    assert.match(told[3], /gate:guard:settings/);
    assert.match(told[5], /was killed/);
    assert.deepEqual(box.records("call_outcome").map(({ result }) => result), ["ok", "ok", "ok"]);
  });

  Deno.test(`${name} runs nothing when the hook's program is gone`, async () => {
    await using box = await hookBox();
    const beforeStart = () => Deno.removeSync(box.bin("heddle-installed"));
    const { told, files } = await runGated(box, name, { scripts: { "MAIN-SCRIPT": [shell("touch a")] }, beforeStart });
    assert.deepEqual(files, []);
    assert.match(told[0], /did not let the call run/);
  });

  if (subagent === undefined) continue;
  Deno.test(`a subagent of ${name} has a lease of its own, under its conversation's`, async () => {
    await using box = await hookBox();
    const killLast = () => box.gate("kill", "--agent", box.records("decision").at(-1).agent_id);
    const scripts = {
      "MAIN-SCRIPT": [subagent("SUB-SCRIPT"), shell("touch parent")],
      "SUB-SCRIPT": [shell("touch child"), { ...shell("touch late"), before: killLast }],
    };
    assert.deepEqual((await runGated(box, name, { scripts })).files, ["child", "parent"]);
    const leases = (await box.json("status")).agents.map(({ agent_id, state }) => [agent_id.split("/").length, state]);
    assert.deepEqual(leases, [[1, "active"], [2, "active"], [3, "killed"]]);
  });
}

Deno.test("codex opens no terminal, since no hook would see what is typed there", async () => {
  await using box = await hookBox();
  const scripts = { "MAIN-SCRIPT": [{ tool: "exec_command", args: { cmd: "sh", tty: true } }] };
  assert.match((await runGated(box, "codex", { scripts })).told[0], /TTY execution is disabled/);
});
