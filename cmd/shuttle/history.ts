import { Failure } from "../../host/failure.ts";
import { printable, printJsonArray, printLines } from "../../host/output.ts";
import { type Entry, isRunRecord, type RunRecord } from "../../shuttle/model/record.ts";
import { describeDamage } from "../../shuttle/model/run.ts";
import { readRun } from "../../shuttle/runs/read_run.ts";
import { jsonFlag, text } from "../flags.ts";
import { verb } from "../verb.ts";
import { openShuttleFor, shuttleFlags } from "./common.ts";

export default verb({
  brief: "Show each record of a run: who did what, and when",
  details: "The columns are the record's number in the log, its time, its agent, the move, and notes.",
  examples: ["history bug-17", "history bug-17 --json"],
  args: { run: text("RUN", "The run's id") },
  flags: { ...shuttleFlags, json: jsonFlag },
  async run(values) {
    using shuttle = openShuttleFor(values);
    const { id, damage } = await readRun(shuttle, values.run);
    const entries = Iterator.from(shuttle.log.entriesOf(id));
    await (values.json ? printJsonArray(entries) : printLines(entries.map((entry) => line(entry, damage?.seq))));
    if (damage !== undefined) throw new Failure("log_corrupt", `log corrupt: ${describeDamage(id, damage)}`);
  },
});

function line({ seq, record }: Entry, damagedSeq: number | undefined): string {
  if (!isRunRecord(record)) return `${seq}\t-\t-\tunreadable\tDAMAGED`;
  const notes = [
    seq === damagedSeq && "DAMAGED",
    record.seal === undefined && "unsealed",
    ...["reason", "evidence", "data", "once", "admission"].map((field) =>
      record[field] !== undefined && `${field}=${JSON.stringify(record[field])}`
    ),
  ].filter(Boolean).join(" ");
  return [seq, record.at, record.agent ?? "-", move(record), notes].map((cell) => printable(String(cell))).join("\t")
    .trimEnd();
}

function move(record: RunRecord): string {
  if (record.type === "transition") return `${record.from} -[${record.step}]-> ${record.to}`;
  return record.type === "start" ? `started '${record.definition}' in ${record.state}` : "cancelled";
}
