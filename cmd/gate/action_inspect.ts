import { fingerprintOf, MAX_ENVELOPE_BYTES, parseEnvelope } from "../../gate/model/exact_action.ts";
import { print, printLines, visible } from "../../host/output.ts";
import { readInput } from "../../host/read_input.ts";
import { canonical } from "../../seal/json.ts";
import { defineCommand } from "../command.ts";
import { text } from "../flags.ts";
import { gateFlags } from "./common.ts";

export default defineCommand({
  brief: "Show an exact action and its fingerprint",
  examples: ["action inspect --file refund.json"],
  flags: { file: text("FILE", "The action's envelope"), ...gateFlags },
  async run({ file }) {
    const envelope = parseEnvelope(readInput(file, MAX_ENVELOPE_BYTES));
    print(`fingerprint=${fingerprintOf(envelope)}`);
    const shown = { ...envelope, arguments: JSON.parse(canonical(envelope.arguments)) };
    await printLines(JSON.stringify(shown, null, 2).split("\n").map(visible));
  },
});
