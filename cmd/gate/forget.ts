import { expireJournal, forgetCalls } from "../../gate/evidence/forget_calls.ts";
import { hasErasedText } from "../../gate/store/sqlite/write_ahead_log.ts";
import { print, printable, warn } from "../../host/output.ts";
import { parentOf } from "../../host/paths.ts";
import { defineCommand, UsageError } from "../command.ts";
import { optional, type Parameter, text } from "../flags.ts";
import { pastTime } from "../past_time.ts";
import { gateFlags, readGateFor } from "./common.ts";

const callNumber: Parameter<number> = {
  placeholder: "CALL",
  brief: "One call, by the number that `heddle log` shows",
  parse(input: string): number {
    if (/^[#c]?\d{1,15}$/.test(input)) return Number(input.replace(/^[#c]/, ""));
    throw new Error("expected a call's number, as `heddle log` shows it");
  },
};

export default defineCommand({
  brief: "Erase calls' arguments from the journal",
  details:
    "Their decisions stay in evidence, and the audit still passes. With several conditions, a call must meet all.",
  examples: ["forget 1042", "forget --agent coder", "forget --before 7d", "forget --before now"],
  args: { call: optional(callNumber) },
  flags: {
    agent: optional(text("ID", "The calls of this agent and its descendants")),
    before: optional(pastTime("The calls before this time, such as 7d or 2026-08-31", "before")),
    ...gateFlags,
  },
  async run(values, { name }) {
    const { agent, before, call } = values;
    if ((agent ?? before ?? call) === undefined) throw new UsageError("name a call, or give --agent or --before");
    await using gate = await readGateFor(values);
    await expireJournal(gate);
    const count = await forgetCalls(gate, { agent, before, call });
    print(`${name} forget: erased ${count} ${count === 1 ? "entry" : "entries"}`);
    const { storeUrl, dbPath } = gate.settings;
    if (storeUrl !== undefined) return;
    const damaged = Deno.readDirSync(parentOf(dbPath)).map(({ name }) => `${parentOf(dbPath)}/${name}`)
      .filter((path) => path.startsWith(`${dbPath}.damaged-`));
    for (const path of damaged) {
      warn(
        printable(`Nothing can be erased in ${path}, which a restore put aside. Delete it when you no longer need it.`),
      );
    }
    if (hasErasedText(dbPath)) {
      warn(
        "Another process is reading the store, so the erased text stays in its files until that ends and the " +
          "gate next writes.",
      );
    }
  },
});
