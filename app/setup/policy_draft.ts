// The policy file that `init`, `setup` and `wrap` add agents to.
import { type FileText, readText } from "../../gate/adapters/hooks/settings_file.ts";
import { runTests } from "../../gate/admit/run_policy_tests.ts";
import { applyPolicy } from "../../gate/policy/apply_policy.ts";
import { type ParsedPolicy, parsePolicy } from "../../gate/policy/parse_policy.ts";
import type { PolicyFile } from "../../gate/policy/policy_schema.ts";
import { emptyPolicy, entryOf, type Starter, withKept, withStarter } from "../../gate/policy/starter.ts";
import { Failure } from "../../host/failure.ts";
import { canonical } from "../../seal/json.ts";
import { withWorkflows } from "../load_policy.ts";
import { policyInForce } from "../policy_in_force.ts";
import { findGate } from "../read_gate.ts";

/** A policy file's current contents, and the text that will replace them. */
export interface PolicyDraft {
  readonly file: FileText;
  readonly text: string;
  readonly agents: PolicyFile["agents"];
}

/**
 * Reads a policy file into a draft. If there is no file, the draft starts from the policy in force, because applying a
 * file replaces the whole of the last one. `starter` is added if its agent is absent, or is in force with exactly the
 * starter's policy.
 * @throws {Failure} `bad_request`, with the position of each mistake.
 */
export async function openDraft(path: string, starter: Starter): Promise<PolicyDraft> {
  const file = readText(path);
  let { text } = file;
  if (text.trim() === "") {
    const { agents, notify, approvers } = await policyInForce();
    const others = agents.filter(([id, entry]) =>
      id !== starter.agentId || canonical(entry) !== canonical(entryOf(starter))
    );
    text = withKept(emptyPolicy("heddle gate"), { agents: others, notify, approvers });
  }
  const draft = { file, text, agents: (await parsePolicy(text, path)).file.agents };
  return Object.hasOwn(draft.agents, starter.agentId) ? draft : addTo(draft, starter);
}

/** Returns the draft with one more agent. */
export function addTo(draft: PolicyDraft, starter: Starter): PolicyDraft {
  const agents = { ...draft.agents, [starter.agentId]: entryOf(starter) };
  return { ...draft, agents, text: withStarter(draft.text, starter) };
}

/**
 * Checks that a draft passes its tests, and that applying it would only create agents. The operator must make any other
 * change with `apply`, because the file may be older than the policy in force.
 * @throws {Failure} `bad_request`.
 */
export async function checkDraft({ file: { path }, text }: PolicyDraft): Promise<ParsedPolicy> {
  const policy = await withWorkflows(await parsePolicy(text, path));
  if ((await runTests(policy)).some(({ passed }) => !passed)) {
    throw new Failure("bad_request", `a test in '${path}' would fail; \`heddle gate test\` on that file may show why`);
  }
  await using gate = await findGate();
  const { agents = [], approverChanges = [], notifyChanged } = await gate?.read((it) => applyPolicy(it, policy)) ?? {};
  const differences = [
    ...agents.flatMap(({ id, result, changes }) =>
      result === "created" ? [] : changes.map((it) => `agent ${id}: ${it}`)
    ),
    ...approverChanges,
    ...notifyChanged ? ["notify"] : [],
  ];
  if (differences.length === 0) return policy;
  const advice =
    "apply it yourself with `heddle gate apply`, name the file in force with --policy, or name a new --agent";
  const lines = [`'${path}' would change the policy in force:`, ...differences.map((line) => `  ${line}`), advice];
  throw new Failure("bad_request", lines.join("\n"));
}
