import { CALLED_AS_FLAG } from "./called_as.ts";

/** The flags that keep the runtime from reading a configuration, a lock file or the network. */
export const RUNTIME_FLAGS = ["run", "-A", "--quiet", "--no-config", "--no-lock", "--no-remote", "--no-npm"];

/** The command line that starts this same built program again, as `heddle`. */
export function selfCommand(): [string, ...string[]] {
  const name = `${CALLED_AS_FLAG}heddle`;
  return Deno.build.standalone ? [Deno.execPath(), name] : [Deno.execPath(), ...RUNTIME_FLAGS, Deno.mainModule, name];
}
