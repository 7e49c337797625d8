import { Failure } from "../host/failure.ts";

const SCHEME = /^[a-z][a-z0-9+.-]*:/i;
/** What RFC 3987 keeps out of a path: delimiters, controls, private use, non-characters, a stray `%`, a second `#`. */
const FORBIDDEN =
  /[ <>"{}|^`\\[\]\p{Cc}\p{Cs}\p{Co}\p{NChar}\ufff0-\ufffd\u{e0000}-\u{e0fff}]|%(?![0-9a-fA-F]{2})|#.*#/u;

/** Whether text is an absolute IRI. The RDF libraries write any text between `<` and `>`, so this is checked first. */
export function isIri(text: string): boolean {
  return SCHEME.test(text) && !FORBIDDEN.test(text);
}

/**
 * Returns `text` if it is an IRI.
 * @throws {Failure} `bad_request` for any other text.
 */
export function checkedIri(text: string): string {
  if (isIri(text)) return text;
  throw new Failure("bad_request", `'${text}' is not an IRI, so it cannot name anything in a graph`);
}
