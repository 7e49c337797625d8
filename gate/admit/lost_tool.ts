import { CAP_RULE } from "../decide/decide.ts";
import type { Admitter, Call } from "../model/call.ts";
import { type Denial, deny } from "../model/verdict.ts";

/** The state of a call that is under way. */
interface Progress {
  /** Whether asking renews the agent's lease. */
  readonly active: boolean;
  /** Whether the call has been admitted and charged. One that brought its agent exactly to a spend cap may finish. */
  readonly isPaidFor: boolean;
}

/** Checks that the agent of a running or held call may still use its tool. Returns the denial if it may not. */
export async function refuseLostTool(
  gate: Pick<Admitter, "standing">,
  { agentId, tool, mcp, definition }: Pick<Call, "agentId" | "tool" | "mcp" | "definition">,
  { active, isPaidFor }: Progress,
): Promise<Denial | undefined> {
  const definitions = definition && [definition];
  const { denial, tools } = await gate.standing({ agentId, tools: [tool], definitions, mcp, active });
  if (denial !== undefined && !(isPaidFor && denial.rule === CAP_RULE)) return denial;
  if (tools.length > 0) return undefined;
  return deny("purpose_exceeded", "gate:tools", `agent '${agentId}' no longer has '${tool}'`);
}
