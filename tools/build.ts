// Leaves a self-contained program in dist/: the bundle, the runtime that runs it, and a launcher for each name.
import "oxigraph/web.js"; // Fetches the package whose side file is copied below.
import { PROGRAM_NAMES } from "../host/called_as.ts";
import { unlessMissing } from "../host/failure.ts";
import { bundleLibraries } from "./build_libraries.ts";
import { bundlePage } from "./bundle_page.ts";
import { bundleProgram } from "./bundle_program.ts";
import { fixedLauncher } from "./launcher.ts";
import { DIST, namesIn, runTool } from "./project.ts";

const LIB = `${DIST}/lib`;

/**
 * Wraps the path of each lazy `import()` in a call, which the runtime cannot analyse. Otherwise it reads every module
 * that a literal `import()` names at start-up, so each command would pay for all the others.
 */
function hideLazyImports(): void {
  for (const name of namesIn(LIB)) {
    const code = Deno.readTextFileSync(`${LIB}/${name}`);
    Deno.writeTextFileSync(`${LIB}/${name}`, code.replace(/\bimport\(("\.\/[\w.-]+\.js")\)/g, "import(String($1))"));
  }
}

/** Copies the SPARQL engine next to the chunks that load it, because the bundler cannot embed WebAssembly. */
function placeSideFiles(): void {
  const engine = Deno.readFileSync(new URL(import.meta.resolve("oxigraph/web_bg.wasm")));
  Deno.writeFileSync(`${LIB}/oxigraph.wasm`, engine);
}

function placeRuntime(): void {
  Deno.mkdirSync(`${DIST}/runtime`);
  try {
    Deno.linkSync(Deno.execPath(), `${DIST}/runtime/deno`);
  } catch {
    // A hard link cannot cross file systems.
    Deno.copyFileSync(Deno.execPath(), `${DIST}/runtime/deno`);
  }
}

await runTool("build", async () => {
  unlessMissing(() => Deno.removeSync(DIST, { recursive: true }));
  await bundleProgram(LIB);
  hideLazyImports();
  placeSideFiles();
  await bundlePage(LIB);
  placeRuntime();
  await bundleLibraries();
  for (const name of PROGRAM_NAMES) Deno.writeTextFileSync(`${DIST}/${name}`, fixedLauncher(DIST), { mode: 0o755 });
});
