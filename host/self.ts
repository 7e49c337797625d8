import { CALLED_AS_FLAG, programName } from "./called_as.ts";
import { absolute } from "./paths.ts";

/** The flags that keep the runtime from reading a configuration, a lock file or the network. */
export const RUNTIME_FLAGS = ["run", "-A", "--quiet", "--no-config", "--no-lock", "--no-remote", "--no-npm"];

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
