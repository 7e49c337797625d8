import {
  createScanner,
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { Failure } from "../host/failure.ts";
import { type Json, MAX_JSON_DEPTH } from "./json.ts";

/** The keys and indexes that lead to a value. */
export type JsonPath = readonly (string | number)[];

/** A parsed file that a person wrote, which can report the position of any value in it. */
export interface JsoncDocument {
  value: Json;
  /** Returns `file:line:column` of the key or item at `path`, or of its nearest ancestor that exists. */
  locate(path: JsonPath): string;
}

/**
 * Parses JSON with comments and trailing commas.
 * @throws {Failure} `bad_request`, with file, line and column, on bad syntax, a repeated key or too deep a nesting.
 */
export function parseJsonc(text: string, fileName: string): JsoncDocument {
  let lineStarts: number[] | undefined;
  const place = (offset: number): string => {
    lineStarts ??= [0, ...text.matchAll(/\r\n|\r|\n/g).map((end) => end.index + end[0].length)];
    const line = lineStarts.findLastIndex((start) => start <= offset);
    return `${fileName}:${line + 1}:${offset - (lineStarts[line] ?? 0) + 1}`;
  };
  const refuse = (offset: number, what: string): Failure => new Failure("bad_request", `${place(offset)}: ${what}`);

  const tooDeepAt = findTooDeep(text);
  if (tooDeepAt !== undefined) throw refuse(tooDeepAt, `nested deeper than the limit of ${MAX_JSON_DEPTH}`);
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true });
  if (errors[0] !== undefined) throw refuse(errors[0].offset, `not JSON: ${describe(errors[0], text)}`);
  if (root === undefined) throw refuse(0, "the file is empty");
  const repeat = findRepeatedKey(root);
  if (repeat !== undefined) throw refuse(repeat.offset, `the key '${repeat.value}' is repeated; keep one`);

  return {
    // The parser's objects have no prototype, which surprises the libraries that read them.
    value: structuredClone(getNodeValue(root)),
    locate(path: JsonPath): string {
      for (let length = path.length; length > 0; length--) {
        const node = findNodeAtLocation(root, path.slice(0, length));
        if (node !== undefined) return place(node.parent?.type === "property" ? node.parent.offset : node.offset);
      }
      return place(root.offset);
    },
  };
}

function describe({ error, offset, length }: ParseError, text: string): string {
  const what = printParseErrorCode(error).replace(/\B(?=[A-Z])/g, " ").toLowerCase();
  const found = text.slice(offset, offset + Math.min(length, 20));
  if (/^['‘’“”]/.test(found)) return `${what} at ${found}; strings need plain double quotes`;
  return found === "" ? `${what}, but the file ends` : `${what} at '${found}'`;
}

/**
 * Returns the offset at which nesting becomes too deep, if it does. It uses the scanner, because the parser recurses.
 */
function findTooDeep(text: string): number | undefined {
  const scanner = createScanner(text, true);
  let depth = 0;
  while (scanner.getPosition() < text.length) {
    scanner.scan();
    const first = text[scanner.getTokenOffset()];
    if (first === "]" || first === "}") depth = Math.max(0, depth - 1);
    if ((first === "[" || first === "{") && ++depth > MAX_JSON_DEPTH) return scanner.getTokenOffset();
  }
  return undefined;
}

function findRepeatedKey(node: Node): Node | undefined {
  const seen = new Set<string>();
  for (const child of node.children ?? []) {
    const key = child.type === "property" ? child.children?.[0] : undefined;
    if (key !== undefined && seen.has(key.value)) return key;
    if (key !== undefined) seen.add(key.value);
    const repeat = findRepeatedKey(child);
    if (repeat !== undefined) return repeat;
  }
  return undefined;
}
