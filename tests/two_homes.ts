// Two OS users, for tests that run as root.
import assert from "node:assert/strict";
import { unlessMissing } from "../host/failure.ts";
import { fixedLauncher } from "../tools/launcher.ts";
import { HEDDLE_BIN } from "./sandbox.ts";

/** Numbers that need no account. */
const USERS = { gate: 61_001, dev: 61_002 };

/** A home for each user, and a copy of the program that both can run wherever the checkout is. */
export async function twoHomes(box) {
  Deno.chmodSync(box.dir, 0o755);
  const [, dir, name] = /^(.*)\/([^/]+)$/.exec(HEDDLE_BIN);
  const copy =
    `mkdir app && cp -RL "$0/$1" app/ && for part in lib runtime; do [ ! -e "$0/$part" ] || cp -RL "$0/$part" app/; done`;
  const copied = await new Deno.Command("sh", { args: ["-c", `${copy}; chmod -R a+rX app`, dir, name], cwd: box.dir })
    .output();
  assert.ok(copied.success);
  // A launcher names the directory that it was built in, which other users may be unable to enter.
  if (unlessMissing(() => Deno.statSync(`${box.dir}/app/lib`))) {
    Deno.writeTextFileSync(`${box.dir}/app/${name}`, fixedLauncher(`${box.dir}/app`));
  }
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
