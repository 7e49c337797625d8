import { openGate } from "../app/open_gate.ts";
import { changedFiles, changeFile, restoreFile } from "../app/setup/change_record.ts";
import { chooseAgent } from "../app/setup/choose_agent.ts";
import { findHosts, presentHook } from "../app/setup/find_hosts.ts";
import { planUndo } from "../app/setup/plan_undo.ts";
import { checkDraft, openDraft } from "../app/setup/policy_draft.ts";
import { SAMPLES, tryHook } from "../app/setup/try_hook.ts";
import { setupStarter } from "../gate/adapters/hooks/host_starter.ts";
import { HOST_NAMES, type HostName, HOSTS } from "../gate/adapters/hooks/hosts.ts";
import { planInstall } from "../gate/adapters/hooks/install_hook.ts";
import { requireLasting } from "../gate/adapters/hooks/require_lasting.ts";
import type { FileChange, FileText } from "../gate/adapters/hooks/settings_file.ts";
import { applyPolicy } from "../gate/policy/apply_policy.ts";
import { Failure, messageOf } from "../host/failure.ts";
import { print, printable } from "../host/output.ts";
import { IS_WINDOWS } from "../host/paths.ts";
import { matches } from "../host/pattern.ts";
import { shellQuote } from "../host/shell_quote.ts";
import { defineCommand, UsageError } from "./command.ts";
import { canConfirm, confirm } from "./confirm.ts";
import { choice, optional, text, toggle } from "./flags.ts";
import { hookEntry } from "./gate/hook_entry.ts";
import { DEFAULT_WAIT_SECS } from "./gate/hook_flags.ts";
import { policyFlag, policyPath, shortPath } from "./gate/policy_flag.ts";

const NEXT = `
  heddle log               what your agents did
  heddle gate review       answer a call that is held for you
  heddle gate halt         the emergency stop; \`heddle gate unhalt\` lifts it, while a kill is final
  heddle gate wrap FILE    put the servers of an MCP configuration behind the gate
  heddle setup --undo      put every file back`;

/** The changes to make for one host. If `skipped` is set there are none, and it says why. */
interface HostPlan {
  readonly host: HostName;
  readonly changes: FileChange[];
  readonly skipped?: string;
}

type Consent = { yes: boolean; dryRun: boolean };

export default defineCommand({
  brief: "Put your coding agents behind the gate, or take them out again",
  details: "It finds them, shows what it will change and asks. Then it writes and applies one policy file, installs " +
    "the hooks, and tries each. Running it again is safe, and never undoes a kill.",
  examples: ["setup", "setup --dry-run", "setup --undo"],
  flags: {
    yes: toggle("Do not ask"),
    dryRun: toggle("Show what would change, and change nothing"),
    undo: toggle("Put back every file that setup and `gate wrap` changed. The records stay"),
    fresh: toggle("Start again under a new agent, as after a kill"),
    agent: optional(text("ID", "The agent; by default that of the installed hooks, or else coder")),
    host: optional(choice(HOST_NAMES, "Set up only this coding agent, found or not")),
    policy: policyFlag,
  },
  failureExit: 1,
  async run(values) {
    if (values.undo) {
      if (!values.fresh && (values.agent ?? values.host ?? values.policy) === undefined) return undo(values);
      throw new UsageError("--undo undoes everything, and takes only --yes and --dry-run");
    }
    if (IS_WINDOWS) throw new Failure("bad_request", "hooks need a POSIX shell and paths; run the host under WSL");
    const hosts = values.host === undefined ? findHosts() : [values.host];
    if (hosts.length === 0) {
      const advice = "name one with --host, or for MCP servers alone use `heddle gate wrap FILE`";
      throw new Failure("not_found", `found none of ${HOST_NAMES.join(", ")}; ${advice}`);
    }
    const agent = await chooseAgent(values);
    const draft = await openDraft(policyPath(values.policy), setupStarter(agent));
    const policy = await checkDraft(draft);
    const holdsShell = (host: HostName): boolean =>
      draft.agents[agent]?.tools?.some((tool) => matches(tool, HOSTS[host].shellTools[0] ?? "")) ?? true;
    const unfit = hosts.find((host) => !holdsShell(host) && presentHook(host)?.agentId !== agent);
    if (unfit !== undefined) {
      throw new Failure("bad_request", `agent '${agent}' lacks the tools of ${unfit}; add --fresh, or --agent NAME`);
    }
    const plans = hosts.map((host) =>
      planHost(host, agent, { mayReplace: values.fresh || values.agent !== undefined })
    );

    const isNew = draft.text !== draft.file.text;
    say(`policy of agent '${agent}'`);
    say(isNew ? `${fileLine(draft.file)}, and apply it` : `  ${shortPath(draft.file.path)} stays as it is`);
    for (const { host, changes, skipped } of plans) {
      say(host);
      for (const { file, note } of changes) say(fileLine(file) + (note === undefined ? "" : `: ${note}`));
      if (changes.length === 0) say(skipped === undefined ? "  has its hook" : `  NOT SET UP: ${skipped}`);
    }
    const changesFiles = isNew || plans.some(({ changes }) => changes.length > 0);
    if ((changesFiles || values.dryRun) && !mayGoOn(values)) return values.dryRun ? 0 : 1;

    changeFile("policy", draft.file, draft.text);
    {
      await using gate = await openGate();
      await gate.control((ledger) => applyPolicy(ledger, policy));
      await requireLasting(gate, agent);
    }
    let allWork = true;
    print("");
    for (const plan of plans) allWork = await install(plan) && allWork;
    const wrapped = values.fresh ? changedFiles().filter(({ kind }) => kind === "mcp") : [];
    for (const { path } of wrapped) {
      say(`To move its servers too, run: heddle gate wrap --agent ${agent} ${shellQuote(path)}`);
    }
    print(NEXT);
    return allWork ? 0 : 1;
  },
});

