import { CALLED_AS_FLAG, programName } from "./called_as.ts";
import { absolute } from "./paths.ts";

/**
 * Left alone, V8's nursery starts so small that a short verb must collect it, and a long job holds some 120 MB more: in
 * a grown nursery, and in spent hash states that only a full collection frees. And the runtime's code cache would hold
 * no function's body, so that each start compiled them again: a fifth of a hook's time.
 */
export const V8_FLAGS =
  "--v8-flags=--no-lazy,--min-semi-space-size=8,--max-semi-space-size=8,--heap-growing-percent=100";

/** The flags that keep the runtime from reading a configuration, a lock file or the network, and keep it small. */
export const RUNTIME_FLAGS = ["run", "-A", "--quiet", "--no-config", "--no-lock", "--no-remote", "--no-npm", V8_FLAGS];

/**
 * The command line that starts this same built program again, as `heddle`. It names the executable or its launcher,
 * whose path outlasts an upgrade, so it can be written into another program's configuration.
 */
export function selfCommand(): [string, ...string[]] {
  const [first = ""] = Deno.args;
  const launched = !Deno.build.standalone && first.startsWith(CALLED_AS_FLAG);
  const path = launched ? absolute(first.slice(CALLED_AS_FLAG.length)) : Deno.execPath();
  return programName(path) === "heddle" ? [path] : [path, `${CALLED_AS_FLAG}heddle`];
}
