import { print, printable, printJson } from "../../host/output.ts";
import { type KnownKey, listKeys } from "../../shuttle/keys/manage_keys.ts";
import { keyList } from "../../shuttle/keys/registration.ts";
import { defineCommand } from "../command.ts";
import { jsonFlag } from "../flags.ts";
import { openShuttleFor, shuttleFlags } from "./common.ts";

export default defineCommand({
  brief: "List the public keys in the key directory and in the log",
  details: "Once you have checked whose keys they are, the JSON serves as `heddle audit --keys FILE`.",
  examples: ["keys list", "keys list --json > keys.json"],
  flags: { ...shuttleFlags, json: jsonFlag },
  async run(values) {
    using shuttle = openShuttleFor(values);
    const known = await listKeys(shuttle);
    if (values.json) return printJson(keyList(known));
    for (const each of known) print(`${printable(each.agent)}\t${printable(each.key)}\t${describeKey(each)}`);
  },
});

function describeKey({ hasPrivateKey, isConfirmed, retiredAtSeq }: KnownKey): string {
  if (retiredAtSeq === undefined) return hasPrivateKey ? "active" : "no private key here";
  return `retired at record ${retiredAtSeq}${isConfirmed ? "" : ", by the log alone"}`;
}
