// Spoils a good input, mostly so that it stays JSON and gets past the first check, and otherwise byte by byte.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { Failure } from "../../host/failure.ts";
import { rawJson } from "../../seal/json.ts";
import { CRASH } from "./drill.ts";

const ODD_NUMBERS = ["-0", "1e999", "1.0", "9007199254740993", "1e-400"].map(rawJson);
const ODD_TEXTS = ["", " ", "*", "__proto__", "constructor", "\0", "\ud800", "é🧵", "a b", "../..", "x".repeat(5000)];
const ODD_VALUES = [
  null,
  true,
  false,
  0,
  -1,
  0.5,
  2 ** 53 - 1,
  [],
  {},
  [null],
  [[]],
  [{}],
  ...ODD_NUMBERS,
  ...ODD_TEXTS,
];
// An object that cannot be turned into text, and one that looks like a list.
ODD_VALUES.push({ toString: 0 }, { length: 1 });
const ODD_BYTES = [
  ...'"\\{}[],:<>#\n\r\0\xff\x1b',
  "\xef\xbb\xbf",
  "\\u",
  "\\ud800",
  "/*",
  "\r\n\r\n",
  "[".repeat(5000),
];

/** The bytes of `text`, spoilt in up to three places. */
export function mutate(dice, text) {
  const times = 1 + dice.below(dice.pick([1, 3]));
  let bytes = Buffer.from(text);
  for (let done = 0; done < times; done++) {
    bytes = (dice.below(4) > 0 ? spoilValue(dice, bytes.toString()) : undefined) ?? spoilBytes(dice, bytes);
  }
  return bytes;
}

/** Changes, drops or adds one value of a line that is JSON. */
function spoilValue(dice, text) {
  const lines = text.split("\n");
  const at = dice.below(text.trimEnd().split("\n").length);
  const root = [tryParse(lines[at])];
  if (root[0] === undefined) return undefined;
  const places = placesIn(root, 0);
  const [parent, key] = dice.pick(places);
  const [otherParent, otherKey] = dice.pick(places);
  const value = dice.below(4) > 0 ? dice.pick(ODD_VALUES) : structuredClone(otherParent[otherKey]);
  const kind = dice.below(6);
  if (kind === 0) Array.isArray(parent) ? parent.splice(key, 1) : delete parent[key];
  else if (kind > 1 || Array.isArray(parent)) parent[key] = value;
  else Object.defineProperty(parent, dice.pick([...ODD_TEXTS, otherKey]), { value, enumerable: true });
  return Buffer.from(lines.with(at, JSON.stringify(root[0]) ?? "").join("\n"));
}

function placesIn(value, depth) {
  if (typeof value !== "object" || value === null || depth > 20) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key], depth + 1)]);
}

function spoilBytes(dice, bytes) {
  const from = dice.below(bytes.length);
  const to = from + dice.below(dice.pick([2, 40, bytes.length]));
  const [before, span, after] = [bytes.subarray(0, from), bytes.subarray(from, to), bytes.subarray(to)];
  const middle = dice.pick([
    [],
    [span, span],
    [Buffer.from(dice.pick(ODD_BYTES), "latin1"), span],
    [Buffer.of(dice.below(256)), span.subarray(1)],
  ]);
  return Buffer.concat([before, ...middle, after]);
}

/** The value of some JSON, or `undefined`. */
export function tryParse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Tells whether `read` took an input. To refuse it, it must throw a `Failure` that gives a reason. */
export async function takes(input, read) {
  try {
    await read();
    return true;
  } catch (error) {
    if (error instanceof Failure && !CRASH.test(error.message)) return false;
    assert.fail(`${error.stack}\non the input ${JSON.stringify(input.toString()).replace(/(.)\1{50,}/g, "$1…")}`);
  }
}
