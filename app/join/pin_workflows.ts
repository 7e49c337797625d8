// Looks up the workflows that a policy file names, so that applying it can pin their definitions and keys.
import type { FoundWorkflow, ParsedPolicy } from "../../gate/policy/parse_policy.ts";
import { Failure } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import { overlap } from "../../host/pattern.ts";
import { readInput } from "../../host/read_input.ts";
import { suggest } from "../../host/suggest.ts";
import { type JsonPath, parseJsonc } from "../../seal/jsonc.ts";
import { checkDefinition, checkRulesOf } from "../../shuttle/definition/check_definition.ts";
import { requireVouched } from "../../shuttle/definition/vouch.ts";
import type { Registration } from "../../shuttle/keys/registration.ts";
import { MAX_VALUE_BYTES } from "../../shuttle/model/record_value.ts";
import { toWorkflow, type Workflow } from "../../shuttle/model/workflow.ts";
import { openShuttle } from "../open_shuttle.ts";
import { readRules } from "./read_rules.ts";
import { keylessSteps, signersFor, trustedKeys } from "./signers.ts";
import { logPlace, openTools } from "./sound_run.ts";
import { supposeRun } from "./suppose_run.ts";

/** Where the workflows and keys come from. */
export interface PinOptions {
  env?: Env;
  /** The public keys to trust for each agent. By default, those in the key directory. */
  registrations?: readonly Registration[];
  /** Definition files to use instead of the log's, when the policy is only being tested. */
  drafts?: readonly string[];
}

/**
 * Returns a policy with the newest version of each workflow that it names, and warnings about steps that nobody can
 * sign.
 * @throws {Failure} `bad_request` for a workflow that is not defined, or none of whose states grants a listed tool.
 */
export async function pinWorkflows(
  policy: ParsedPolicy,
  { env, registrations, drafts = [] }: PinOptions = {},
): Promise<ParsedPolicy & { warnings: string[] }> {
  using shuttle = openShuttle({ env });
  const { log, settings } = shuttle;
  await log.refresh();
  const drafted = await Promise.all(drafts.map(readDraft));
  const keys = await trustedKeys(shuttle, registrations);
  const workflows = new Map<string, FoundWorkflow>();
  const warnings: string[] = [];
  for (const [agentId, agent] of Object.entries(policy.file.agents)) {
    for (const [at, { name, tools }] of agent.workflows?.entries() ?? []) {
      const refuse = (path: JsonPath, what: string): Failure =>
        new Failure("bad_request", `${policy.locate(["agents", agentId, "workflows", at, ...path])}: ${what}`);
      const draft = drafted.find((each) => each.name === name);
      const workflow = draft ?? await log.versions.newest(name);
      if (workflow === undefined) throw refuse(["name"], `unknown workflow '${name}'; run \`define\` first`);
      const granted = [...openTools(workflow).values()].flat();
      const stray = tools.find((tool) => !granted.some((other) => overlap(tool, other)));
      if (stray !== undefined) {
        throw refuse(["tools"], `no state of workflow '${name}' grants '${stray}'${suggest(stray, granted)}`);
      }
      if (workflows.has(name)) continue;
      if (draft === undefined) await requireVouched(log, workflow);
      const signers = signersFor(workflow, keys, settings.namespace);
      const pin = { definition: workflow.digest, ...logPlace(log), signers };
      workflows.set(name, { pin, suppose: (run) => supposeRun(workflow, run) });
      warnings.push(...keylessSteps(workflow, signers, "apply"));
    }
  }
  return { ...policy, workflows, warnings };
}

async function readDraft(path: string): Promise<Workflow> {
  const source = parseJsonc(readInput(path, MAX_VALUE_BYTES), path);
  const { record } = checkDefinition(source);
  await checkRulesOf(record, source, readRules);
  return toWorkflow(record);
}
