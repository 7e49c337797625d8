import { matches, overlap } from "../../host/pattern.ts";
import { suggest } from "../../host/suggest.ts";
import type { AgentEntry } from "./policy_schema.ts";

/** Which rules apply to each of an agent's tools. */
export interface Coverage {
  /** A rule of an ancestor is named `ID of AGENT`. */
  tools: { tool: string; rules: string[] }[];
  /** Restrictions that name no tool of the agent, and so may be misspelled. */
  warnings: string[];
}

/** Works out the coverage of one of `agents`, with the rules of its ancestors. */
export function coverage(agents: ReadonlyMap<string, AgentEntry>, agentId: string): Coverage {
  const lineage = new Map<string, AgentEntry>();
  for (let id: string | undefined = agentId; id !== undefined && !lineage.has(id); id = agents.get(id)?.parent) {
    lineage.set(id, agents.get(id) ?? {});
  }
  const lists = [...lineage.values()].flatMap(({ tools }) => tools === undefined ? [] : [tools]);
  const [granted = []] = lists;
  const isGranted = (pattern: string): boolean => lists.every((list) => list.some((tool) => overlap(tool, pattern)));
  const rules = [...lineage].flatMap(([id, { rules = [], irreversible, workflows = [] }]) =>
    [
      ...rules,
      ...(irreversible ? [{ id: "gate:irreversible", tools: irreversible }] : []),
      ...workflows.map(({ name, tools }) => ({ id: `a run of ${name}`, tools })),
    ].map((rule) => ({
      name: id === agentId ? rule.id : `${rule.id} of ${id}`,
      patterns: rule.tools ?? ["*"],
      isOwn: id === agentId,
    }))
  );
  // Where a wildcard grants tools, add a row for each name or pattern within it that a rule mentions.
  const wide = granted.filter((tool) => tool.includes("*"));
  const within = rules.flatMap(({ patterns }) => patterns).filter((named) => wide.some((tool) => overlap(tool, named)));
  const rows = new Set([...granted, ...within.filter((named) => named !== "*")].filter(isGranted));
  const ungranted = (subject: string, patterns: string[]): string[] =>
    patterns.filter((pattern) => !isGranted(pattern)).map((pattern) =>
      `${subject} names '${pattern}', which agent '${agentId}' is not granted${suggest(pattern, rows)}`
    );
  return {
    tools: [...rows].map((tool) => ({
      tool,
      rules: rules.filter(({ patterns }) => patterns.some((pattern) => matches(pattern, tool))).map(({ name }) => name),
    })),
    warnings: [
      ...ungranted("tools", lineage.get(agentId)?.tools ?? []),
      ...lineage.get(agentId)?.workflows?.flatMap(({ name, tools }) => ungranted(`workflow ${name}`, tools)) ?? [],
      ...rules.flatMap(({ name, patterns, isOwn }) =>
        isOwn && rows.size > 0 ? ungranted(`rule ${name}`, patterns) : []
      ),
    ],
  };
}
