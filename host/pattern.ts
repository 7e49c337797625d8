/**
 * Whether `name` fits `pattern`, in which `*` stands for any run of characters and nothing else is special.
 * Each piece between stars takes its first fit, which is never worse than a later one, so nothing is tried twice.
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
