import { escapeUnit } from "../../host/output.ts";
import type { Json } from "../../seal/json.ts";

/** Encodes a value as a line of the log: keys sorted, `", "` and `": "` between parts, and nothing but ASCII. */
export function encodeLine(value: Json): string {
  return asciiOnly(encode(value));
}

/** Escapes what is not printable ASCII in JSON text. */
export function asciiOnly(json: string): string {
  return json.replace(/[^ -~]/g, escapeUnit);
}

function encode(value: Json): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(encode).join(", ")}]`;
  let members = "";
  for (const key of Object.keys(value).sort(byCodePoint)) {
    const member = value[key];
    if (member !== undefined) members += `${members && ", "}${JSON.stringify(key)}: ${encode(member)}`;
  }
  return `{${members}}`;
}

/** Orders text by code point, which differs from JavaScript's own order above U+FFFF. */
export function byCodePoint(left: string, right: string): number {
  let at = 0;
  while (at < left.length && left.charCodeAt(at) === right.charCodeAt(at)) at++;
  return (left.codePointAt(at) ?? -1) - (right.codePointAt(at) ?? -1);
}
