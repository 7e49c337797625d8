// Leaves a self-contained program in dist/: the bundle, the runtime that runs it, and a launcher for each name.
import "oxigraph/web.js"; // Fetches the package whose side file is copied below.
import { CALLED_AS_FLAG } from "../host/called_as.ts";
import { unlessMissing } from "../host/failure.ts";
import { RUNTIME_FLAGS } from "../host/self.ts";

const ROOT = `${import.meta.dirname}/..`;
const DIST = `${ROOT}/dist`;

// `$0` has no slash only when a shell was handed the bare name.
const LAUNCHER = `#!/bin/sh
self=$0
[ -L "$self" ] && self=$(readlink -f "$self")
case $self in */*) dir=\${self%/*} ;; *) dir=. ;; esac
# The environment must not load code into the gate.
unset NODE_OPTIONS
export DENO_NO_UPDATE_CHECK=1 DENO_NO_PACKAGE_JSON=1
exec "$dir/runtime/deno" ${RUNTIME_FLAGS.join(" ")} "$dir/lib/main.js" "${CALLED_AS_FLAG}$0" "$@"
`;

async function bundle(): Promise<void> {
  const args = ["bundle", "--quiet", "--code-splitting", "--minify", "--outdir", `${DIST}/lib`, "main.ts"];
  const { success } = await new Deno.Command(Deno.execPath(), { args, cwd: ROOT }).spawn().status;
  if (!success) Deno.exit(1);
}

/** The bundler cannot take in WebAssembly, so the SPARQL engine lies beside the chunks that load it. */
function placeSideFiles(): void {
  const engine = Deno.readFileSync(new URL(import.meta.resolve("oxigraph/web_bg.wasm")));
  Deno.writeFileSync(`${DIST}/lib/oxigraph.wasm`, engine);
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

unlessMissing(() => Deno.removeSync(DIST, { recursive: true }));
await bundle();
placeSideFiles();
placeRuntime();
for (const name of ["heddle", "shuttle", "deadbolt"]) {
  Deno.writeTextFileSync(`${DIST}/${name}`, LAUNCHER, { mode: 0o755 });
}
