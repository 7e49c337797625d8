/** One thing that a drill saw, beside what it had to see. */
export interface Check {
  name: string;
  expected: string;
  found: string;
}
