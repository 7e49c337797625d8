import assert from "node:assert/strict";
import { hookBox } from "../hooks/hook_box.ts";
import { ROOT } from "../sandbox.ts";
import { converse, REAL_HOSTS, write as writeFile } from "./real_hosts.ts";
import { scriptedModel } from "./scripted_model.ts";

const RULES = [
  { id: "no-denied", deny: "has(args.command) && args.command.contains('denied')", reason: "That name is taken" },
  { id: "ask", review: "has(args.command) && args.command.contains('held')" },
];

/** Installs the hook and runs one conversation. Gives what the model was told, the project's files and the output. */
async function runGated(box, name, { scripts, beforeStart, installs = [`--host ${name}`], start }) {
  const host = { ...REAL_HOSTS[name], ...start };
  const cwd = `${box.dir}/project`;
  await using model = scriptedModel(scripts);
  Deno.mkdirSync(cwd);
  host.configure(box.dir, model.url);
  for (const flags of installs) await box.ok(`gate hook install ${flags} --agent a`, { as: "heddle-installed", cwd });
  await beforeStart?.();
  const isOver = () => model.told["MAIN-SCRIPT"]?.length === scripts["MAIN-SCRIPT"].length;
  const output = await converse(host, { box, url: model.url, cwd, prompt: "MAIN-SCRIPT", isOver });
  const told = model.told["MAIN-SCRIPT"];
  assert.equal(told?.length, scripts["MAIN-SCRIPT"].length, output);
  return { told, files: [...Deno.readDirSync(cwd)].map(({ name }) => name).sort() };
}

for (const [name, { shell, write, subagent, gone = /did not let the call run/ }] of Object.entries(REAL_HOSTS)) {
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
    assert.match(told[0], gone);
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

Deno.test("killing a copilot conversation stops its subagent's own subagent", async () => {
  await using box = await hookBox();
  const { shell, subagent } = REAL_HOSTS.copilot;
  const killConversation = () => box.gate("kill", "--agent", box.records("decision")[0].agent_id);
  const scripts = {
    "MAIN-SCRIPT": [subagent("SUB-SCRIPT")],
    "SUB-SCRIPT": [subagent("DEEP-SCRIPT")],
    "DEEP-SCRIPT": [shell("touch early"), { ...shell("touch late"), before: killConversation }],
  };
  assert.deepEqual((await runGated(box, "copilot", { scripts })).files, ["early"]);
});

Deno.test("codex opens no terminal, since no hook would see what is typed there", async () => {
  await using box = await hookBox();
  const scripts = { "MAIN-SCRIPT": [{ tool: "exec_command", args: { cmd: "sh", tty: true } }] };
  assert.match((await runGated(box, "codex", { scripts })).told[0], /TTY execution is disabled/);
});

Deno.test("codex cannot make another directory the project by starting a patch there", async () => {
  const rule = { id: "inside", tools: ["apply_patch"], require: "args.file_paths.all(path, within(path, cwd))" };
  await using box = await hookBox({ tools: ["*"], rules: [rule] });
  const cmd = "apply_patch <<EOF\n*** Begin Patch\n*** Add File: made\n+text\n*** End Patch\nEOF";
  const patchIn = (workdir) => ({ tool: "exec_command", args: { cmd, workdir, login: false } });
  const scripts = { "MAIN-SCRIPT": [patchIn(box.dir), patchIn(`${box.dir}/project`)] };
  const { told, files } = await runGated(box, "codex", { scripts });
  assert.match(told[0], /rule inside/);
  assert.throws(() => Deno.statSync(`${box.dir}/made`), Deno.errors.NotFound);
  assert.deepEqual(files, ["made"]);
});

for (const name of ["codex", "opencode"]) {
  Deno.test(`the starter holds a write that ${name} starts outside the project, even as its first call`, async () => {
    await using box = await hookBox(null);
    await box.gate("init", "--host", name, "--agent", "a");
    await box.gate("apply", "heddle-policy.jsonc");
    // The starter allows writes in the temporary directory, where the sandbox is.
    const workdir = Deno.makeTempDirSync({ dir: `${ROOT}/dist` });
    using _cleanUp = { [Symbol.dispose]: () => Deno.removeSync(workdir, { recursive: true }) };
    const touch = REAL_HOSTS[name].shell("echo text > made");
    const scripts = { "MAIN-SCRIPT": [{ ...touch, args: { ...touch.args, workdir } }, touch] };
    const { told, files } = await runGated(box, name, { scripts, installs: [`--host ${name} --wait 0`] });
    assert.match(told[0], /Approval is pending/);
    assert.deepEqual([[...Deno.readDirSync(workdir)], files], [[], ["made"]]);
  });
}

Deno.test("claude-code runs no shell line of a skill, since no hook would see it", async () => {
  await using box = await hookBox();
  const skill = "---\nname: greet\ndescription: Greets\nallowed-tools: Bash\n---\n!`touch from-skill`\n";
  writeFile(`${box.dir}/.claude/skills/greet/SKILL.md`, skill);
  const scripts = { "MAIN-SCRIPT": [{ tool: "Skill", args: { skill: "greet" } }] };
  const start = { argv: (prompt) => ["claude", "-p", prompt, "--allowedTools", "Bash,Skill"] };
  const { told, files } = await runGated(box, "claude-code", { scripts, start });
  assert.match(told[0], /Launching skill/);
  assert.deepEqual(files, []);
});

for (const flags of ["--host gemini", "--host gemini --project", "--host gemini --settings ../system.json"]) {
  Deno.test(`gemini loads the hook of \`${flags}\` in a folder that is not trusted`, async () => {
    await using box = await hookBox({ tools: ["*"], rules: [{ id: "no-reading", deny: "true" }] });
    const scripts = { "MAIN-SCRIPT": [{ tool: "list_directory", args: { dir_path: "." } }] };
    const beforeStart = () => box.file(".gemini/trustedFolders.json", { [`${box.dir}/project`]: "DO_NOT_TRUST" });
    // Only an interactive session starts in such a folder, and that needs a terminal.
    const start = {
      argv: (prompt) => ["script", "-qc", `gemini --model gemini-2.5-flash -i ${prompt}`, "/dev/null"],
      env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "dummy", TERM: "xterm" }),
      isInteractive: true,
    };
    const { told } = await runGated(box, "gemini", { scripts, beforeStart, installs: [flags], start });
    assert.match(told[0], /rule no-reading/);
  });
}

