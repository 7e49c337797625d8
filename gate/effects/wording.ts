import { displayPath, type Surroundings } from "./project.ts";

/** Formats a list as its first item and a count of the rest, as in "a.ts and 2 more files". */
export function listed(items: readonly string[], around: Surroundings, { areFiles = true } = {}): string {
  const [first = "", ...others] = items;
  const noun = !areFiles ? "like it" : others.length === 1 ? "file" : "files";
  const more = others.length === 0 ? "" : ` and ${others.length} more ${noun}`;
  return displayPath(first, around) + more;
}
