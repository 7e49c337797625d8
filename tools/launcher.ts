import { CALLED_AS_FLAG } from "../host/called_as.ts";
import { RUNTIME_VARIABLES, SAVED_PREFIX } from "../host/runtime_variables.ts";
import { RUNTIME_FLAGS } from "../host/self.ts";

/**
 * Returns a launcher script for the program in `dir`. It uses no path relative to itself, so it works as a symlink, a
 * hard link or a copy, and whoever can write next to it cannot make it run other code.
 */
export function fixedLauncher(dir: string): string {
  return launcher(`dir='${dir.replaceAll("'", `'\\''`)}'\nruntime=$dir/runtime/deno`, "build or install it again");
}

/**
 * Returns the launcher script for an npm package's `dist/bin`, which cannot know where it will be unpacked. It resolves
 * its symlink to find the package, and takes the runtime from the platform package in the nearest `node_modules`.
 */
export function npmLauncher(): string {
  const find = `self=$(command -p readlink -f -- "$0")
case $self in */dist/bin/*) dir=\${self%/bin/*} ;; *) dir=/dev/null ;; esac
runtime=$dir/runtime/deno
modules=\${dir%/dist}/node_modules/.
while [ ! -x "$runtime" ] && [ "\${modules%/node_modules/*}" != "$modules" ]; do
  modules=\${modules%/node_modules/*}
  for runtime in "$modules"/node_modules/@deno/*/deno; do break; done
done`;
  return launcher(
    find,
    "install it again with its optional dependencies, and link to its launcher rather than copy it",
  );
}

function launcher(find: string, advice: string): string {
  const saves = RUNTIME_VARIABLES.map((name) => `[ -z "\${${name}-}" ] || export ${SAVED_PREFIX}${name}="$${name}"`);
  // Exit 2 is the code that agents' hooks treat as a refusal. With any other, the call would go ahead.
  return `#!/bin/sh
${find}
if [ ! -x "$runtime" ] || [ ! -f "$dir/lib/main.js" ]; then
  echo "\${0##*/}: the program that this launcher starts is missing; ${advice}" >&2
  exit 2
fi
# The environment must not change what the gate does. The program hands these on to what it starts.
${saves.join("\n")}
unset ${RUNTIME_VARIABLES.join(" ")}
export DENO_NO_UPDATE_CHECK=1
exec "$runtime" ${RUNTIME_FLAGS.join(" ")} "$dir/lib/main.js" "${CALLED_AS_FLAG}$0" "$@"
`;
}
