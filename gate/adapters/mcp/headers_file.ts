import { Failure } from "../../../host/failure.ts";
import { type Env, expandHome } from "../../../host/paths.ts";
import { readInput } from "../../../host/read_input.ts";

const MAX_FILE_BYTES = 65_536;

/**
 * Reads the headers for a remote server: one `Name: value` a line, with blank lines and `#` comments.
 * @throws {Failure} `bad_request`, naming the line but not quoting it, as it may contain a secret.
 */
export function readHeadersFile(path: string): Headers {
  return parseHeaders(readInput(path, MAX_FILE_BYTES), path);
}

/** As {@link readHeadersFile}, for a `--headers` flag that may be absent. */
export function readHeaders(path: string | undefined): Headers {
  return path === undefined ? new Headers() : readHeadersFile(expandHome(path));
}

/** The headers in `HEDDLE_MCP_HEADERS`, which has the form of the file. */
export function headersFromEnv(env: Env): Headers {
  const text = env("HEDDLE_MCP_HEADERS");
  return text === undefined ? new Headers() : parseHeaders(text, "HEDDLE_MCP_HEADERS");
}

/**
 * Returns the URL in `HEDDLE_MCP_URL`. A URL may contain a secret, and any user could read it on a command line.
 * @throws {Failure} `bad_request`.
 */
export function urlFromEnv(env: Env): URL {
  const url = URL.parse(env("HEDDLE_MCP_URL") ?? "");
  if (url !== null && /^https?:$/.test(url.protocol)) return url;
  throw new Failure("bad_request", "HEDDLE_MCP_URL must be an http:// or https:// URL");
}

function parseHeaders(text: string, path: string): Headers {
  const headers = new Headers();
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    if (/^\s*(#|$)/.test(line)) continue;
    const [, name = "", value = ""] = /^\s*([^\s:]+)\s*:([\t -~]*)$/.exec(line.trim()) ?? [];
    // Repeated values are joined with a comma, which would send the old token and the new one as one bad token.
    if (name.toLowerCase() === "authorization" && headers.has(name)) {
      throw new Failure("bad_request", `line ${index + 1} of '${path}' repeats the Authorization header; keep one`);
    }
    try {
      headers.append(name, value);
    } catch {
      throw new Failure("bad_request", `line ${index + 1} of '${path}' must be a header in ASCII, as in 'Name: value'`);
    }
  }
  if (headers.keys().next().done) {
    throw new Failure("bad_request", `'${path}' contains no header, such as 'Name: value'`);
  }
  return headers;
}
