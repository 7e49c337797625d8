import { userInfo } from "node:os";

let known: string | undefined;

/** Returns the name of the user that this process runs as, from the system and not from the environment. */
export function osUser(): string {
  try {
    return known ??= userInfo().username;
  } catch {
    // Containers often run under a number that has no name.
    return known = `uid-${Deno.uid()}`;
  }
}
