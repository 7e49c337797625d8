import { type FileText, readText } from "../../gate/adapters/hooks/settings_file.ts";
import { Failure, unlessMissing } from "../../host/failure.ts";
import { expandHome } from "../../host/paths.ts";
import { type Parameter, text } from "../flags.ts";

/** The argument of `wrap` and `unwrap`. */
export const configFile: Parameter<string> = text(
  "FILE",
  "An MCP configuration: .mcp.json, or that of Claude Code, Claude Desktop, Cursor or VS Code",
);

/**
 * Reads an MCP configuration under its real path, so that every spelling of the path names the same file.
 * @throws {Failure} `bad_request`.
 */
export function readConfig(path: string): FileText {
  const real = unlessMissing(() => Deno.realPathSync(expandHome(path)));
  if (real === undefined) throw new Failure("bad_request", `cannot read '${path}': no such file`);
  return readText(real);
}
