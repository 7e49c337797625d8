// The library examples in docs/, and a project in which one can run as its reader would run it.
import assert from "node:assert/strict";
import { capture, namesIn } from "../../tools/project.ts";
import { startSidecar, TOKEN } from "../gate/sidecar.ts";
import { ROOT, sandbox } from "../sandbox.ts";

function blocksOf(page) {
  const text = Deno.readTextFileSync(`${ROOT}/docs/${page}`);
  return [...text.matchAll(/^```(\w+)\n(.*?)^```$/gms)].map(({ 1: language, 2: code, index }) => {
    return { where: `docs/${page}:${text.slice(0, index).split("\n").length}`, language, code };
  });
}

/** Each block that imports a library, with the `text` block that follows it as its output, and any SDK that it uses. */
export const EXAMPLES = namesIn(`${ROOT}/docs`).filter((name) => name.endsWith(".md")).flatMap((page) =>
  blocksOf(page).flatMap((block, at, blocks) => {
    if (!/^(from|import) heddle_client|from "heddle[/"]/m.test(block.code)) return [];
    const output = blocks[at + 1]?.language === "text" ? blocks[at + 1].code : undefined;
    return { ...block, output, sdk: /from "?(agents|@openai\/agents|ai)\b/.exec(block.code)?.[1] };
  })
);

const POLICY = blocksOf("libraries.md").find(({ language }) => language === "jsonc").code;

/** Runs code under the page's policy, with `argv` before its file, in a new project unless one is given. */
export async function runExample({ code, language, output }, argv, project) {
  await using box = sandbox();
  await box.ok(["gate", "apply", box.file("policy.jsonc", POLICY)]);
  await startSidecar(box, { bind: `${box.dir}/.deadbolt/deadbolt.sock` });
  const cwd = project ?? await addLibraries(box);
  const env = { ...box.env, PATH: `${box.dir}/bin:${box.env.PATH}`, DEADBOLT_TOKEN: TOKEN };
  const file = `${cwd}/example.${language}`;
  Deno.writeTextFileSync(file, code);
  assert.equal((await capture([...argv, file], { cwd, clearEnv: true, env })).stdout, output);
}

async function addLibraries(box) {
  box.file("package.json", { type: "module", dependencies: { heddle: "*" } });
  Deno.mkdirSync(`${box.dir}/node_modules/heddle/dist`, { recursive: true });
  for (const path of ["package.json", "dist/library"]) {
    await capture(["cp", "-R", `${ROOT}/${path}`, `${box.dir}/node_modules/heddle/${path}`]);
  }
  return box.dir;
}
