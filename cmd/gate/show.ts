import { approversByName } from "../../gate/controls/approvers.ts";
import { coverage } from "../../gate/policy/coverage.ts";
import { livePolicy } from "../../gate/policy/live_policy.ts";
import type { AgentEntry, RuleEntry } from "../../gate/policy/policy_schema.ts";
import { isoSecond } from "../../host/clock.ts";
import { printable, printJson, printLines } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { jsonFlag, optional, text } from "../flags.ts";
import { gateFlags, readGateFor } from "./common.ts";
import { coverageLines } from "./policy_text.ts";

export default defineCommand({
  brief: "Show the policy in force",
  details: "With --json it prints a policy file that can be applied.",
  examples: ["show", "show --agent coder --json"],
  flags: { agent: optional(text("ID", "Only this agent and its ancestors")), json: jsonFlag, ...gateFlags },
  async run(values) {
    const { agent, json } = values;
    await using gate = await readGateFor(values, { orEmpty: true });
    const { applied, agents } = await livePolicy(gate, agent);
    const approvers = approversByName(applied?.approvers);
    if (json) return printJson({ version: 1, approvers, agents: Object.fromEntries(agents), notify: applied?.notify });
    const lines = [
      applied
        ? `policy ${applied.digest}, applied ${isoSecond(applied.appliedAt * 1000)}`
        : "no policy file is applied",
      ...Object.entries(approvers ?? {}).map(([name, keys]) => `approver ${name}: ${keys.join(", ")}`),
      ...(applied?.notify ? [`notify: ${JSON.stringify(applied.notify)}`] : []),
      ...[...agents].flatMap((
        [id, entry],
      ) => [`agent ${id}`, ...entryLines(entry), ...coverageLines(coverage(agents, id))]),
    ];
    await printLines(lines.map(printable));
  },
});

function entryLines({ rules = [], workflows = [], tools: _, ...fields }: AgentEntry): string[] {
  const set = Object.entries(fields).filter(([, value]) => value !== undefined);
  return [
    ...set.map(([key, value]) => `  ${key}: ${spell(value)}`),
    ...workflows.map(({ name, tools, run }) => `  workflow ${name} on ${tools.join(", ")}: the run is ${run}`),
    ...rules.map(ruleLine),
  ];
}

function spell(value: unknown): string {
  if (Array.isArray(value)) return value.join(", ") || "(none)";
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

function ruleLine({ id, tools, reason, limit, effects: selected, programs = [], ...expressions }: RuleEntry): string {
  const effects = Object.entries(expressions).map(([kind, source]) => `${kind} ${spell(source)}`);
  if (limit !== undefined) effects.push(`limit ${limit.calls} calls per ${limit.per}`);
  effects.push(...programs.map(({ run, effect }) => `counts '${run}' as ${effect}`));
  const covered = `${tools?.join(", ") ?? "every tool"}${selected ? ` with the effects ${selected.join(", ")}` : ""}`;
  return `  rule ${id} on ${covered}: ${effects.join("; ")}${reason ? ` (${reason})` : ""}`;
}
