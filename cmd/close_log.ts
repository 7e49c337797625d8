import { closeLog } from "../app/share_log.ts";
import { hint, print } from "../host/output.ts";
import { progress } from "../host/progress.ts";
import { defineCommand } from "./command.ts";

export default defineCommand({
  brief: "Close this host's own workflow log, and use the shared one from now on",
  details: "Its runs must have ended. Export it first if you keep a graph. The file is kept.",
  examples: ["close-log"],
  flags: {},
  async run() {
    const { name, records } = await closeLog({ progress });
    print(`closed ${name} at ${records} records`);
    hint("Check it at any time with: heddle audit --local");
  },
});
