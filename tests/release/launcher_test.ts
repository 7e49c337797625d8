import assert from "node:assert/strict";
import { VERSION } from "../../version.ts";
import { addAgent } from "../gate/sidecar.ts";
import { HEDDLE_BIN, sandbox } from "../sandbox.ts";

async function output(path, args, options) {
  const { stdout, stderr } = await new Deno.Command(path, { args, clearEnv: true, ...options }).output();
  return new TextDecoder().decode(stdout) + new TextDecoder().decode(stderr);
}

Deno.test("the program takes its name from a symlink, a hard link or a copy, with no PATH", async () => {
  await using box = sandbox();
  const dir = `${box.dir}/it's a dir`;
  Deno.mkdirSync(`${dir}/lib`, { recursive: true });
  Deno.writeTextFileSync(`${dir}/lib/main.js`, "console.log('a neighbour ran')");
  Deno.copyFileSync(HEDDLE_BIN, `${dir}/heddle`);
  Deno.linkSync(`${dir}/heddle`, `${dir}/shuttle`);
  Deno.symlinkSync("shuttle", `${dir}/deadbolt`);
  for (const name of ["heddle", "shuttle", "deadbolt"]) {
    const env = { ...box.env, PATH: "/nowhere" };
    assert.equal(await output(`${dir}/${name}`, ["version"], { cwd: dir, env }), `${name} ${VERSION}\n`);
  }
});

Deno.test("neither the environment nor the current directory loads code", async () => {
  await using box = sandbox();
  const hook = box.file("hook.cjs", "console.log('the hook ran')");
  box.file("deno.json", "{ broken");
  box.file("package.json", "{ broken");
  box.file(".env", "HEDDLE_DEFAULT_TOOLS=not a tool");
  const env = { NODE_OPTIONS: `--require ${hook} --import ${hook}` };
  assert.equal(await box.ok("version", { env }), `heddle ${VERSION}\n`);
  assert.match(await box.ok("gate ensure --agent a", { env }), /^heddle ensured a [^\n]*\n$/);
});

Deno.test("a gated program still gets NODE_OPTIONS", async () => {
  await using box = sandbox();
  await addAgent(box, "a");
  const env = { NODE_OPTIONS: "--max-old-space-size=99 --title='a b'" };
  const seen = await box.ok("gate exec --agent a --tool t -- env", { env });
  assert.deepEqual(seen.match(/^.*NODE_OPTIONS.*$/gm), [`NODE_OPTIONS=${env.NODE_OPTIONS}`]);
});
