import { backup } from "../../gate/recovery/backup.ts";
import { gateSettings } from "../../gate/store/settings.ts";
import { print, printable } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { text, toggle } from "../flags.ts";
import { gateFlags, readGateFor } from "./common.ts";

export default defineCommand({
  brief: "Copy the store to a new file, while it is in use or not",
  examples: ["backup /var/backups/gate.db"],
  flags: { journal: toggle("Include the journal, which `forget` cannot then erase from the copy"), ...gateFlags },
  args: { file: text("FILE", "The copy") },
  async run(values, { name }) {
    // On PostgreSQL, `backup` only prints advice, so it does not matter whether a store exists.
    await using gate = await readGateFor(values, { orEmpty: gateSettings().storeUrl !== undefined });
    backup(gate.settings, values.file, values);
    print(`${name} backup ${printable(values.file)}`);
  },
});
