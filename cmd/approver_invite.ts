import { invite } from "../app/console/links.ts";
import { requireToken } from "../gate/model/token.ts";
import { Failure } from "../host/failure.ts";
import { hint, print } from "../host/output.ts";
import { stopSignal } from "../host/process_group.ts";
import { defineCommand } from "./command.ts";
import { requireOrigin } from "./console_origin.ts";
import { duration, text, withDefault } from "./flags.ts";

export default defineCommand({
  brief: "Print a link that enrols a person's passkey, then wait and print its public key",
  details: "The console must be running. The key approves nothing until you list it under 'approvers' in the policy.",
  examples: ["invite ann", "invite bob --expires 1d"],
  failureExit: 1,
  args: { approver: text("NAME", "The person's name in the policy file") },
  flags: { expires: withDefault(duration("How long the link works"), "1h") },
  async run({ approver, expires }) {
    requireToken("approver's name", approver);
    using stop = stopSignal();
    using invitation = invite(requireOrigin(undefined), { approver, secs: expires });
    print(invitation.url);
    hint(`Send that link to ${approver} alone. It works once, and only while this command waits.`);
    const key = await invitation.passkey(stop.signal);
    if (key === undefined) throw new Failure("failed", `${approver} enrolled no passkey, and the link no longer works`);
    print(`${JSON.stringify(approver)}: [${JSON.stringify(key)}]`);
    hint(`Add that line under "approvers" in the policy file, then run \`heddle gate apply\`.`);
  },
});
