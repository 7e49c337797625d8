// Leaves a self-contained program in dist/: the bundle, the runtime that runs it, and a launcher for each name.
import "oxigraph/web.js"; // Fetches the package whose side file is copied below.
import { PROGRAM_NAMES } from "../host/called_as.ts";
import { Failure, unlessMissing } from "../host/failure.ts";
import { bundleLibraries } from "./build_libraries.ts";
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

/**
 * cel-js asks whether there is a `Buffer`, and the question alone loads it: 3 ms of each hook call. It is given its
 * code for browsers instead, in which `bytes.json()` takes an encoder for a decoder.
 */
function keepBufferFromRules(): void {
  const paths = namesIn(LIB).map((name) => `${LIB}/${name}`);
  const path = paths.find((path) => Deno.readTextFileSync(path).includes("bytes.json(): map"));
  if (path === undefined) throw outdatedPatch("bytes.json()");
  let code = Deno.readTextFileSync(path);
  const edits: [RegExp, string][] = [
    [/(jsonParse:\w+=>JSON\.parse\()\w+(?=\.decode)/, "$1new TextDecoder()"],
    [/typeof Buffer<"u"/g, "false"],
  ];
  for (const [pattern, replacement] of edits) {
    if (code.search(pattern) === -1) throw outdatedPatch(pattern.source);
    code = code.replace(pattern, replacement);
  }
  Deno.writeTextFileSync(path, code);
}

function outdatedPatch(missing: string): Failure {
  return new Failure("failed", `cel-js, as bundled, no longer has '${missing}'; update or drop keepBufferFromRules`);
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
  keepBufferFromRules();
  placeSideFiles();
  placeRuntime();
  await bundleLibraries();
  for (const name of PROGRAM_NAMES) Deno.writeTextFileSync(`${DIST}/${name}`, fixedLauncher(DIST), { mode: 0o755 });
});
