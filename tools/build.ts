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
 * The runtime reads every module that a literal `import()` names before it runs the first, so each verb would pay for
 * all the others. It cannot see through a call.
 */
function hideLazyImports(): void {
  for (const name of namesIn(LIB)) {
    const code = Deno.readTextFileSync(`${LIB}/${name}`);
    Deno.writeTextFileSync(`${LIB}/${name}`, code.replace(/\bimport\(("\.\/[\w.-]+\.js")\)/g, "import(String($1))"));
  }
}

/** The bundler cannot take in WebAssembly, so the SPARQL engine lies beside the chunks that load it. */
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
