import { runHook } from "../../app/run_hook.ts";
import { requireHookAgent } from "../../gate/adapters/hooks/answer_event.ts";
import { explainDenial, explainPrompt } from "../../gate/adapters/hooks/explain_denial.ts";
import { HOSTS } from "../../gate/adapters/hooks/hosts.ts";
import { type HookEvent, parseEvent } from "../../gate/adapters/hooks/parse_event.ts";
import { denyFor } from "../../gate/admit/deny_for.ts";
import type { Denial } from "../../gate/model/verdict.ts";
import { Failure } from "../../host/failure.ts";
import { printable, warn, write } from "../../host/output.ts";
import { processEnv } from "../../host/paths.ts";
import { readStdin } from "../../host/read_input.ts";
import { defineCommand } from "../command.ts";
import { optional, text, toggle } from "../flags.ts";
import { COMMAND_NAMES } from "../routes.ts";
import { GRACE_SECS, hookFlags, sidecarOf } from "./hook_flags.ts";

/** The one exit code on which every host blocks a call. */
const BLOCK_EXIT = 2;
/** An event after a call carries its whole result. */
const MAX_EVENT_BYTES = 64 << 20;
const WATCH_MS = 20;

export default defineCommand({
  brief: "Decide one tool call of a coding agent, read from its host's event on standard input",
  details: "The host runs this, once `hook install` has put it in its settings; `hook uninstall` takes it out.\n" +
    "A denial and any failure exit 2, with the reason on standard error.",
  examples: ["hook --host claude-code --agent coder", "hook install --host claude-code --agent coder"],
  flags: {
    ...hookFlags,
    settings: optional(text("FILE", "A settings file to guard beside the usual ones")),
    postgres: toggle("Fail when HEDDLE_STORE is unset, instead of using a local store"),
  },
  failureExit: BLOCK_EXIT,
  async run(values, { prefix }) {
    const { agent: agentId, wait: waitSecs, settings: settingsFile } = values;
    const sidecar = sidecarOf(values);
    let host = HOSTS[values.host];
    let event: HookEvent | undefined;
    const block = (denial: Denial): never => {
      const ran = `The call has run, so do not repeat it. Heddle could not record that: ${denial.reason}`;
      const reason = printable(event?.outcome === undefined ? explainDenial(denial, prefix, agentId) : ran);
      warn(reason);
      if (host.refusal !== undefined) write(`${JSON.stringify(host.refusal(reason))}\n`);
      Deno.exit(BLOCK_EXIT);
    };
    const giveUp = (why: string): never => block(denyFor(new Failure("store_unavailable", why)));
    watch(waitSecs + GRACE_SECS, giveUp);
    try {
      requireHookAgent(agentId);
      if (values.postgres && processEnv("HEDDLE_STORE") === undefined) {
        giveUp("the host was started without HEDDLE_STORE");
      }
      event = parseEvent(values.host, await readStdin(MAX_EVENT_BYTES));
      host = HOSTS[event.host];
      if (event.host !== values.host) {
        const { hasOwnHook } = await import("../../gate/adapters/hooks/install_hook.ts");
        // That hook is sent the same call, which must count once.
        if (hasOwnHook(event.host, agentId)) return write(host.noOpinion);
      }
      const answer = await runHook(event, {
        host,
        agentId,
        waitSecs,
        sidecar,
        commandNames: COMMAND_NAMES,
        settingsFile,
      });
      if (answer?.decision === "deny") block(answer);
      if (answer?.decision === "ask") {
        const asking = { permissionDecision: "ask", permissionDecisionReason: printable(explainPrompt(answer)) };
        return write(`${JSON.stringify({ hookSpecificOutput: { hookEventName: host.beforeEvent, ...asking } })}\n`);
      }
    } catch (error) {
      block(denyFor(error));
    }
    write(host.noOpinion);
  },
});

/**
 * Calls `giveUp` when the time limit passes or the parent process exits. A host runs the tool if its own timeout
 * expires, so this one must expire first. A host that abandons a held call may kill only the hook's shell, and an
 * approval that comes later must stay unused.
 */
function watch(limitSecs: number, giveUp: (why: string) => never): void {
  const parentPid = Deno.ppid;
  const look = (): void => {
    if (performance.now() > limitSecs * 1000) giveUp(`the hook had no answer after ${limitSecs} s`);
    if (Deno.ppid !== parentPid) giveUp("the host has gone");
    // setTimeout would take 5 ms to load.
    AbortSignal.timeout(WATCH_MS).addEventListener("abort", look);
  };
  look();
}
