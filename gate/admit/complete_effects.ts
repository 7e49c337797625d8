import { analyse, bounded, unseenSurroundings } from "../effects/analyse.ts";
import type { ToolUse } from "../effects/tool_use.ts";
import type { Call } from "../model/call.ts";
import type { OwnProgram } from "../model/rule.ts";

/**
 * Returns a call with all its effects: those that its caller found, and those of the policy's own `programs`. If the
 * caller sent none, they are worked out from the arguments alone, since the gate may be on another machine.
 */
export async function completeEffects(call: Call, use: ToolUse, programs: readonly OwnProgram[]): Promise<Call> {
  const around = unseenSurroundings(call.cwd);
  const effects = call.effects ?? (await analyse(use, around)).effects;
  if (use.line === undefined || programs.length === 0) return { ...call, effects };
  const { ownEffects } = await import("../effects/analyse_line.ts");
  return { ...call, effects: bounded([...await ownEffects(use.line, around, programs), ...effects]) };
}
