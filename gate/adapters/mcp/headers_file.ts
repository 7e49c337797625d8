import { Failure } from "../../../host/failure.ts";
import { readInput } from "../../../host/read_input.ts";

const MAX_FILE_BYTES = 65_536;

/**
 * Reads the headers for a remote server: one `Name: value` a line, with blank lines and `#` comments.
 * @throws {Failure} `bad_request`, naming the line but not quoting it, as it may hold a secret.
 */
export function readHeadersFile(path: string): Headers {
  const headers = new Headers();
  for (const [index, line] of readInput(path, MAX_FILE_BYTES).split(/\r\n?|\n/).entries()) {
    if (/^\s*(#|$)/.test(line)) continue;
    const [, name = "", value = ""] = /^\s*([^\s:]+)\s*:([\t -~]*)$/.exec(line.trim()) ?? [];
    try {
      headers.append(name, value);
    } catch {
      throw new Failure("bad_request", `line ${index + 1} of '${path}' must be a header in ASCII, as in 'Name: value'`);
    }
  }
  if (headers.keys().next().done) throw new Failure("bad_request", `'${path}' holds no header, such as 'Name: value'`);
  return headers;
}
