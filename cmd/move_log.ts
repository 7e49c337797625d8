import { moveLog } from "../app/share_log.ts";
import { print } from "../host/output.ts";
import { progress } from "../host/progress.ts";
import { defineCommand } from "./command.ts";

export default defineCommand({
  brief: "Move this host's workflow log into the PostgreSQL store that HEDDLE_STORE names",
  details: "It audits first, and can be run again after a failure. The file is kept, and takes no more records.\n" +
    "Logs are not merged: move one, and use close-log on the other hosts.",
  examples: ["move-log"],
  flags: {},
  async run() {
    const { name, records } = await moveLog({ progress });
    print(`moved ${records} records to ${name}`);
  },
});
