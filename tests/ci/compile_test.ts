// The base runtime is a download. With `deno` in its place the compiler still runs to its end, on a file that is no product.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { sha256Hex } from "../../seal/sha256.ts";
import { compile, embed } from "../../tools/compile.ts";
import { DIST, namesIn } from "../../tools/project.ts";
import { runIn, TARGET } from "../release/assets.ts";
import { sandbox } from "../sandbox.ts";

function withVariables(variables) {
  const before = Deno.env.toObject();
  for (const [name, value] of Object.entries(variables)) Deno.env.set(name, value);
  const restore = (name) => name in before ? Deno.env.set(name, before[name]) : Deno.env.delete(name);
  return { [Symbol.dispose]: () => Object.keys(variables).forEach(restore) };
}

Deno.test("the compiler embeds every file of the bundle, as the same bytes each time", async () => {
  await using box = sandbox();
  using _ = withVariables({ DENORT_BIN: Deno.execPath() });
  const listing = await embed(TARGET, `${box.dir}/first/heddle`);
  assert.deepEqual(listing.match(/(?<=── )\S+/g).sort(), namesIn(`${DIST}/lib`));
  await embed(TARGET, `${box.dir}/second/heddle`);
  const digestOf = (dir) => sha256Hex(Deno.readFileSync(`${box.dir}/${dir}/heddle`));
  assert.equal(digestOf("first"), digestOf("second"));
});

Deno.test("what is compiled on a wrong base runtime cannot ship", async () => {
  await using box = sandbox();
  using _ = withVariables({ DENORT_BIN: Deno.execPath() });
  await assert.rejects(compile(TARGET, box.dir), /did not answer `version`/);
  assert.ok(!existsSync(`${box.dir}/heddle`));
  await assert.rejects(compile("x86_64-pc-windows-msvc", box.dir), /DENORT_BIN names one runtime/);
});

Deno.test("without the base runtime, compile says so in one line and names the build", async () => {
  await using box = sandbox();
  await using proxy = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => new Response("", { status: 403 }),
  );
  const env = { HTTPS_PROXY: `http://127.0.0.1:${proxy.addr.port}`, DENO_DIR: `${box.dir}/cache` };
  const script = `${import.meta.dirname}/../../tools/compile.ts`;
  const flags = ["-A", "--no-config", "--no-npm", "--quiet"];
  const { code, stderr } = await runIn(box, [Deno.execPath(), "run", ...flags, script], { env });
  assert.equal(code, 1);
  assert.match(stderr, /^compile: cannot download Deno's base runtime .*`deno task build`[^\n]*\n$/);
});
