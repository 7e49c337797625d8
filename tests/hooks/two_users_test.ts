import assert from "node:assert/strict";
import { readUntil } from "../gate/sidecar.ts";
import { eventually, sandbox } from "../sandbox.ts";
import { twoHomes } from "../two_homes.ts";
import { assertBlocked, shellEvent } from "./hook_box.ts";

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
    const hook = (line, fields) =>
      dev.sh(`echo '${JSON.stringify(shellEvent("claude-code", dev.home, line, fields))}' | ${command}`);
    assert.deepEqual(await hook("ls"), { code: 0, stdout: "", stderr: "" });
    assert.equal((await hook("", { tool_name: "Write", tool_input: { file_path: "notes.txt" } })).code, 0);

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
