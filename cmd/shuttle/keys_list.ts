import { Failure } from "../../host/failure.ts";
import { print, printable, printJson } from "../../host/output.ts";
import { type KnownKey, listKeys } from "../../shuttle/keys/manage_keys.ts";
import { keyList } from "../../shuttle/keys/registration.ts";
import { defineCommand, UsageError } from "../command.ts";
import { jsonFlag, optional, text } from "../flags.ts";
import { openShuttleFor, shuttleFlags } from "./common.ts";

export default defineCommand({
  brief: "List the public keys in the key directory and in the log",
  details: "Once you have checked whose keys they are, the JSON serves as `heddle audit --keys FILE`.",
  examples: ["keys list", "keys list --json > keys.json", "keys list --key-of ann"],
  flags: {
    ...shuttleFlags,
    keyOf: optional(text("AGENT", "Print only the public key of this agent's key file, as a policy file needs it")),
    json: jsonFlag,
  },
  async run(values) {
    if (values.json && values.keyOf !== undefined) throw new UsageError("give either --key-of or --json");
    using shuttle = openShuttleFor(values);
    const known = await listKeys(shuttle);
    if (values.keyOf !== undefined) return print(activeKey(known, values.keyOf));
    if (values.json) return printJson(keyList(known));
    for (const each of known) print(`${printable(each.agent)}\t${printable(each.key)}\t${describeKey(each)}`);
  },
});

/** Returns the key that an agent signs with here. A key that only the log names could be a forger's. */
function activeKey(known: readonly KnownKey[], agent: string): string {
  const found = known.find((each) => each.agent === agent && each.hasPrivateKey && each.retiredAtSeq === undefined);
  if (found !== undefined) return found.key;
  throw new Failure("not_found", `'${agent}' has no active key in the key directory; \`keys list\` shows who has one`);
}

function describeKey({ hasPrivateKey, isConfirmed, retiredAtSeq }: KnownKey): string {
  if (retiredAtSeq === undefined) return hasPrivateKey ? "active" : "no private key here";
  return `retired at record ${retiredAtSeq}${isConfirmed ? "" : ", by the log alone"}`;
}
