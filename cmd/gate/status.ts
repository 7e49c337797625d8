import { type Conversation, splitConversations } from "../../gate/evidence/conversations.ts";
import { type LeaseStatus, leaseStatuses } from "../../gate/evidence/status.ts";
import { Failure } from "../../host/failure.ts";
import { localSecond } from "../../host/local_time.ts";
import { hint, print, printable, printJson, printLines } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { jsonFlag, optional, text, toggle } from "../flags.ts";
import { gateFlags, readGateFor } from "./common.ts";
import { formatExpiry } from "./format_expiry.ts";

export default defineCommand({
  brief: "List leases, and coding agents' conversations with the newest first",
  examples: ["status", "status --all", "status --agent worker --json"],
  flags: {
    agent: optional(text("ID", "Only this agent")),
    all: toggle("Also list conversations that have ended, or been silent for a day"),
    json: jsonFlag,
    ...gateFlags,
  },
  async run(values, { name, prefix }) {
    await using gate = await readGateFor(values, { orEmpty: true });
    const halted = await gate.read((ledger) => ledger.gate.halted);
    const agents = await Array.fromAsync(leaseStatuses(gate, values.agent));
    // DeadBolt's callers expect one line for each lease.
    const { others, conversations, hidden } = name === "deadbolt" || values.agent !== undefined
      ? { others: agents, conversations: [], hidden: 0 }
      : await splitConversations(gate, agents, { all: values.all || values.json });
    const lastActive = new Map(conversations.map(({ agent_id, last_active_at }) => [agent_id, last_active_at]));
    if (values.json) {
      printJson({
        agents: agents.map((lease) => ({ ...lease, last_active_at: lastActive.get(lease.agent_id) })),
        halted,
      });
    } else if (agents.length === 0) print(`${name} status none`);
    else await printLines([...others.map(format), ...table(conversations)]);
    if (hidden > 0) {
      print(`${hidden} ended or silent conversation${hidden === 1 ? " is" : "s are"} hidden; --all lists all`);
    }
    if (halted) hint(`Every agent is halted; \`${prefix} unhalt\` lifts that.`);
    if (agents.length === 0 && values.agent !== undefined) {
      throw new Failure("not_found", `there is no agent '${values.agent}'`);
    }
  },
});

function table(conversations: readonly Conversation[]): string[] {
  if (conversations.length === 0) return [];
  const rows = conversations.map(({ agent_id, state, last_active_at, project = "-", subagents, clips, run }) => {
    const notes = [
      subagents.length > 0 && `${subagents.length} subagent${subagents.length === 1 ? "" : "s"}`,
      clips.length > 0 && `clipped: ${clips.join(", ")}`,
      run !== undefined && `run ${run}`,
    ].filter(Boolean);
    const place = printable(notes.length === 0 ? project : `${project} (${notes.join("; ")})`);
    return [last_active_at === 0 ? "-" : localSecond(last_active_at), state, agent_id, place];
  });
  rows.unshift(["LAST ACTIVE", "STATE", "CONVERSATION", "PROJECT"]);
  const widths = [0, 1, 2].map((at) => rows.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), 0));
  return ["", ...rows.map((row) => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join("  "))];
}

function format(lease: LeaseStatus): string {
  return `agent=${lease.agent_id} state=${lease.state} expires_at=${formatExpiry(lease.expires_at)} ` +
    `parent=${lease.parent_id ?? "-"} clips=${lease.clips.join(",") || "-"} swarm_task=${lease.swarm_task_id ?? "-"} ` +
    `hard_deadline_at=${lease.hard_deadline_at ?? "-"} supervision_root=${lease.supervision_root ?? "-"}` +
    (lease.run === undefined ? "" : ` run=${printable(lease.run)}`);
}
