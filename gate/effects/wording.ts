import { displayPath, type Surroundings } from "./project.ts";

/** Formats a list as its first item and a count of the rest, as in "a.ts and 2 more files". */
export function listed(items: readonly string[], around: Surroundings, noun = "file"): string {
  const [first = "", ...others] = items;
  const more = others.length === 0 ? "" : ` and ${others.length} more ${noun}${others.length === 1 ? "" : "s"}`;
  return displayPath(first, around) + more;
}
