import { setPolicy } from "../../gate/controls/set_policy.ts";
import { hint, print } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { list, optional, type Parameter } from "../flags.ts";
import { agentFlags, control, idleFlag } from "./common.ts";

const usd: Parameter<number> = {
  placeholder: "USD",
  brief: "The most that the agent and its descendants may spend",
  parse(input) {
    if (/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(input)) return Number(input);
    throw new Error("expected an amount such as 20 or 0.5");
  },
};

export default defineCommand({
  brief: "Set what an agent may do; parts that are not named stay",
  details: "In the lists, * stands for any run of characters, and '' is the empty list.",
  examples: ["policy --agent worker --tools 'read_*,write_file' --irreversible write_file"],
  flags: {
    ...agentFlags,
    tools: optional(list("The only tools that it may use")),
    dest: optional(list("The only hosts that it may reach")),
    offlineTools: optional(list("Tools that need no destination when --dest is set")),
    spendCap: optional(usd),
    irreversible: optional(list("Tools of which each use needs a person's approval")),
    idle: idleFlag,
  },
  async run(values, { name }) {
    const { agent, tools, dest, offlineTools, irreversible, spendCap: spendCapUsd, idle: idleSecs } = values;
    await control(
      values,
      (ledger) => setPolicy(ledger, agent, { tools, dest, offlineTools, irreversible, spendCapUsd, idleSecs }),
    );
    print(`${name} policy ${agent}`);
    if (dest?.some((host) => host.includes("/"))) {
      hint("Calls name a bare host, such as example.com, so a URL matches none.");
    }
  },
});
