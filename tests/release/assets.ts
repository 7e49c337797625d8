// A release's files, with the program under test standing in for each compiled executable.
import { packRelease } from "../../tools/package.ts";
import { HEDDLE_BIN } from "../sandbox.ts";

export const TARGET = Deno.build.target;

/** Packs this machine's archive into `outDir`, and gives that. */
export async function packAssets(outDir, executable = HEDDLE_BIN) {
  await packRelease(new Map([[TARGET, executable]]), { outDir, repository: "owner/name" });
  return outDir;
}

/** Runs any program to its end, in a sandbox's directory and environment. */
export async function runIn(box, [program, ...args], { input = "", env, ...options } = {}) {
  const child = new Deno.Command(program, {
    args,
    cwd: box.dir,
    clearEnv: true,
    env: { ...box.env, ...env },
    ...{ stdin: "piped", stdout: "piped", stderr: "piped" },
    ...options,
  }).spawn();
  await new Blob([input]).stream().pipeTo(child.stdin).catch(() => {});
  const { code, stdout, stderr } = await child.output();
  return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
}
