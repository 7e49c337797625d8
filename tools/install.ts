// Installs the program in dist/ under a prefix, from where it runs without the checkout and without Deno.
import { parseArgs } from "node:util";
import { ASSET_FILES } from "../app/console/assets.ts";
import { Failure, unlessMissing } from "../host/failure.ts";
import { write } from "../host/output.ts";
import { absolute, expandHome, IS_WINDOWS } from "../host/paths.ts";
import { sha256Hex } from "../seal/sha256.ts";
import { VERSION } from "../version.ts";
import { fixedLauncher } from "./launcher.ts";
import { capture, DIST, namesIn, ROOT, runTool, temporaryDir } from "./project.ts";

/** The previous build is kept through one upgrade, because a running sidecar still loads code from it on demand. */
const BUILDS_KEPT = 2;
const BUILD_NAME = /^\d+\.\d+\.\d+-[0-9a-f]{12}$/;

/** Copies the build, atomically, into a directory named for its content. Returns that directory. */
function placeBuild(home: string): string {
  // Each chunk is named for its content, and main.js leads to them all. The console's files have fixed names.
  const texts = ["main.js", ...Object.values(ASSET_FILES)].map((name) => Deno.readTextFileSync(`${DIST}/lib/${name}`));
  const digest = sha256Hex(Deno.version.deno + texts.join("\0"));
  const dir = `${home}/${VERSION}-${digest.slice(0, 12)}`;
  Deno.mkdirSync(home, { recursive: true });
  if (unlessMissing(() => Deno.statSync(dir)) === undefined) {
    using stage = temporaryDir({ dir: home });
    for (const part of ["lib", "runtime"]) {
      Deno.mkdirSync(`${stage.path}/build/${part}`, { recursive: true });
      for (const name of namesIn(`${DIST}/${part}`)) {
        const copy = `${stage.path}/build/${part}/${name}`;
        Deno.copyFileSync(`${DIST}/${part}/${name}`, copy);
        Deno.chmodSync(copy, part === "runtime" ? 0o755 : 0o644);
      }
    }
    Deno.renameSync(`${stage.path}/build`, dir);
  }
  Deno.utimeSync(dir, new Date(), new Date());
  return dir;
}

function removeOldBuilds(home: string): void {
  const usedMs = (dir: string): number => Deno.statSync(dir).mtime?.getTime() ?? 0;
  const builds = namesIn(home).filter((name) => BUILD_NAME.test(name)).map((name) => `${home}/${name}`);
  const old = builds.sort((left, right) => usedMs(right) - usedMs(left)).slice(BUILDS_KEPT);
  for (const dir of old) Deno.removeSync(dir, { recursive: true });
}

await runTool("install", async () => {
  if (IS_WINDOWS) throw new Failure("bad_request", "the launcher needs a POSIX shell; use `deno task compile`");
  const options = { prefix: { type: "string", default: "~/.local" }, replace: { type: "boolean" } } as const;
  const { values } = parseArgs({ args: Deno.args, options });
  // A task runs in the checkout's root, but a relative prefix means the directory where it was typed.
  Deno.chdir(Deno.env.get("INIT_CWD") ?? ".");
  const prefix = absolute(expandHome(values.prefix));
  // The sidecar's own user has to be able to run it.
  Deno.umask(0o022);
  using stage = temporaryDir();
  const launcher = `${stage.path}/heddle`;
  Deno.writeTextFileSync(launcher, fixedLauncher(placeBuild(`${prefix}/lib/heddle`)));
  const flags = ["--program", launcher, "--prefix", prefix, ...values.replace ? ["--replace"] : []];
  write((await capture(["sh", `${ROOT}/install.sh`, ...flags])).stdout);
  removeOldBuilds(`${prefix}/lib/heddle`);
});
