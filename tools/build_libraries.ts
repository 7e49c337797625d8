// Builds the libraries as JavaScript, since neither Node nor Deno runs TypeScript from node_modules.
import { dirname, join } from "node:path/posix";
import { unlessMissing } from "../host/failure.ts";
import { capture, DIST, ROOT, temporaryDir } from "./project.ts";

const LIBRARY = `${DIST}/library`;
const ENTRIES = ["mod", ...["mod", "openai_agents", "ai"].map((name) => `clients/typescript/${name}`)];
const SOURCES = ENTRIES.map((entry) => `${entry}.ts`);

/** Bundles all entries together, so that they share one `Denied` and one pool of connections. */
export async function bundleLibraries(): Promise<void> {
  // Unminified code would carry paths of the machine that built it.
  const flags = ["--quiet", "--code-splitting", "--minify", "--outdir", LIBRARY];
  await capture([Deno.execPath(), "bundle", ...flags, ...SOURCES], { cwd: ROOT });
}

/**
 * Adds the type declarations that the entries need. It runs the type checker, so only the npm build does it. `bundle
 * --declaration` would leave imports dangling, and export what the bundles do not.
 */
export async function declareLibraries(): Promise<void> {
  using all = temporaryDir();
  await capture([Deno.execPath(), "transpile", "--declaration", "--outdir", all.path, ...SOURCES], { cwd: ROOT });
  const modules = new Set(ENTRIES);
  // Iterating a set also visits the items added during the loop.
  for (const module of modules) {
    const declarations = Deno.readTextFileSync(`${all.path}/${module}.d.ts`)
      .replace(/^\/\/\/ <amd-module .*\n/, "")
      .replace(/(?<=from |import\()"(\.[^"]+)\.ts"/g, (_, path: string) => {
        modules.add(join(dirname(module), path));
        return `"${path}.js"`;
      });
    const stem = `${LIBRARY}/${module}`;
    Deno.mkdirSync(dirname(stem), { recursive: true });
    Deno.writeTextFileSync(`${stem}.d.ts`, declarations);
    // Outside node_modules, Deno finds a declaration file only through such a line.
    const code = unlessMissing(() => Deno.readTextFileSync(`${stem}.js`)) ?? "";
    Deno.writeTextFileSync(`${stem}.js`, `// @ts-self-types="./${module.split("/").at(-1)}.d.ts"\n${code}`);
  }
}
