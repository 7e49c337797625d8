import { asHookCall, hostOf } from "../../app/as_hook_call.ts";
import { HOST_NAMES } from "../../gate/adapters/hooks/hosts.ts";
import { verdictToWire } from "../../gate/adapters/sidecar/wire.ts";
import { denyFor } from "../../gate/admit/deny_for.ts";
import type { Call } from "../../gate/model/call.ts";
import { describeEffect, type Effect } from "../../gate/model/effect.ts";
import { print, printable, printJson } from "../../host/output.ts";
import { exactMember, isObject, type JsonObject, parseStrict } from "../../seal/json.ts";
import { defineCommand, UsageError } from "../command.ts";
import { choice, jsonFlag, optional, type Parameter, text, toggle } from "../flags.ts";
import { COMMAND_NAMES } from "../routes.ts";
import { gateFlags, readGateFor } from "./common.ts";
import { verdictLine } from "./policy_text.ts";

const argumentsFlag: Parameter<{ value: JsonObject; text: string }> = {
  placeholder: "JSON",
  brief: "The call's arguments, as an object",
  parse(text) {
    const value = parseStrict(text);
    if (!isObject(value)) throw new Error(`expected a JSON object, such as {"path": "/tmp/x"}`);
    return { value, text };
  },
};

export default defineCommand({
  brief: "Print the decision that a call would get now: exit 0 for allow, 1 for deny",
  details: "It spends nothing, uses no approval and records nothing. For a coding agent's tool it applies the hook's " +
    "guard too, and lists the call's effects.",
  examples: [
    `check --agent coder --tool Bash --args '{"command": "git checkout ."}'`,
    `check --agent coder --tool write_file --args '{"path": "/etc/hosts"}'`,
    `check --agent coder --tool deploy --args '{"release": "r", "digest": "aa"}' --state approved --fields '{"digest": "aa"}'`,
  ],
  flags: {
    agent: text("ID", "The agent"),
    tool: text("TOOL", "The tool"),
    args: optional(argumentsFlag),
    dest: optional(text("HOST", "The call's destination")),
    cwd: optional(text("DIR", "The directory that relative paths in the arguments start from")),
    state: optional(text("STATE", "Suppose that the call's run is in this state")),
    fields: optional({ ...argumentsFlag, brief: "With --state, that run's fields, treated as approved" }),
    host: optional(choice(HOST_NAMES, "Decide as this coding agent's hook would; by default, inferred from the tool")),
    mcp: toggle("Decide as for an MCP call, which only the agent's own tools list can allow"),
    json: jsonFlag,
    ...gateFlags,
  },
  async run(values) {
    const { agent, tool, args, dest, cwd, mcp, json, state, fields } = values;
    if (fields !== undefined && state === undefined) throw new UsageError("--fields needs --state");
    const readRun = state === undefined
      ? undefined
      : (await import("../../app/join/suppose_run.ts")).supposingReader({ state, fields: fields?.value });
    const sent = args && { arguments: args.value, exactArguments: () => exactMember(args.text, []) };
    const host = mcp ? undefined : values.host ?? hostOf(tool, args?.value);
    let call: Call = { agentId: agent, tool, dest, cwd, mcp, tracked: true, ...sent };
    const verdict = await readGateFor(values, { orEmpty: true }).then(async (opened) => {
      await using gate = opened;
      if (host !== undefined) call = await asHookCall(gate, call, { host, commandNames: COMMAND_NAMES });
      return await gate.check(call, readRun);
    }, denyFor);
    const { effects } = call;
    if (json) printJson({ decision: verdict.decision, code: "ok", ...verdictToWire(verdict), effects });
    else [verdictLine(verdict), ...effectLines(effects ?? [])].forEach((line) => print(line));
    return verdict.decision === "allow" ? 0 : 1;
  },
});

function effectLines(effects: readonly Effect[]): string[] {
  return Array.from(
    Map.groupBy(effects, describeEffect),
    ([words, same]) => printable(`  ${same.map(({ name }) => name).join(", ")}: ${words}`),
  );
}
