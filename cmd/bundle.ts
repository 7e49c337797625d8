import { writeBundle } from "../app/audit/bundle.ts";
import { hint, print, printable } from "../host/output.ts";
import { progress } from "../host/progress.ts";
import { defineCommand } from "./command.ts";
import { optional, text, toggle } from "./flags.ts";
import { pastTime } from "./past_time.ts";

export default defineCommand({
  brief: "Write everything that an auditor needs to a directory",
  details: "That is the gate's evidence, the workflow log and a signed checkpoint of both. It audits first, and " +
    "writes nothing on a finding.",
  examples: ["bundle for-auditor", "bundle last-quarter --since 90d"],
  args: { dir: text("DIR", "A new or empty directory") },
  flags: {
    since: optional(pastTime("Leave out the gate's calls from before this, such as 90d or 2027-01-01")),
    journal: toggle("Include the journal: each call's arguments, with secrets masked"),
    force: toggle("Write it even though the audit has findings"),
  },
  async run({ dir, force, since, journal }) {
    const { gate, workflows, afterSeq } = await writeBundle(dir, { force, journal, sinceTs: since, progress });
    print(
      printable(
        `bundled ${(gate?.records ?? 0) - afterSeq} gate and ${workflows?.records ?? 0} workflow records in ${dir}`,
      ),
    );
    hint(printable(`Anyone with the public keys can check it: heddle audit ${dir} --keys FILE`));
  },
});
