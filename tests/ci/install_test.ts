// Each way to install from source, tried from a fresh clone of the last commit and then without that clone.
import assert from "node:assert/strict";
import { capture, namesIn } from "../../tools/project.ts";
import { VERSION } from "../../version.ts";
import { runIn } from "../release/assets.ts";
import { ROOT, sandbox } from "../sandbox.ts";

async function clone(box) {
  await capture(["git", "clone", "--quiet", ROOT, `${box.dir}/clone`]);
  return `${box.dir}/clone`;
}

/** Runs each name and the drill, with no Deno or Node on PATH. */
async function assertWorks(box, bin) {
  const env = { PATH: "/usr/bin:/bin" };
  for (const name of ["heddle", "shuttle", "deadbolt"]) {
    const answer = await runIn(box, [Deno.realPathSync(`${bin}/${name}`), "version"], { env });
    assert.deepEqual(answer, { code: 0, stdout: `${name} ${VERSION}\n`, stderr: "" });
  }
  const { code, stdout, stderr } = await runIn(box, [`${bin}/heddle`, "drill"], { env });
  assert.equal(code, 0, stdout + stderr);
}

/** Installs into a new project, and loads each library that the package exports. */
async function addToProject(box, source) {
  const cwd = `${box.dir}/project`;
  Deno.mkdirSync(cwd);
  box.file("project/package.json", { name: "project", private: true });
  await capture(["npm", "install", "--no-audit", "--no-fund", source], { cwd });
  const { exports } = JSON.parse(Deno.readTextFileSync(`${cwd}/node_modules/heddle/package.json`));
  for (const key of Object.keys(exports).filter((key) => !key.endsWith(".json"))) {
    const code = `if (Object.keys(await import("heddle${key.slice(1)}")).length === 0) Deno.exit(1)`;
    await capture([Deno.execPath(), "eval", code], { cwd });
  }
  await capture(["node", "--input-type=module", "--eval", 'import "heddle/client"'], { cwd });
  return `${cwd}/node_modules/.bin`;
}

Deno.test("task install works from a clone, and keeps one older build", async () => {
  await using box = sandbox();
  const cwd = await clone(box);
  const prefix = `${box.dir}/it's a prefix`;
  for (const name of ["0.0.1-000000000001", "0.0.2-000000000002"]) {
    Deno.mkdirSync(`${prefix}/lib/heddle/${name}`, { recursive: true });
  }
  Deno.utimeSync(`${prefix}/lib/heddle/0.0.1-000000000001`, 0, 0);
  for (const _ of ["new", "again"]) await capture([Deno.execPath(), "task", "install", "--prefix", prefix], { cwd });
  Deno.removeSync(cwd, { recursive: true });
  assert.deepEqual(namesIn(`${prefix}/lib/heddle`).map((name) => name.split("-")[0]), ["0.0.2", VERSION]);
  await assertWorks(box, `${prefix}/bin`);
});

Deno.test("the npm tarball works in a project and globally, and holds no path of the machine that built it", async () => {
  await using box = sandbox();
  const cwd = await clone(box);
  await capture(["npm", "pack", "--pack-destination", box.dir], { cwd });
  Deno.removeSync(cwd, { recursive: true });
  const tarball = `${box.dir}/heddle-${VERSION}.tgz`;
  assert.ok(!(await capture(["tar", "-xzOf", tarball])).stdout.includes(box.dir));
  await assertWorks(box, await addToProject(box, tarball));
  await capture(["npm", "install", "--global", "--prefix", `${box.dir}/global`, tarball], { cwd: box.dir });
  await assertWorks(box, `${box.dir}/global/bin`);
});

Deno.test("npm installs from a git URL", async () => {
  await using box = sandbox();
  const origin = await clone(box);
  const bin = await addToProject(box, `git+file://${origin}`);
  Deno.removeSync(origin, { recursive: true });
  await assertWorks(box, bin);
});
