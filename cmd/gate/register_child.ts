import { registerChild } from "../../gate/controls/leases.ts";
import { Failure } from "../../host/failure.ts";
import { print } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { optional, text } from "../flags.ts";
import { agentFlags, control } from "./common.ts";

export default defineCommand({
  brief: "Create a child lease, which can never do more than its parent",
  examples: ["register-child --parent worker --agent worker/helper"],
  flags: {
    parent: text("ID", "The parent"),
    ...agentFlags,
    swarmTaskId: optional(text("ID", "Your own name for the child's task")),
  },
  async run(values) {
    const { parent: parentId, agent: childId, swarmTaskId } = values;
    const live = await control(values, (ledger) => registerChild(ledger, { parentId, childId, swarmTaskId }));
    print(`agent=${childId} parent=${parentId} live=${live}`);
    if (!live) {
      throw new Failure("child_inactive", `agent '${childId}' is not live; see \`status\` for it and its parent`);
    }
  },
});
