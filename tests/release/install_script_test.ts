import assert from "node:assert/strict";
import { namesIn } from "../../tools/project.ts";
import { archiveName } from "../../tools/targets.ts";
import { VERSION } from "../../version.ts";
import { ROOT, sandbox } from "../sandbox.ts";
import { packAssets, runIn, TARGET } from "./assets.ts";

const OLD_HEDDLE = "#!/bin/sh\necho 'The `heddle` CLI, an older one'\n";
const STRANGER = "#!/bin/sh\necho 'something else'\n";

Deno.test("install.sh", async (t) => {
  await using box = sandbox();
  const assets = await packAssets(`${box.dir}/assets`);
  // The first part of a path says how the server treats the archive.
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
    const [, manner, name] = new URL(url).pathname.split("/");
    const bytes = Deno.readFileSync(`${assets}/${name}`);
    if (name === "checksums.txt" || manner === "good") return new Response(bytes);
    return manner === "changed" ? new Response(bytes.with(4, 1)) : new Response("", { status: 404 });
  });
  const from = (manner) => ["--from", `http://127.0.0.1:${server.addr.port}/${manner}`];

  function place(programs = {}) {
    const prefix = Deno.makeTempDirSync({ dir: box.dir, prefix: "a prefix " });
    const bin = `${prefix}/bin`;
    Deno.mkdirSync(bin);
    for (const [name, text] of Object.entries(programs)) {
      Deno.writeTextFileSync(`${bin}/${name}`, text, { mode: 0o755 });
    }
    const install = (...args) => runIn(box, ["sh", `${ROOT}/install.sh`, `--prefix=${prefix}`, ...args]);
    const says = async (name) => (await runIn(box, [`${bin}/${name}`, "version"])).stdout.trim();
    return { prefix, bin, install, says };
  }

  await t.step("downloads, verifies and replaces an older heddle under all three names", async () => {
    const { prefix, bin, install, says } = place({ heddle: OLD_HEDDLE });
    using running = Deno.openSync(`${bin}/heddle`);
    const { code, stdout, stderr } = await install(...from("good"), "--version", `v${VERSION}`);
    assert.equal(code, 0, stderr);
    const advice = `${bin} is not on your PATH yet; add it with: export PATH="${bin}:$PATH"`;
    assert.equal(stdout, `installed heddle ${VERSION} as ${bin}/heddle\n${advice}\n`);
    assert.deepEqual(namesIn(bin), ["deadbolt", "heddle", "shuttle"]);
    for (const name of namesIn(bin)) assert.equal(await says(name), `${name} ${VERSION}`);
    assert.equal(running.statSync().size, OLD_HEDDLE.length, "the old file was written over, not renamed away");
    assert.deepEqual(namesIn(`${prefix}/share/doc/heddle`), ["LICENSE", "THIRD-PARTY-NOTICES.txt"]);
    assert.equal((await install("--from", assets)).stdout, stdout);
  });

  await t.step("leaves each name itself once its path is resolved, also over an install with symlinks", async () => {
    const { bin, install } = place({ heddle: OLD_HEDDLE });
    for (const name of ["shuttle", "deadbolt"]) Deno.symlinkSync("heddle", `${bin}/${name}`);
    await install("--from", assets);
    for (const name of namesIn(bin)) {
      assert.equal((await runIn(box, [Deno.realPathSync(`${bin}/${name}`), "version"])).stdout, `${name} ${VERSION}\n`);
    }
  });

  await t.step("leaves what is installed when anything is wrong", async () => {
    const broken = await packAssets(`${box.dir}/broken`, box.file("no-start", "#!/bin/sh\nexit 1\n"));
    const { bin, install } = place({ heddle: OLD_HEDDLE });
    for (
      const [args, message] of [
        [from("changed"), `${archiveName(TARGET)} does not have the checksum`],
        [from("gone"), "cannot get"],
        [[...from("good"), "--version", "99.0.0"], "names no archive of 99.0.0"],
        [["--from", broken], "does not run on this machine"],
        [["--from", `ftp://127.0.0.1:${server.addr.port}`], "neither https nor on this machine"],
        [[], "say where the releases are"],
        [["--from"], "--from needs a value"],
        [["--force"], "unknown argument '--force'"],
      ]
    ) {
      const { code, stderr } = await install(...args);
      assert.equal(code, 1, stderr);
      assert.ok(stderr.includes(message), stderr);
      assert.deepEqual(namesIn(bin), ["heddle"]);
      assert.equal(Deno.readTextFileSync(`${bin}/heddle`), OLD_HEDDLE);
    }
  });

  await t.step("takes another program's name only when told to", async () => {
    assert.match((await place({ heddle: STRANGER }).install("--from", assets)).stderr, /heddle is another program/);
    const { install, says } = place({ shuttle: STRANGER });
    assert.match((await install("--from", assets)).stdout, /left .*shuttle, which is another program/);
    assert.deepEqual([await says("shuttle"), await says("deadbolt")], ["something else", `deadbolt ${VERSION}`]);
    await install("--from", assets, "--replace");
    assert.equal(await says("shuttle"), `shuttle ${VERSION}`);
  });

  await t.step("knows its repository once it is released", () => {
    assert.match(Deno.readTextFileSync(`${assets}/install.sh`), /^repository=owner\/name$/m);
  });
});
