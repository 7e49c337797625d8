import { Failure } from "../../host/failure.ts";

/**
 * The longest authority that is parsed. Converting a longer one to ASCII can take quadratic time, and no DNS name is
 * that long.
 */
const MAX_AUTHORITY_CHARS = 4096;

/**
 * Returns the WHATWG host of a URL, in lower case, without its port or a final dot.
 * @throws {Failure} when there is none, or when another client could read another host in it.
 */
export function host(url: string): string {
  const [start, authority = ""] = /^[a-z][a-z\d+.-]*:\/\/([^/?#]+)/i.exec(url) ?? [];
  // Browsers read a backslash as a slash and drop tabs and line breaks; curl and Python's clients differ.
  if (/[\\\s\p{Cc}]/u.test(authority)) {
    throw new Failure("rule_error", "host(): clients disagree on a host with a backslash or white space");
  }
  const name = start !== undefined && authority.length <= MAX_AUTHORITY_CHARS && URL.parse(start)?.hostname;
  if (!name) throw new Failure("rule_error", "host(): the value is not a URL with a host, such as https://example.com");
  return name.toLowerCase().replace(/\.$/, "");
}
