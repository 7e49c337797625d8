import assert from "node:assert/strict";
import { capture } from "../../tools/project.ts";
import { HEDDLE_BIN, ROOT } from "../sandbox.ts";

const CASES = `${import.meta.dirname}/client_cases.mjs`;

const RUNNERS = {
  Node: [["node", "--test", "--test-reporter", "tap", CASES], /^# pass (\d+)$/m],
  Deno: [[Deno.execPath(), "test", "-A", "--no-check", CASES], /^ok \| (\d+) passed/m],
};

for (const [name, [argv, passed]] of Object.entries(RUNNERS)) {
  Deno.test(`the sidecar client passes its cases under ${name}`, async () => {
    const { stdout } = await capture(argv, { env: { HEDDLE_BIN, NO_COLOR: "1" } });
    assert.equal(Number(passed.exec(stdout)?.[1]), Deno.readTextFileSync(CASES).match(/^test\(/gm).length);
  });
}

Deno.test("under Node, the embedded library says what to use in its place", async () => {
  const code = `import("${ROOT}/dist/library/mod.js").then((m) => m.openGate()).catch((e) => console.log(e.message))`;
  assert.match((await capture(["node", "-e", code])).stdout, /needs Deno; from Node, import "heddle\/client"/);
});

Deno.test("CommonJS code can require the client", async () => {
  // Node before 22.12 needs the flag to require an ES module.
  const argv = ["node", "--experimental-require-module", "-p", `typeof require("heddle/client").dispatch`];
  assert.equal((await capture(argv, { cwd: ROOT })).stdout.trim(), "function");
});
