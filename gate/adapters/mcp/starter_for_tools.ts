import type { JsonObject } from "../../../seal/json.ts";
import { isToolName } from "../../model/tool_name.ts";
import type { Starter } from "../../policy/starter.ts";
import { memberAt } from "./frame.ts";

/** Returns a starter policy that grants a server's tools. Each needs approval unless the server marks it read-only. */
export function starterForTools(agentId: string, listed: readonly JsonObject[]): Starter {
  const names = [...new Set(listed.map(({ name }) => name).filter(isToolName))];
  const isReadOnly = (name: string): boolean =>
    listed.every((tool) => tool.name !== name || memberAt(tool.annotations, "readOnlyHint") === true);
  const reading = names.filter(isReadOnly);
  const changing = names.filter((name) => !reading.includes(name));
  const group = (tools: string[], note: string): Starter["tools"] =>
    tools.map((value, index) => ({ value, note: index === 0 ? note : undefined }));
  const askFirst = {
    note: "A person approves each call of a tool that may change something.",
    value: { id: "ask-first", tools: changing, review: "true" },
  };
  return {
    agentId,
    tools: [
      ...group(reading, "The server marks these as read-only. They run without asking: remove any that you doubt."),
      ...group(changing, "These may change something."),
    ],
    rules: changing.length > 0 ? [askFirst] : [],
    tests: [
      ...reading.slice(0, 1).map((tool) => ({ tool, args: {}, expect: "allow" } as const)),
      ...changing.slice(0, 1).map((tool) => ({ tool, args: {}, expect: "needs_human" } as const)),
    ],
  };
}

/** Describes how many tools such a starter grants, and how many of them need approval. */
export function describeTools({ tools, rules }: Starter): string {
  return `${tools.length} tool${tools.length === 1 ? "" : "s"}, ${rules[0]?.value.tools?.length ?? 0} under review`;
}
