import { acceptOffers, difference, type PinReport, pinReports } from "../../gate/adapters/mcp/pin_report.ts";
import { Failure } from "../../host/failure.ts";
import { hint, print, printable, printJsonArray } from "../../host/output.ts";
import { defineCommand, UsageError } from "../command.ts";
import { jsonFlag, list, optional, text } from "../flags.ts";
import { signAs } from "./approver.ts";
import { signerFlags } from "./approver_flags.ts";
import { gateFlags, readGateFor } from "./common.ts";

const LOST_TEXT = "Its text was lost in a restore. It is shown once the server lists its tools again.";

export default defineCommand({
  brief: "Show MCP tools that are withheld because they are new or have changed, and accept them",
  examples: ["pins", "pins --accept p-3f9a1c0b7d2e", "pins --accept github --agent coder"],
  flags: {
    agent: optional(text("ID", "Only this agent's tools")),
    accept: optional(
      list("Accept the definitions that were shown with these ids, or all that these servers now offer"),
    ),
    json: jsonFlag,
    ...signerFlags,
    ...gateFlags,
  },
  async run(values, { prefix }) {
    const { agent, accept, json } = values;
    if (accept !== undefined && json) throw new UsageError("give either --accept or --json");
    await using gate = await readGateFor(values, { orEmpty: true });
    if (json) return await printJsonArray(pinReports(gate, agent));
    const reports = await Array.fromAsync(pinReports(gate, agent));
    const withheld = reports.filter(({ id }) => id !== undefined);
    if (accept !== undefined) {
      const ids = accept.flatMap((word) => offersNamed(word, withheld));
      for (const pin of await acceptOffers(gate, ids, (subjects) => signAs(gate, values.as, subjects))) {
        print(`accepted ${pin.tool} of ${pin.server} for ${pin.agentId}`);
      }
      return;
    }
    withheld.forEach(show);
    print(`${reports.length - withheld.length} pinned, ${withheld.length} withheld`);
    if (withheld.length === 0) return;
    hint(`Accept those that you trust: ${prefix} pins --accept ${withheld.map(({ id }) => id).join(",")}`);
  },
});

/**
 * Returns the ids that a word of `--accept` means: itself if it is an id, or else those of that server's withheld
 * tools, which it prints.
 */
function offersNamed(word: string, withheld: readonly PinReport[]): string[] {
  if (withheld.some(({ id }) => id === word)) return [word];
  const offers = withheld.filter(({ server }) => server === word);
  if (offers.length === 0) {
    throw new Failure("not_found", `nothing withheld has the id or server '${word}'; it may have changed again`);
  }
  if (new Set(offers.map(({ agent_id }) => agent_id)).size > 1) {
    throw new UsageError(`several agents have withheld tools of '${word}'; choose one with --agent`);
  }
  offers.forEach(show);
  return offers.flatMap(({ id }) => id ?? []);
}

function show({ id, state, agent_id, server, tool, pinned, offered }: PinReport): void {
  print(`${id}  ${tool} ${state === "new" ? "is new" : "has changed"} (agent ${agent_id}, server ${server})`);
  const lines = offered === undefined ? [LOST_TEXT] : difference(pinned, offered);
  print(lines.map((line) => `  ${printable(line)}\n`).join(""));
}
