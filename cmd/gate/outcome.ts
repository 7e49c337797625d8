import { OUTCOMES } from "../../gate/model/call.ts";
import { Failure } from "../../host/failure.ts";
import { print } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { choice, text } from "../flags.ts";
import { gateFlags, openGateFor } from "./common.ts";

export default defineCommand({
  brief: "Record how an admitted call ended, when its caller did not report that",
  examples: ["outcome c42 ok"],
  flags: gateFlags,
  args: { id: text("CALL", "The call, as `calls --unknown` lists it"), outcome: choice(OUTCOMES, "How it ended") },
  async run(values) {
    const { id, outcome } = values;
    await using gate = await openGateFor(values);
    if (await gate.reportOutcome(id, outcome)) return print(`call=${id} outcome=${outcome}`);
    throw new Failure(
      "not_found",
      `no call '${id}' is waiting for its outcome; \`calls --unknown\` lists those that are`,
    );
  },
});
