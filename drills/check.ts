/** One result of a drill: what was expected, and what was found. */
export interface Check {
  name: string;
  expected: string;
  found: string;
}
