import { print, printable } from "../../host/output.ts";
import { adoptUnsigned, unsignedRecords } from "../../shuttle/keys/adopt.ts";
import { defineCommand } from "../command.ts";
import { toggle } from "../flags.ts";
import { openToSign, signingFlags } from "./common.ts";

export default defineCommand({
  brief: "Accept the log's unsigned definitions and rotations, as the operator",
  details: "The first write after an upgrade does this by itself. Later, read each record first: it may be forged.",
  examples: ["keys adopt --dry-run", "keys adopt"],
  flags: { ...signingFlags, dryRun: toggle("List the records, and sign nothing") },
  async run(values) {
    using shuttle = openToSign(values);
    const { log } = shuttle;
    await log.refresh();
    const found = await unsignedRecords(log);
    if (found.length === 0) return print("there is nothing to adopt");
    for (const { seq, what } of values.dryRun ? found : await log.locked(() => adoptUnsigned(shuttle))) {
      print(printable(`${values.dryRun ? "would adopt" : "adopted"} ${what} (${log.locate(seq)})`));
    }
  },
});
