// Checks the shipped types, and runs the SDK examples in docs/, in SDK_PROJECT: a project with the tarball and the SDKs.
import assert from "node:assert/strict";
import { capture } from "../../tools/project.ts";
import { EXAMPLES, runExample } from "../clients/doc_examples.ts";
import { ROOT, sandbox } from "../sandbox.ts";

const PROJECT = Deno.env.get("SDK_PROJECT");
const ENDINGS = {
  "@openai/agents": `
    import * as sdk from "@openai/agents";
    import { openAiModel } from "./runners.mjs";
    const scripted = agent.clone({ model: openAiModel("refund", { cents: 900 }) });
    console.log((await sdk.run(scripted, "go")).newItems[1].output);`,
  ai: `
    import { aiModel } from "./runners.mjs";
    console.log((await answer(aiModel("refund", { cents: 900 }), "go")).steps[0].toolResults[0].output);`,
};

const typed = EXAMPLES.filter(({ language }) => language === "ts");
assert.deepEqual(typed.flatMap(({ sdk }) => sdk ?? []), Object.keys(ENDINGS));

for (const example of typed.filter(({ sdk }) => sdk)) {
  const ended = { ...example, code: example.code + ENDINGS[example.sdk], output: "refunded 900\n" };
  Deno.test(`the example at ${example.where} runs`, () => runExample(ended, [Deno.execPath(), "run", "-A"], PROJECT));
}

/** Each marked line would be accepted if a type had decayed to `any`. */
const MISUSE = `
  const done = await gate.dispatch("a", "t", () => Promise.resolve(1));
  // @ts-expect-error
  done.result.toFixed();
  if (done.executed) done.result.toFixed();
  // @ts-expect-error
  await gate.policy("a", { tols: [] });
  // @ts-expect-error
  await gate.protect(({ n }: { n: number }) => n, { agentId: "a", tool: "t" })({ n: "1" });
  // @ts-expect-error
  (await client.status()).agents?.[0]?.nothing;
`;
const misuse = (embedded, client) =>
  `import { openGate } from "${embedded}"; import * as client from "${client}"; const gate = await openGate();${MISUSE}`;

Deno.test("tsc takes the examples and refuses misuse, by the tarball's types", async () => {
  const files = [...typed.map(({ code }) => code), misuse("heddle", "heddle/client")].map((code, at) => {
    Deno.writeTextFileSync(`${PROJECT}/typed_${at}.ts`, code);
    return `typed_${at}.ts`;
  });
  const tsc = [
    `${PROJECT}/node_modules/.bin/tsc`,
    "--noEmit",
    "--strict",
    "--module",
    "nodenext",
    "--target",
    "esnext",
  ];
  await capture([...tsc, "--skipLibCheck", ...files], { cwd: PROJECT });
  await capture([...tsc, files.at(-1)], { cwd: PROJECT });
});

Deno.test("Deno finds the types of the library in a clone", async () => {
  await using box = sandbox();
  const library = `${ROOT}/dist/library`;
  const file = box.file("main.ts", misuse(`${library}/mod.js`, `${library}/clients/typescript/mod.js`));
  await capture([Deno.execPath(), "check", file], { cwd: box.dir });
});
