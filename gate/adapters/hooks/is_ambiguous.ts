import type { Host } from "./hosts.ts";
import type { HookEvent } from "./parse_event.ts";

/** Returns whether the host may open a different file from the one that a call names. No rule can check such a call. */
export function isAmbiguous(
  { rewrittenPath, searchingTool }: Host,
  call: Pick<HookEvent["call"], "tool" | "arguments" | "cwd">,
): boolean {
  const { file_path: file, dir_path: dir } = call.arguments;
  if ([file, dir].some((path) => typeof path === "string" && rewrittenPath?.test(path))) return true;
  if (call.tool !== searchingTool || typeof file !== "string" || file.startsWith("/")) return false;
  try {
    Deno.statSync(`${call.cwd}/${file}`);
    return false;
  } catch {
    return true;
  }
}
