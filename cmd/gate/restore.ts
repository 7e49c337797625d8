import { restore } from "../../gate/recovery/backup.ts";
import { gateSettings } from "../../gate/store/settings.ts";
import { osUser } from "../../host/os_user.ts";
import { print, printable } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { text } from "../flags.ts";
import { gateFlags } from "./common.ts";

export default defineCommand({
  brief: "Restore a backup, without undoing a later kill or reviving a used approval",
  details:
    "Stop every process that uses the store first. Leave the JSONL file in place: it records what happened since.",
  examples: ["restore /var/backups/gate.db"],
  flags: gateFlags,
  args: { file: text("FILE", "A file that `backup` wrote") },
  async run({ file }, { name, prefix }) {
    const { replayed, paused, hasGap, halted } = await restore(gateSettings(), {
      path: file,
      actor: `user:${osUser()}`,
    });
    print(`${name} restored ${printable(file)} replayed=${replayed}`);
    for (const agent of paused) {
      print(`paused ${agent}: its settings changed after the backup; set them again, then resume it`);
    }
    const why = hasGap ? "the JSONL file does not tell all that happened after the backup" : "a restore lifts no halt";
    if (halted) print(`halted: ${why}; check, then \`${prefix} unhalt\``);
  },
});
