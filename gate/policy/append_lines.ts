import { findNodeAtLocation, parseTree } from "jsonc-parser";
import type { JsonPath } from "../../seal/jsonc.ts";

/**
 * Appends lines to the object or list at `path` in JSONC text, or returns undefined if there is none. All other text is
 * kept, including comments. The lines must have their own indentation and commas.
 */
export function appendLines(text: string, path: JsonPath, lines: readonly string[]): string | undefined {
  const root = parseTree(text, [], { allowTrailingComma: true });
  const parent = root && findNodeAtLocation(root, [...path]);
  if (parent?.children === undefined) return undefined;
  if (lines.length === 0) return text;
  const last = parent.children.at(-1);
  const from = last === undefined ? parent.offset + 1 : last.offset + last.length;
  const close = parent.offset + parent.length - 1;
  const gap = text.slice(from, close);
  const hasComma = last === undefined || gap.replace(/\/\/.*|\/\*[^]*?\*\//g, "").includes(",");
  const eol = text.includes("\r\n") ? "\r\n" : "\n";
  const indent = /\n([ \t]*)$/.exec(gap)?.[1] ?? "  ".repeat(path.length);
  return [text.slice(0, from) + (hasComma ? "" : ",") + gap.trimEnd(), ...lines, indent + text.slice(close)].join(eol);
}
