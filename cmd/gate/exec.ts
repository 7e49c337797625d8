import { openAdmitter } from "../../app/open_admitter.ts";
import { exec } from "../../gate/adapters/exec.ts";
import { Failure } from "../../host/failure.ts";
import { stopSignal } from "../../host/process_group.ts";
import { defineCommand } from "../command.ts";
import { duration, optional, orZero, text } from "../flags.ts";
import { agentFlags } from "./common.ts";

export default defineCommand({
  brief: "Run a command as one call of an agent, and end it when the agent is stopped",
  details:
    "It exits as the command did, or with 1 when the gate denied or ended it. Rules see the command as args.argv.",
  examples: ["exec --agent worker --tool build -- make release"],
  flags: {
    ...agentFlags,
    tool: text("TOOL", "The tool that the command counts as"),
    dest: optional(text("HOST", "The host that it connects to")),
    wait: optional(orZero(duration("How long to wait for a person, if it needs one"))),
    serveSock: optional(text("ADDRESS", "Ask this sidecar, not the store")),
  },
  rest: text("COMMAND", "The command and its arguments, after --"),
  async run({ agent: agentId, tool, dest, wait: waitSecs, serveSock, leaseTtlSecs }, { rest: argv }) {
    using stop = stopSignal();
    const gate = await openAdmitter(serveSock, { idleSecs: leaseTtlSecs });
    const result = await exec(gate, { agentId, tool, dest, argv }, { waitSecs, signal: stop.signal }).finally(() =>
      gate.close()
    );
    if (result.denial === undefined) return result.code;
    const { code, reason, reviewId, reviewState } = result.denial;
    const pending = reviewState === "pending" ? `; it is pending as ${reviewId}` : "";
    throw new Failure(code, `${result.ran ? "ended" : "did not run"} '${argv[0]}': ${reason}${pending}`);
  },
});
