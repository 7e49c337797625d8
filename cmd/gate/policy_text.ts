// Formats the output of the policy commands.
import type { TestResult } from "../../gate/admit/run_policy_tests.ts";
import type { Verdict } from "../../gate/model/verdict.ts";
import type { Coverage } from "../../gate/policy/coverage.ts";
import { printable } from "../../host/output.ts";

/** Formats a verdict as one line. */
export function verdictLine(verdict: Verdict): string {
  if (verdict.decision === "allow") return "allow";
  return printable(`deny ${verdict.code} by ${verdict.rule}: ${verdict.reason}`);
}

/** Formats a failed test as one line, which starts with its position in the file. */
export function failureLine({ where, test, verdict }: TestResult): string {
  const expected = test.rule === undefined ? test.expect : `${test.expect} by ${test.rule}`;
  return `${printable(where)}: ${test.agent} calling ${test.tool}: expected ${expected}, got ${verdictLine(verdict)}`;
}

/** Returns one line for each tool, with the rules that cover it. */
export function coverageLines({ tools }: Coverage): string[] {
  const width = tools.reduce((widest, { tool }) => Math.max(widest, tool.length), 0);
  const lines = tools.map(({ tool, rules }) => `    ${tool.padEnd(width)}  ${rules.join(", ") || "(no rules)"}`);
  return lines.length === 0 ? ["  holds no tools"] : ["  tools, and the rules that cover each:", ...lines];
}
