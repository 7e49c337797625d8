import assert from "node:assert/strict";
import { assertBlocked, hookBox, SHAPES, shellEvent } from "./hook_box.ts";

const install = (host, more = "") => `gate hook install --host ${host} --agent a ${more}`.trim();

/** Runs the hook that a settings file holds as a host would: in a shell, with none of the installer's variables. */
async function runInstalled(box, host, command, path = SHAPES[host].file) {
  const [{ hooks: [entry] }] = JSON.parse(Deno.readTextFileSync(`${box.dir}/${path}`)).hooks[SHAPES[host].before];
  box.file("event", shellEvent(host, box.dir, command));
  const args = ["-c", `exec < '${box.dir}/event'; ${entry.command}`];
  const { code, stdout, stderr } = await new Deno.Command("sh", { args, cwd: "/", clearEnv: true, env: box.env })
    .output();
  return { entry, code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
}

for (const [host, { file, noOpinion }] of Object.entries(SHAPES)) {
  Deno.test(`init, apply and install gate ${host}, which stays blocked when the program is gone`, async () => {
    await using box = await hookBox(null);
    const env = { HEDDLE_HOME: "it's state" };
    for (const args of [`gate init --host ${host} --agent a`, "gate apply heddle-policy.jsonc"]) {
      await box.ok(args, { env });
    }
    assert.match(await box.ok(install(host, "--wait 0"), { env, as: "heddle-2" }), /^installed in /m);
    assert.equal(Deno.statSync(`${box.dir}/${file}`).mode & 0o777, 0o600);

    const { entry, ...result } = await runInstalled(box, host, `X=1 npm test > "$TMPDIR/log" 2>&1`);
    assert.deepEqual(result, { code: 0, stdout: noOpinion, stderr: "" });
    assert.equal(entry.timeout, host === "gemini" ? 30_000 : 30);
    assert.equal(entry.onFailure, host === "claude-code" ? "block" : undefined);
    assertBlocked(await runInstalled(box, host, "git push"), /Approval is pending/);
    assertBlocked(await runInstalled(box, host, `ls "it's state/gate"`), /gate:guard:state/);
    Deno.removeSync(box.bin("heddle-2"));
    assertBlocked(await runInstalled(box, host, "ls"), /did not let the call run.\n.*heddle-2 is gone.* from \//);
  });
}

Deno.test("an agent may look at its host's settings, and signs only as itself", async () => {
  await using box = await hookBox();
  await box.allowed("ls .claude");
  await box.allowed("", { tool_name: "Read", tool_input: { file_path: ".claude/settings.json" } });
  await box.allowed("heddle advance r1 --step submit --agent a");
  assertBlocked(await box.hook("heddle advance r1 --step review --agent b"), /gate:guard:signer.*`--agent a`/);
});

Deno.test("install can be repeated and undone, and keeps a linked file's text and mode", async () => {
  await using box = await hookBox();
  const own = {
    model: "x",
    hooks: { PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command: "lint" }] }] },
  };
  const original = `${JSON.stringify(own, null, "\t")}\n`;
  const real = box.file("dotfile.json", original);
  Deno.chmodSync(real, 0o644);
  Deno.mkdirSync(`${box.dir}/.claude`);
  Deno.symlinkSync(real, `${box.dir}/.claude/settings.json`);
  await box.ok(install("claude-code", "--wait 5m"));
  await box.ok(install("claude-code"));
  assert.match(await box.ok(install("claude-code")), /^already installed/);
  const { PreToolUse, ...after } = JSON.parse(Deno.readTextFileSync(real)).hooks;
  assert.deepEqual(PreToolUse.map(({ hooks }) => hooks[0].timeout), [undefined, 75]);
  assert.deepEqual(Object.keys(after), ["PostToolUse", "PostToolUseFailure"]);
  assertBlocked(await box.hook("rm dotfile.json"), /gate:guard:settings/);

  assert.match(await box.ok("gate hook uninstall --host claude-code --agent b"), /^no such hook/);
  assert.match(await box.ok("gate hook uninstall --host claude-code"), /^uninstalled/);
  assert.equal(Deno.readTextFileSync(real), original);
  assert.equal(Deno.statSync(real).mode & 0o777, 0o644);
});

Deno.test("install takes a project's file, a moved one or a named one, under any of the program's names", async () => {
  await using box = await hookBox();
  assert.match(await box.ok(install("claude-code", "--project")), /\/\.claude\/settings\.local\.json\n/);
  assert.match(await box.ok(install("codex"), { env: { CODEX_HOME: "moved" } }), /\/moved\/hooks\.json\n/);
  await box.ok("hook install --host codex --agent a --settings own.json", { as: "deadbolt" });
  assert.equal((await runInstalled(box, "codex", "ls", "own.json")).code, 0);
  assertBlocked(await runInstalled(box, "codex", "rm own.json", "own.json"), /gate:guard:settings/);
});

Deno.test("install refuses an agent that is missing, killed or would lapse, and writes nothing", async () => {
  await using box = await hookBox(null);
  const brief = { idle: "30m", tools: ["*"] };
  await box.apply({ brief, child: { parent: "brief" }, dead: {}, day: { idle: "12h" } });
  await box.gate("kill", "--agent", "dead");
  const refusals = { nobody: /no agent/, dead: /killed/, brief: /1800 s.*"idle": "none"/, child: /1800 s/ };
  for (const [agent, reason] of Object.entries(refusals)) {
    const { code, stderr } = await box.run(`gate hook install --host codex --agent ${agent}`);
    assert.equal(code, 1);
    assert.match(stderr, reason);
  }
  assert.throws(() => Deno.statSync(`${box.dir}/.codex`), Deno.errors.NotFound);
  await box.ok("gate hook install --host codex --agent day");
});

Deno.test("new settings that are named can be read by every user, whose host would else run ungated", async () => {
  await using box = await hookBox();
  await box.ok(install("codex", "--settings managed/codex/hooks.json"));
  const modes = ["", "codex", "codex/hooks.json", "codex/config.toml"]
    .map((path) => Deno.statSync(`${box.dir}/managed/${path}`).mode & 0o777);
  assert.deepEqual(modes, [0o755, 0o755, 0o644, 0o644]);
});
