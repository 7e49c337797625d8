import { archiveEvidence, detachEvidence } from "../../app/audit/archive_evidence.ts";
import { hint, print, printable, printJson } from "../../host/output.ts";
import { expandHome } from "../../host/paths.ts";
import { progress } from "../../host/progress.ts";
import { defineCommand, UsageError } from "../command.ts";
import { jsonFlag, optional, type Parameter, text, toggle } from "../flags.ts";
import { pastTime } from "../past_time.ts";
import { gateFlags, readGateFor } from "./common.ts";

const DAY_SECS = 86_400;

/**
 * Returns a flag for a cutoff time. An age in days or weeks is rounded down to midnight UTC, so that a scheduled job
 * creates segments once a day however often it runs.
 */
function cutoff(brief: string): Parameter<number | undefined> {
  const time = pastTime(brief);
  const parse = (input: string): number => {
    const ts = time.parse(input);
    return /^\d+[dw]$/.test(input) ? ts - ts % DAY_SECS : ts;
  };
  return optional({ ...time, parse });
}

export default defineCommand({
  brief: "Move old evidence out of the store, into signed, compressed segments",
  details: "It also deletes ended conversations' leases and settled rows. It is safe while the gate runs. Audits and " +
    "reports still read the segments, so --detach them before you move or delete any.",
  examples: ["archive --before 30d", "archive --before 30d --to /mnt/evidence", "archive --detach 400d"],
  flags: {
    before: cutoff("Archive what is older than this, such as 30d or 2027-01-31"),
    to: optional(text("DIR", "Where to put the segments (`archive` beside the store by default)")),
    detach: cutoff("Sign a boundary after the segments older than this, so that they can be moved or deleted"),
    compact: toggle("Return all free space to the disk; admissions wait while a large store is rewritten"),
    json: jsonFlag,
    ...gateFlags,
  },
  async run({ before, to, detach, compact, json }, { name }) {
    if (before === undefined && detach === undefined) throw new UsageError("give --before, such as --before 30d");
    if (before === undefined && (to !== undefined || compact)) throw new UsageError("--to and --compact need --before");
    if (to === "") throw new UsageError("--to needs a directory");
    await using gate = await readGateFor({});
    const dir = to && expandHome(to);
    const archived = before === undefined
      ? undefined
      : await archiveEvidence(gate, { beforeTs: before, dir, compact, progress });
    const detached = detach === undefined ? undefined : await detachEvidence(gate, { beforeTs: detach, progress });
    const files = detached?.paths.flatMap((path) => [`${path}.jsonl.gz`, `${path}.json`]) ?? [];
    if (json) {
      const { keepsFreeSpace: _, ...counts } = archived ?? {};
      const boundary = detached && { through_seq: detached.throughSeq, boundary: detached.boundaryPath, files };
      return printJson({ version: 1, archived: archived ? counts : null, detached: boundary ?? null });
    }
    if (archived !== undefined) {
      const { records, segments, bytes, leases, rows } = archived;
      print(`${name} archived records=${records} segments=${segments} bytes=${bytes} leases=${leases} rows=${rows}`);
      if (segments > 0) hint(printable(`The segments are in ${archived.dir}. Back that directory up with the store.`));
      if (archived.keepsFreeSpace && segments > 0) {
        hint(
          "This store predates Heddle 1.0, so its file shrinks only after one --compact. New records reuse the space.",
        );
      }
    }
    if (detach === undefined) return;
    print(`${name} detached segments=${detached?.paths.length ?? 0}`);
    for (const file of files) print(printable(file));
    if (detached) hint(printable(`You may now move or delete those files. Keep ${detached.boundaryPath}`));
  },
});
