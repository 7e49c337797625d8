import { ASK_FIRST } from "../../gate/adapters/hooks/host_starter.ts";
import { livePolicy } from "../../gate/policy/live_policy.ts";
import type { StoreReader } from "../../gate/store/store.ts";
import { type CheckResult, warning } from "./check.ts";

/** The rules of the 0.1 starter that {@link ASK_FIRST} replaces. */
const TEXT_RULES = [
  ...["write-outside", "notebook-outside", "no-keys", "no-keys-in-shell"],
  ...["as-root", "git-risky", "publish", "pipe-to-shell", "remove-outside"],
];

/** Finds the agents whose shell rules still match text, and so miss most mistakes. */
export async function* checkStarter(store: StoreReader): AsyncGenerator<CheckResult> {
  for (const [agentId, { rules = [] }] of (await livePolicy(store)).agents) {
    const ids = rules.map(({ id }) => id).filter((id) => TEXT_RULES.includes(id));
    // A hand-written policy may well use one of these two common names, so they alone prove nothing.
    if (ids.every((id) => id === "publish" || id === "no-keys") || rules.some(({ effects }) => effects)) continue;
    yield warning(
      `'${agentId}' has the earlier starter's rules, which match a command's text and miss most destructive ones`,
      `in its policy file, replace ${ids.join(", ")} with ${
        JSON.stringify({ ...ASK_FIRST, review: true })
      }, and apply it`,
    );
  }
}
