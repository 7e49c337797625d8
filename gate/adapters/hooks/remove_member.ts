import { findNodeAtLocation, parseTree } from "jsonc-parser";
import type { JsonPath } from "../../../seal/jsonc.ts";

/** The comma in a gap between two members, after any comments. */
const COMMA = /^((?:\s|\/\/.*\r?\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*),/;

/**
 * Removes the member at `path` from JSONC text, and each list or object below the root that this leaves empty.
 * jsonc-parser's own removal damages a list that is written on one line, and deletes comments.
 */
export function removeMember(text: string, path: JsonPath): string {
  const root = parseTree(text);
  const value = root && findNodeAtLocation(root, [...path]);
  const node = value?.parent?.type === "property" ? value.parent : value;
  const parent = node?.parent;
  if (node === undefined || parent?.children === undefined) throw new Error(`there is no ${path.join(".")} to remove`);
  const at = parent.children.indexOf(node);
  const [before, after] = [parent.children[at - 1], parent.children[at + 1]];
  const from = before === undefined ? parent.offset + 1 : before.offset + before.length;
  const to = after === undefined ? parent.offset + parent.length - 1 : after.offset;
  let [left, right] = [text.slice(from, node.offset), text.slice(node.offset + node.length, to)];
  if (before !== undefined) left = left.replace(COMMA, "$1");
  else right = right.replace(COMMA, "$1");
  // A comment that runs to the end of its line must keep its line break.
  const gap = (left.includes("//") && !/^\r?\n/.test(right) ? left : left.trimEnd()) + right;
  if (parent.children.length > 1 || gap.trim() !== "") return text.slice(0, from) + gap + text.slice(to);
  return path.length > 1 ? removeMember(text, path.slice(0, -1)) : text.slice(0, from) + text.slice(to);
}
