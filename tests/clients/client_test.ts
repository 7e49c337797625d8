import assert from "node:assert/strict";
import { capture } from "../../tools/project.ts";
import { HEDDLE_BIN, ROOT } from "../sandbox.ts";

const CASES = `${import.meta.dirname}/client_cases.mjs`;

Deno.test("the sidecar client passes its cases under Node and under Deno", async () => {
  const runs = [["node", "--test", CASES], [Deno.execPath(), "test", "-A", "--no-check", CASES]];
  await Promise.all(runs.map((argv) => capture(argv, { env: { HEDDLE_BIN } })));
});

Deno.test("under Node, the embedded library says what to use in its place", async () => {
  const code = `import("${ROOT}/dist/library/mod.js").then((m) => m.openGate()).catch((e) => console.log(e.message))`;
  assert.match((await capture(["node", "-e", code])).stdout, /needs Deno; from Node, import "heddle\/client"/);
});

Deno.test("CommonJS code can require the client", async () => {
  const code = `if (process.features.require_module) require("heddle/client").dispatch.call`;
  await capture(["node", "-e", code], { cwd: ROOT });
});
