// The library examples in docs/, and a project in which one can run as its reader would run it.
import assert from "node:assert/strict";
import { capture, namesIn } from "../../tools/project.ts";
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
    return {
      ...block,
      output,
      sdk: /from "?(agents|langgraph|pydantic_ai|@openai\/agents|ai)\b/.exec(block.code)?.[1],
    };
  })
);

const POLICY = blocksOf("libraries.md").find(({ language }) => language === "jsonc").code;

const SET_UP = blocksOf("libraries.md").find(({ code }) => code.includes("gate serve")).code;

/** Runs code after the page's set-up, with `argv` before its file, in a new project unless one is given. */
export async function runExample({ code, language, output }, argv, project) {
  await using box = sandbox();
  box.bin();
  box.file("policy.jsonc", POLICY);
  const cwd = project ?? await addLibraries(box);
  const env = { ...box.env, PATH: `${box.dir}/bin:${box.env.PATH}` };
  const file = `${cwd}/example.${language}`;
  Deno.writeTextFileSync(file, code);
  const asOperator = 'unset HEDDLE_ADMISSION_TOKEN; export HEDDLE_TOKEN="$(cat ~/.deadbolt/operator.token)"';
  const script = `set -e
    { ${SET_UP} } >&2
    trap "kill $!; wait" EXIT
    until [ -S ~/.deadbolt/deadbolt.sock ]; do kill -0 $!; sleep 0.02; done
    ${code.includes("client.ensure(") ? asOperator : ""}
    cd "$0"; "$@"`;
  const { stdout } = await capture(["sh", "-c", script, cwd, ...argv, file], { cwd: box.dir, clearEnv: true, env });
  assert.equal(stdout, output);
}

async function addLibraries(box) {
  box.file("package.json", { type: "module", dependencies: { heddle: "*" } });
  Deno.mkdirSync(`${box.dir}/node_modules/heddle/dist`, { recursive: true });
  for (const path of ["package.json", "dist/library"]) {
    await capture(["cp", "-R", `${ROOT}/${path}`, `${box.dir}/node_modules/heddle/${path}`]);
  }
  return box.dir;
}
