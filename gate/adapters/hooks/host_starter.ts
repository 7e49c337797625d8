import { EFFECTS } from "../../model/effect.ts";
import type { RuleEntry } from "../../policy/policy_schema.ts";
import type { Starter } from "../../policy/starter.ts";
import { type Host, HOSTS } from "./hosts.ts";

/** The rule that asks a person about every call that has an effect. */
export const ASK_FIRST: RuleEntry = { id: "ask-first", effects: [...EFFECTS], review: "true" };

/** A first policy for a coding agent: everyday work goes through, and a person is asked about the rest. */
export function hostStarter(host: Host, agentId: string): Starter {
  const [tool = ""] = host.shellTools;
  return {
    agentId,
    tools: [{ note: "Hosts add tools often, and their own prompts still apply.", value: "*" }],
    rules: [
      { note: "A person approves what is hard to undo. Take an effect out to allow it.", value: ASK_FIRST },
      {
        note: "Stops a runaway loop. It counts over all conversations.",
        value: { id: "pace", limit: { calls: 600, per: "1m" } },
      },
      { isOff: true, value: { id: "no-secrets", effects: ["secret"], deny: "true" } },
      { isOff: true, value: { id: "ask-before-mcp", tools: [host.mcpTools], review: "true" } },
    ],
    tests: [
      { tool, args: { command: "npm test" }, expect: "allow" },
      { tool, args: { command: "terraform destroy" }, expect: "needs_human" },
    ],
  };
}

/**
 * Like {@link hostStarter}, for all of one person's hosts. A host that has its own prompt asks there instead of opening
 * a review.
 */
export function setupStarter(agentId: string): Starter {
  const host = { ...HOSTS["claude-code"], mcpTools: "mcp_*" };
  const note = 'You are asked about what is hard to undo: with "delegate", in Claude Code\'s own prompt.';
  const { rules: [, ...rules], ...starter } = hostStarter(host, agentId);
  return { ...starter, rules: [{ note, value: { ...ASK_FIRST, delegate: true } }, ...rules] };
}
