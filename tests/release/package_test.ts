import assert from "node:assert/strict";
import { unzipSync } from "fflate";
import { parse } from "smol-toml";
import { sha256Hex } from "../../seal/sha256.ts";
import { archive } from "../../tools/archive.ts";
import { packRelease } from "../../tools/package.ts";
import { capture, namesIn } from "../../tools/project.ts";
import { archiveName, archiveStem, TARGETS } from "../../tools/targets.ts";
import { unpackArchive } from "../../tools/try_archive.ts";
import { VERSION } from "../../version.ts";
import { sandbox } from "../sandbox.ts";
import { packAssets, runIn, TARGET } from "./assets.ts";

const SHA256SUM = Deno.build.os === "darwin" ? ["shasum", "-a", "256"] : ["sha256sum"];

Deno.test("a release has five archives that pass sha256sum -c, and the same bytes each time", async () => {
  await using box = sandbox();
  const executables = new Map(TARGETS.map((target) => [target, box.file(target, `built for ${target}`)]));
  await packRelease(executables, { outDir: `${box.dir}/first` });
  await new Promise((resolve) => setTimeout(resolve, 2100)); // A zip counts time in steps of two seconds.
  await packRelease(executables, { outDir: `${box.dir}/second` });
  assert.deepEqual(namesIn(`${box.dir}/first`), ["checksums.txt", ...TARGETS.map(archiveName)].sort());
  const { stdout } = await capture([...SHA256SUM, "-c", "../first/checksums.txt"], { cwd: `${box.dir}/second` });
  assert.equal(stdout, TARGETS.map((target) => `${archiveName(target)}: OK\n`).join(""));
});

Deno.test("an archive holds the executable once", async () => {
  const executable = crypto.getRandomValues(new Uint8Array(60_000));
  for (const target of TARGETS) {
    assert.ok((await archive(target, { executable, texts: {} })).length < executable.length * 1.1, target);
  }
  const windows = TARGETS.at(-1);
  const files = unzipSync(await archive(windows, { executable, texts: { LICENSE: "terms" } }));
  const named = (name) => files[`${archiveStem(windows)}/${name}`];
  assert.deepEqual(named("heddle.exe"), executable);
  assert.equal(new TextDecoder().decode(named("deadbolt.cmd")), '@"%~dp0heddle.exe" --called-as=deadbolt %*\r\n');
  assert.ok(named("shuttle.cmd") && named("LICENSE"));
});

Deno.test("an archive unpacks to three working names and the notices, unless it was changed", async () => {
  await using box = sandbox();
  const from = await packAssets(`${box.dir}/assets`);
  await unpackArchive(TARGET, { from, into: box.dir });
  const dir = `${box.dir}/${archiveStem(TARGET)}`;
  assert.deepEqual(namesIn(dir), ["LICENSE", "THIRD-PARTY-NOTICES.txt", "deadbolt", "heddle", "shuttle"]);
  const notices = Deno.readTextFileSync(`${dir}/THIRD-PARTY-NOTICES.txt`);
  for (const name of ["Deno", "valibot", "canonicalize"]) assert.match(notices, new RegExp(`^== ${name} `, "m"));
  assert.doesNotMatch(notices, /^== fast-check /m);

  Deno.writeTextFileSync(`${from}/${archiveName(TARGET)}`, "more", { append: true });
  await assert.rejects(unpackArchive(TARGET, { from, into: box.dir }), /does not have the checksum/);
});

Deno.test("caboodle's install and its five verify steps pass, as its manifest states them", async () => {
  await using box = sandbox();
  const assets = await packAssets(`${box.dir}/assets`);
  const member = parse(Deno.readTextFileSync(`${assets}/shuttle.toml`));
  assert.deepEqual([member.repo, member.version], ["owner/name", VERSION]);
  const asset = member.asset.replace("{tag}", member.tag).replace("{version}", VERSION).replace("{target}", TARGET);
  assert.equal(sha256Hex(Deno.readFileSync(`${assets}/${asset}`)), member.sha256[TARGET]);
  assert.equal(Deno.readTextFileSync(`${assets}/${member.sums_asset}`), `${member.sha256[TARGET]}  ${asset}\n`);

  // It copies the one file, and drops the rest.
  await capture(["tar", "-xzf", asset], { cwd: assets });
  const [found] = (await capture(["find", assets, "-type", "f", "-name", "shuttle"])).stdout.split("\n");
  const shuttle = `${box.dir}/shuttle`;
  Deno.copyFileSync(found, shuttle);
  Deno.chmodSync(shuttle, 0o755);
  Deno.removeSync(assets, { recursive: true });

  const env = { PATH: `${box.dir}:/usr/bin:/bin`, LANG: "C", LC_ALL: "C", TERM: "dumb", HOME: `${box.dir}/home` };
  for (const kind of ["CONFIG", "DATA", "STATE", "CACHE"]) env[`XDG_${kind}_HOME`] = `${box.dir}/${kind}`;
  const marker = `caboodle-shuttle-${Date.now()}000000`;
  const marked = (text) => text.replaceAll("{marker}", marker);
  async function succeed(argv, input) {
    const { code, stdout, stderr } = await runIn({ dir: box.dir, env }, argv.map(marked), { input });
    assert.equal(code, 0, `${argv}: ${stderr}`);
    return stdout;
  }
  const [{ identity_argv, identity_contains }] = member.programs;
  assert.ok((await succeed([shuttle, ...identity_argv])).includes(identity_contains));
  assert.ok((await succeed([shuttle, ...member.version_argv])).split(/\s/).includes(VERSION));
  assert.equal(member.verify.length, 5);
  for (const { argv, stdin, absent, present } of member.verify) {
    const stdout = await succeed(argv, stdin);
    if (absent) assert.ok(!stdout.includes(marked(absent)), stdout);
    if (present) assert.ok(stdout.includes(marked(present)), stdout);
  }
});
