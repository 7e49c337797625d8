import { bindAgent } from "../../app/join/bind_agent.ts";
import { openShuttle } from "../../app/open_shuttle.ts";
import { print, printable, warn } from "../../host/output.ts";
import { progress } from "../../host/progress.ts";
import { defineCommand } from "../command.ts";
import { optional, text } from "../flags.ts";
import { readKeys } from "../read_keys.ts";
import { agentFlags, openGateFor } from "./common.ts";

export default defineCommand({
  brief: "Let a workflow run's state decide which of its tools an agent may use",
  details: "The agent and its descendants then have only the tools that their policy allows and the run's state " +
    "lists under 'states'. Binding again replaces the binding atomically, and picks up new keys.",
  examples: ["bind --agent coder --run release-42", "bind --agent coder --run release-42 --keys keys.ttl"],
  flags: {
    ...agentFlags,
    run: text("RUN", "The run's id"),
    keys: optional(text("FILE", "The public keys to trust for restricted steps, in place of the key directory's")),
  },
  async run(values, { name }) {
    const { agent: agentId, run, keys } = values;
    const registrations = await readKeys(keys);
    await using gate = await openGateFor(values);
    using shuttle = openShuttle({ progress });
    const { state, tools, signers, warnings } = await bindAgent(gate, shuttle, { agentId, run, registrations });
    print(printable(`${name} bound ${agentId} run=${run} state=${state} tools=${tools.join(",") || "-"}`));
    for (const { agent, key } of signers) print(printable(`  trusts ${agent} ${key}`));
    for (const warning of warnings) warn(printable(`warning: ${warning}`));
  },
});
