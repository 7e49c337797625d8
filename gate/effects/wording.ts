import { displayPath, type Surroundings } from "./project.ts";

/** The first of some files or names, and how many more there are. */
export function listed(items: readonly string[], around: Surroundings, noun = "file"): string {
  const [first = "", ...others] = items;
  const more = others.length === 0 ? "" : ` and ${others.length} more ${noun}${others.length === 1 ? "" : "s"}`;
  return displayPath(first, around) + more;
}
