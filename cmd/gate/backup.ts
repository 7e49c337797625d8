import { backup } from "../../gate/recovery/backup.ts";
import { print, printable } from "../../host/output.ts";
import { text } from "../flags.ts";
import { verb } from "../verb.ts";
import { gateFlags, openGateFor } from "./common.ts";

export default verb({
  brief: "Copy the store to a new file, while it is in use or not",
  examples: ["backup /var/backups/gate.db"],
  flags: gateFlags,
  args: { file: text("FILE", "The copy") },
  async run(values, { name }) {
    await using gate = await openGateFor(values);
    backup(gate.settings, values.file);
    print(`${name} backup ${printable(values.file)}`);
  },
});
