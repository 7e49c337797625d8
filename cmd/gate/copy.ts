import { copyStore } from "../../gate/recovery/copy_store.ts";
import { gateSettings } from "../../gate/store/settings.ts";
import { hint, print } from "../../host/output.ts";
import { defineCommand, UsageError } from "../command.ts";
import { optional, text } from "../flags.ts";
import { gateFlags } from "./common.ts";

export default defineCommand({
  brief: "Move the SQLite store into PostgreSQL, with all its evidence",
  details: "Stop every process that uses the store first. The SQLite file is kept, but can then only be audited.",
  examples: ["copy --to postgres://heddle@db.example.com/fleet"],
  flags: {
    to: optional(text("URL", "The new store; by default HEDDLE_STORE, which keeps a password out of ps")),
    ...gateFlags,
  },
  async run({ to }, { name }) {
    const settings = gateSettings();
    const url = to ?? settings.storeUrl;
    if (url === undefined) throw new UsageError("give --to, or set HEDDLE_STORE");
    const copied = await copyStore(settings, url);
    print(`${name} copied ${copied.name} rows=${copied.rows} records=${copied.records}`);
    if (to !== undefined) hint("Set HEDDLE_STORE to that URL wherever the gate runs.");
    hint("If this host has a workflow log, `heddle move-log` moves that too.");
  },
});
