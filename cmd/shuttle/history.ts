import { Failure } from "../../host/failure.ts";
import { print, printable, printJsonArray, printLines } from "../../host/output.ts";
import { describeFields } from "../../shuttle/model/fields.ts";
import { type Entry, isRunRecord, type RunRecord } from "../../shuttle/model/record.ts";
import { describeDamage } from "../../shuttle/model/run.ts";
import { readRun } from "../../shuttle/runs/read_run.ts";
import { defineCommand } from "../command.ts";
import { jsonFlag, text } from "../flags.ts";
import { isRemote, openShuttleFor, shuttleFlags, sidecarFlag } from "./common.ts";

export default defineCommand({
  brief: "Show each record of a run: who did what, and when",
  details: "The columns are the record's number in the log, its time, its agent, the move, and notes.",
  examples: ["history bug-17", "history bug-17 --json"],
  args: { run: text("RUN", "The run's id") },
  flags: { ...shuttleFlags, json: jsonFlag, serveSock: sidecarFlag },
  async run(values) {
    const { run: id } = values;
    using shuttle = isRemote(values) ? undefined : openShuttleFor(values);
    const { damage, fields = {}, entries: records } = shuttle
      ? { ...await readRun(shuttle, id), entries: await shuttle.log.entriesOf(id) }
      : await askSidecar(id, values);
    const entries = Iterator.from(records);
    await (values.json ? printJsonArray(entries) : printLines(entries.map((entry) => line(entry, damage?.seq))));
    if (damage !== undefined) throw new Failure("log_corrupt", `log corrupt: ${describeDamage(id, damage)}`);
    const facts = values.json ? [] : describeFields(fields);
    if (facts.length > 0) print(printable(`fields: ${facts.join(" ")}`));
  },
});

async function askSidecar(run: string, remote: { serveSock?: string }) {
  const { remoteHistory, remoteStatus } = await import("../../app/join/remote_runs.ts");
  return {
    entries: await remoteHistory(run, remote),
    fields: (await remoteStatus(run, remote)).fields,
    damage: undefined,
  };
}

function line({ seq, record }: Entry, damagedSeq: number | undefined): string {
  if (!isRunRecord(record)) return `${seq}\t-\t-\tunreadable\tDAMAGED`;
  const notes = [
    seq === damagedSeq && "DAMAGED",
    record.seal === undefined && "unsealed",
    ...["reason", "evidence", "data", "once", "approved_by", "admission"].map((field) =>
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
