import { kill } from "../../gate/controls/stop.ts";
import { print } from "../../host/output.ts";
import { verb } from "../verb.ts";
import { agentFlags, control } from "./common.ts";

export default verb({
  brief: "Stop an agent and all its descendants for good",
  examples: ["kill --agent worker"],
  flags: agentFlags,
  async run(values, { name }) {
    const { revoked, swarm } = await control(values, (ledger) => kill(ledger, values.agent));
    print(`${name} killed ${values.agent} revoked=${revoked} swarm=${swarm}`);
  },
});
