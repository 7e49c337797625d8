// The paths of the MCP configurations that `wrap` has changed. The guard reads them for each call, so they have a
// small file of their own.
import { defaultDir, type Env } from "../../../host/paths.ts";

/** Returns the path of the file that lists them, each ended by a NUL. */
export function wrappedListPath(env?: Env): string {
  return `${defaultDir("gate", env)}/wrapped`;
}

/** The text of that file for these paths. */
export function wrappedListText(paths: readonly string[]): string {
  return paths.map((path) => `${path}\0`).join("");
}

/** The absolute path of each wrapped configuration. */
export function wrappedFiles(env: Env): string[] {
  try {
    return Deno.readTextFileSync(wrappedListPath(env)).split("\0").slice(0, -1);
  } catch {
    // There is no list, or it is another user's, as are the files that it names.
    return [];
  }
}
