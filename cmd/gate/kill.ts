import { killAgent } from "../../gate/controls/kill_agent.ts";
import { print } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { agentFlags, openGateFor } from "./common.ts";

export default defineCommand({
  brief: "Stop an agent and all its descendants for good",
  examples: ["kill --agent worker"],
  flags: agentFlags,
  async run(values, { name }) {
    await using gate = await openGateFor(values);
    const { revoked, swarm } = await killAgent(gate, values.agent);
    print(`${name} killed ${values.agent} revoked=${revoked} swarm=${swarm}`);
  },
});
