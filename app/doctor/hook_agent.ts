import { leaseStatuses } from "../../gate/evidence/status.ts";
import { gateSettings } from "../../gate/store/settings.ts";
import { unlessMissing } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import { openHookGate } from "../open_hook_gate.ts";
import { type CheckResult, failure, warning } from "./check.ts";
import { inspectCurrentStore } from "./check_store.ts";

/**
 * Returns why the gate named in a hook's command would deny every call of its agent, or `undefined` if it would not.
 */
export async function checkHookAgent(
  words: readonly string[],
  place: string,
  shell: Env,
): Promise<CheckResult | undefined> {
  const flag = (name: string): string | undefined => words.includes(name) ? words[words.indexOf(name) + 1] : undefined;
  const env: Env = (name) => words.find((word) => word.startsWith(`${name}=`))?.slice(name.length + 1) ?? shell(name);
  const [agentId = "", address, credentialFile = ""] = ["--agent", "--serve-sock", "--credential-file"].map(flag);
  const blocked = (why: string): string => `the hook in ${place} blocks every call: ${why}`;
  const replace = "grant a new agent in the policy file, apply it, and install the hook with that agent";
  if (address !== undefined) {
    const sidecar = await openHookGate({ address, credentialFile });
    const { denial } = await sidecar.standing({ agentId }).finally(() => sidecar.close());
    const isPause = denial?.code === "paused";
    return denial && (isPause ? warning : failure)(blocked(denial.reason), "ask the sidecar's operator");
  }
  const { storeUrl, dbPath } = gateSettings({}, env);
  if (
    storeUrl === undefined && dbPath !== gateSettings({}, shell).dbPath && !unlessMissing(() => Deno.statSync(dbPath))
  ) {
    return failure(blocked(`its store ${dbPath} is gone`), "restore that store, or install the hook again");
  }
  await using gate = await inspectCurrentStore(env);
  // The store's own check reports one that is absent or of an earlier format.
  if (gate === undefined) return undefined;
  const [{ state = "unknown" } = {}] = await Array.fromAsync(leaseStatuses(gate, agentId));
  if (state === "active") return undefined;
  const text = blocked(`agent '${agentId}' is ${state.replace("deadline_exceeded", "past its deadline")}`);
  if (state === "paused") return warning(text, `when the cause is dealt with: heddle gate resume --agent ${agentId}`);
  return failure(text, state === "unknown" ? "apply a policy file that names it" : replace);
}
