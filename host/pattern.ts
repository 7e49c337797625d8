/**
 * Returns whether `name` matches `pattern`, in which `*` stands for any run of characters and nothing else is special.
 * Each piece between stars takes its first match, which is never worse than a later one, so there is no backtracking.
 */
export function matches(pattern: string, name: string): boolean {
  if (!pattern.includes("*")) return pattern === name;
  const [head = "", ...middle] = pattern.split("*");
  const tail = middle.pop() ?? "";
  if (!name.startsWith(head) || !name.endsWith(tail)) return false;
  let at = head.length;
  for (const piece of middle) {
    const found = name.indexOf(piece, at);
    if (found === -1) return false;
    at = found + piece.length;
  }
  return at <= name.length - tail.length;
}

/**
 * Returns whether some name matches both patterns. If both have a star, only their prefixes and suffixes can conflict.
 */
export function overlap(one: string, other: string): boolean {
  if (!one.includes("*") || !other.includes("*")) return matches(one, other) || matches(other, one);
  const ends = (pattern: string): [string, string] => [
    pattern.slice(0, pattern.indexOf("*")),
    pattern.slice(pattern.lastIndexOf("*") + 1),
  ];
  const [[head, tail], [otherHead, otherTail]] = [ends(one), ends(other)];
  return (head.startsWith(otherHead) || otherHead.startsWith(head)) &&
    (tail.endsWith(otherTail) || otherTail.endsWith(tail));
}

/** Folds the case of text. Converting to upper case first also folds the long s and the Kelvin sign. */
export function foldCase(text: string): string {
  return text.toUpperCase().toLowerCase();
}
