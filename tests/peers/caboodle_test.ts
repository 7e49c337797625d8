// Against caboodle itself (`cargo install tambo`), on PATH. CABOODLE_WITH_HEDDLE names one built with our manifest.
// Its download is answered by a local stand-in for curl.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { sha256Hex } from "../../seal/sha256.ts";
import { archiveName } from "../../tools/targets.ts";
import { VERSION } from "../../version.ts";
import { packAssets, runIn, TARGET } from "../release/assets.ts";
import { HEDDLE_BIN, ROOT, sandbox } from "../sandbox.ts";

const WITH_HEDDLE = Deno.env.get("CABOODLE_WITH_HEDDLE");

const INTENT = `intended_use = "run workflows"
crew_members = []
[[anticipated_questions]]
question = "which runs are there?"
answer_shape = "a list of runs"
seed_intent = "one run"
sparql = "SELECT ?s WHERE { ?s ?p ?o }"
expected = "run"
`;

/** Installs the program, and gives the options that run another with its `shuttle` first on PATH. */
async function installed(box) {
  const { code, stderr } = await runIn(box, ["sh", `${ROOT}/install.sh`, "--program", HEDDLE_BIN, "--prefix", box.dir]);
  assert.equal(code, 0, stderr);
  // Other peers on PATH would be probed too.
  Deno.symlinkSync((await runIn(box, ["sh", "-c", "command -v caboodle"])).stdout.trim(), `${box.dir}/bin/caboodle`);
  return { env: { PATH: `${box.dir}/bin:/usr/bin:/bin` } };
}

Deno.test("caboodle leaves the installed shuttle alone, as newer than its own", async () => {
  await using box = sandbox();
  const options = await installed(box);
  box.file("caboodle-intent.toml", INTENT);
  await runIn(box, ["caboodle", "plan", "--profile", "everything"], options);
  assert.match((await runIn(box, ["caboodle", "check-updates"], options)).stdout, /^shuttle: ahead of reviewed pin/m);
});

Deno.test("caboodle prime includes the installed shuttle's summary", async () => {
  await using box = sandbox();
  const { stdout } = await runIn(box, ["caboodle", "prime"], await installed(box));
  assert.match(stdout, new RegExp(`shuttle ${VERSION}\\s+State: absent`));
});

/** Packs `executable` as a release, and has caboodle install and verify it. */
async function verifyRelease(box, executable) {
  const archive = `${await packAssets(`${box.dir}/assets`, executable)}/${archiveName(TARGET)}`;
  // The manifest was compiled in with zeros for each digest. Filling them in spares a build for each archive.
  const [zeros, digest] = ["0".repeat(64), sha256Hex(Deno.readFileSync(archive))];
  const program = Buffer.from(Deno.readFileSync(WITH_HEDDLE)).toString("latin1").replaceAll(
    `"${zeros}"`,
    `"${digest}"`,
  );
  box.file("caboodle", Buffer.from(program, "latin1"));
  box.file("curl", `#!/bin/sh\nwhile [ "$1" != --output ]; do shift; done\ncp "${archive}" "$2" && printf 200\n`);
  for (const name of ["caboodle", "curl"]) Deno.chmodSync(`${box.dir}/${name}`, 0o755);
  return await runIn(box, ["./caboodle", "verify-member", "shuttle"], { env: { PATH: `${box.dir}:/usr/bin:/bin` } });
}

Deno.test("caboodle installs a release's shuttle and verifies it", { ignore: !WITH_HEDDLE }, async () => {
  await using box = sandbox();
  const { code, stdout, stderr } = await verifyRelease(box, HEDDLE_BIN);
  assert.equal(code, 0, stdout + stderr);
});

Deno.test("caboodle refuses a shuttle that records no step", { ignore: !WITH_HEDDLE }, async () => {
  await using box = sandbox();
  const broken = box.file("broken", `#!/bin/sh\n[ "$1" = advance ] || exec "${HEDDLE_BIN}" --called-as=shuttle "$@"\n`);
  const { code, stderr } = await verifyRelease(box, broken);
  assert.notEqual(code, 0);
  assert.match(stderr, /claimed/);
});
