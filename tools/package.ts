// Compiles the chosen targets, and leaves in release/assets/ all that a release publishes.
import { parseArgs } from "node:util";
import { Failure, unlessMissing } from "../host/failure.ts";
import { print } from "../host/output.ts";
import { sha256Hex } from "../seal/sha256.ts";
import { VERSION } from "../version.ts";
import { archive } from "./archive.ts";
import { compile } from "./compile.ts";
import { NOTICES_FILE, thirdPartyNotices } from "./notices.ts";
import { namesIn, RELEASE, render, ROOT, runTool } from "./project.ts";
import { archiveName, chooseTargets, executableName, type Target, TARGETS } from "./targets.ts";

/**
 * Replaces `outDir` with an archive of each executable and `checksums.txt`. Given the `OWNER/NAME` of the repository
 * that will publish them, it adds the install script and caboodle's manifest, both pointing to that repository.
 */
export async function packRelease(
  executables: ReadonlyMap<Target, string>,
  { outDir, repository }: { outDir: string; repository?: string },
): Promise<void> {
  if (repository !== undefined && !/^[\w.-]+\/[\w.-]+$/.test(repository)) {
    throw new Failure("bad_request", `'${repository}' is not a repository; write it as OWNER/NAME`);
  }
  unlessMissing(() => Deno.removeSync(outDir, { recursive: true }));
  Deno.mkdirSync(outDir, { recursive: true });
  const texts = { LICENSE: source("LICENSE"), [NOTICES_FILE]: await thirdPartyNotices() };
  const values: Record<string, string> = { version: VERSION };
  for (const [target, path] of executables) {
    const bytes = await archive(target, { executable: Deno.readFileSync(path), texts });
    Deno.writeFileSync(`${outDir}/${archiveName(target)}`, bytes);
    values[`sha256 ${target}`] = sha256Hex(bytes);
  }
  const absent = TARGETS.filter((target) => !executables.has(target));
  const fill = (template: string): string =>
    render(template.split("\n").filter((line) => !absent.some((target) => line.includes(target))).join("\n"), values);
  Deno.writeTextFileSync(`${outDir}/checksums.txt`, fill(source("checksums.txt.tmpl")));
  if (repository === undefined) return;
  values.repository = repository;
  Deno.writeTextFileSync(`${outDir}/shuttle.toml`, fill(source("tools/caboodle_member.toml.tmpl")));
  const script = source("install.sh").replace(/^repository=$/m, `repository=${repository}`);
  Deno.writeTextFileSync(`${outDir}/install.sh`, script);
}

function source(path: string): string {
  return Deno.readTextFileSync(`${ROOT}/${path}`);
}

if (import.meta.main) {
  await runTool("package", async () => {
    const options = {
      target: { type: "string" },
      repository: { type: "string" },
      compiled: { type: "string" },
    } as const;
    const { target: word, repository, compiled } = parseArgs({ args: Deno.args, options }).values;
    const executables = new Map<Target, string>();
    for (const target of chooseTargets(word)) {
      const isGiven = compiled !== undefined && namesIn(compiled).includes(target);
      executables.set(target, isGiven ? `${compiled}/${target}/${executableName(target)}` : await compile(target));
    }
    const outDir = `${RELEASE}/assets`;
    await packRelease(executables, { outDir, repository });
    for (const name of namesIn(outDir)) print(`${outDir}/${name}`);
  });
}