function planHost(host: HostName, agent: string, { mayReplace }: { mayReplace: boolean }): HostPlan {
  const { agentId = agent, isLocal = true, waitSecs: wait = DEFAULT_WAIT_SECS } = presentHook(host) ?? {};
  const skip = (skipped: string): HostPlan => ({ host, changes: [], skipped });
  if (!isLocal) return skip("its hook asks a sidecar, and stays as it is");
  if (agentId !== agent && !mayReplace) return skip(`its hook is for '${agentId}'; --agent ${agent} replaces that`);
  try {
    return { host, changes: planInstall(host, { project: false }, hookEntry({ host, agent, wait })) };
  } catch (error) {
    if (error instanceof Failure) return skip(error.message);
    throw error;
  }
}

/** Installs and tries one hook, and returns whether it works. One host's failure does not stop the others. */
async function install({ host, changes, skipped }: HostPlan): Promise<boolean> {
  let problem = skipped;
  try {
    for (const { file, text } of changes) changeFile(host, file, text);
    problem ??= await tryHook(host);
  } catch (error) {
    problem = messageOf(error);
  }
  if (problem !== undefined) say(`${host}: ${skipped ? "NOT SET UP" : "FAILED"}: ${problem}`);
  else say(`${host}: the hook allowed \`${SAMPLES.allowed}\` and stopped \`${SAMPLES.stopped}\``);
  if (problem === undefined && changes.length > 0) say(`  ${HOSTS[host].afterInstall}`);
  return problem === undefined;
}

function undo(consent: Consent): number {
  const undoings = changedFiles().reverse().map(planUndo);
  if (undoings.length === 0) {
    print("Nothing to undo. A hook from `hook install` comes out with `heddle gate hook uninstall`.");
    return 0;
  }
  for (const { path, words } of undoings) say(`${shortPath(path)}: ${words}`);
  if (!mayGoOn(consent)) return consent.dryRun ? 0 : 1;
  for (const { path, text } of undoings) restoreFile(path, text);
  for (const host of HOST_NAMES.filter(presentHook)) {
    print(`${host} has a hook that setup did not add. To take it out: heddle gate hook uninstall --host ${host}`);
  }
  print("Undone. Start your coding agents again. The records stay, and `heddle log` shows them.");
  return 0;
}

function mayGoOn({ yes, dryRun }: Consent): boolean {
  if (!dryRun && !yes && !canConfirm()) throw new Failure("bad_request", "there is no terminal to ask on; add --yes");
  const agrees = !dryRun && (yes || confirm("\nGo ahead?"));
  if (!agrees) print("Nothing was changed.");
  return agrees;
}

function fileLine({ path, text }: FileText): string {
  return `  ${text === "" ? "create" : "change"} ${shortPath(path)}`;
}

function say(line: string): void {
  print(printable(line));
}
