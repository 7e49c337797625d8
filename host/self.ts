import { CALLED_AS_FLAG, programName, startedPath } from "./called_as.ts";

/**
 * V8's heap settings. By default the nursery starts so small that a short command must collect it, and a long job uses
 * some 120 MB more: in a grown nursery, and in discarded hash states that only a full collection frees. The sidecar
 * requests a full collection between large requests.
 */
const HEAP_FLAGS = "--min-semi-space-size=8,--max-semi-space-size=8,--heap-growing-percent=100,--expose-gc";

/**
 * V8's compiler settings. By default V8 compiles code that a short command has nearly finished with, which takes an
 * eighth of a hook's time.
 */
const COMPILER_FLAGS = "--no-sparkplug,--invocation-count-for-maglev=2000,--invocation-count-for-maglev-osr=400";

/** How V8 is set up, under a launcher and in the executable. */
export const V8_FLAG = `--v8-flags=${HEAP_FLAGS},${COMPILER_FLAGS}`;

/** The flags that keep the runtime from reading a configuration, a lock file or the network. */
export const ISOLATION_FLAGS = ["run", "-A", "--quiet", "--no-config", "--no-lock", "--no-remote", "--no-npm"];

/**
 * The runtime flags that a launcher uses. Compiling eagerly puts whole functions in the runtime's code cache, which
 * saves a fifth of a hook's time. The executable has no such cache, so eager compiling would only slow it down.
 */
export const RUNTIME_FLAGS: string[] = [...ISOLATION_FLAGS, `${V8_FLAG},--no-lazy`];

/**
 * Returns the command line that starts this same program again, as `heddle`. It names the executable or its launcher,
 * whose path stays valid after an upgrade, so it can be written into another program's configuration.
 */
export function selfCommand(): [string, ...string[]] {
  const path = startedPath();
  return programName(path) === "heddle" ? [path] : [path, `${CALLED_AS_FLAG}heddle`];
}
