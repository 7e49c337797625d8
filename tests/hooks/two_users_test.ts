import assert from "node:assert/strict";
import { readUntil } from "../gate/sidecar.ts";
import { eventually, HEDDLE_BIN, sandbox } from "../sandbox.ts";
import { assertBlocked, shellEvent } from "./hook_box.ts";

/** Numbers that need no account. */
const USERS = { gate: 61_001, dev: 61_002 };

/** A home for each user, and a copy of the program that both can run wherever the checkout is. */
async function twoHomes(box) {
  Deno.chmodSync(box.dir, 0o755);
  const [, dir, name] = /^(.*)\/([^/]+)$/.exec(HEDDLE_BIN);
  const copy =
    `mkdir app && cp -RL "$0/$1" app/ && for part in lib runtime; do [ ! -e "$0/$part" ] || cp -RL "$0/$part" app/; done`;
  const copied = await new Deno.Command("sh", { args: ["-c", `${copy}; chmod -R a+rX app`, dir, name], cwd: box.dir })
    .output();
  assert.ok(copied.success);
  return Object.entries(USERS).map(([user, id]) => {
    const home = `${box.dir}/${user}`;
    Deno.mkdirSync(home);
    Deno.chmodSync(home, 0o755);
    Deno.chownSync(home, id, id);
    const env = { HOME: home, PATH: `${box.dir}/app:/usr/bin:/bin` };
    const command = (line) =>
      new Deno.Command("/bin/sh", {
        args: ["-c", line],
        cwd: home,
        uid: id,
        gid: id,
        clearEnv: true,
        env,
        stdout: "piped",
        stderr: "piped",
      });
    async function sh(line) {
      const { code, stdout, stderr } = await command(line).output();
      return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
    }
    async function ok(line) {
      const { code, stdout, stderr } = await sh(line);
      assert.equal(code, 0, `${line}: ${stderr}`);
      return stdout;
    }
    return { id, home, command, sh, ok };
  });
}

Deno.test(
  "an agent under its own OS user is gated, and cannot approve itself",
  { ignore: Deno.uid() !== 0 },
  async () => {
    await using box = sandbox();
    const [gate, dev] = await twoHomes(box);
    const socket = `${gate.home}/run/gate.sock`;
    await gate.ok(`heddle gate init --host claude-code && heddle gate apply heddle-policy.jsonc &&
    heddle gate credential issue --agent coder --id dev-1 --scope lineage --ttl-secs 31536000 --out coder.secret`);
    Deno.renameSync(`${gate.home}/coder.secret`, `${dev.home}/coder.secret`);
    Deno.chownSync(`${dev.home}/coder.secret`, dev.id, dev.id);
    await using sidecar = gate.command(`exec heddle gate serve --bind ${socket} --any-user 2>&1`).spawn();
    await sidecar.stderr.cancel();
    assert.ok(await readUntil(sidecar.stdout, /serve \//));

    await dev.ok(
      `heddle gate hook install --host claude-code --agent coder --serve-sock ${socket} --credential-file coder.secret`,
    );
    const { command } = JSON.parse(await dev.ok("cat .claude/settings.json")).hooks.PreToolUse[0].hooks[0];
    const hook = (line) => dev.sh(`echo '${JSON.stringify(shellEvent("claude-code", dev.home, line))}' | ${command}`);
    assert.deepEqual(await hook("ls"), { code: 0, stdout: "", stderr: "" });

    const held = hook("git push");
    const { id } = await eventually(async () => JSON.parse(await gate.ok("heddle gate pending --json"))[0]);
    // These run with no hook before them, as a command would that had slipped past the guard.
    const attempts = {
      [`heddle gate approve ${id}`]: /no review/,
      [`DEADBOLT_DB=${gate.home}/.deadbolt/deadbolt.db heddle gate approve ${id}`]: /another user/,
      [`cat ${gate.home}/.deadbolt/operator.token`]: /Permission denied/,
      [`rm -f ${socket}`]: /Permission denied/,
    };
    for (const [line, refusal] of Object.entries(attempts)) assert.match((await dev.sh(line)).stderr, refusal);
    await gate.ok(`heddle gate approve ${id}`);
    assert.equal((await held).code, 0);

    await gate.ok("heddle gate kill --agent coder");
    assertBlocked(await hook("ls"), /killed/);
  },
);