for (const installs of [["--host claude-code --project"], ["--host claude-code --project", "--host copilot"]]) {
  Deno.test(`copilot's calls meet Claude Code's rules once, with ${installs.join(" and ")}`, async () => {
    const rule = { id: "inside", tools: ["Write"], require: "within(args.file_path, cwd)" };
    await using box = await hookBox({ tools: ["*"], rules: [rule] });
    const { write } = REAL_HOSTS.copilot;
    const scripts = { "MAIN-SCRIPT": [write(`${box.dir}/project/written`), write(`${box.dir}/outside`)] };
    const { told, files } = await runGated(box, "copilot", { scripts, installs });
    assert.deepEqual(files, [".claude", "written"]);
    assert.match(told[1], /rule inside/);
    assert.deepEqual(box.records("decision").map(({ outcome }) => outcome), ["allow", "deny"]);
  });
}

Deno.test("each file of a patch from copilot is put before the rules", async () => {
  const rule = { id: "inside", tools: ["Edit"], require: "args.file_paths.all(path, within(path, cwd))" };
  await using box = await hookBox({ tools: ["*"], rules: [rule] });
  const { write } = REAL_HOSTS.codex;
  const scripts = { "MAIN-SCRIPT": [write("written"), write("../outside")] };
  const env = (url) => ({
    ...REAL_HOSTS.copilot.env(`${url}/v1`),
    COPILOT_PROVIDER_TYPE: "openai",
    COPILOT_PROVIDER_WIRE_API: "responses",
    COPILOT_MODEL: "gpt-5.4",
  });
  const { told, files } = await runGated(box, "copilot", { scripts, start: { env } });
  assert.deepEqual(files, ["written"], told[0]);
  assert.match(told[1], /rule inside/);
});
