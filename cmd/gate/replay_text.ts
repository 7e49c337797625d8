import { shortAgent } from "../../app/timeline/line_writer.ts";
import { argumentsInWords, shorten } from "../../app/timeline/words.ts";
import type { Change, Replay, Ruling } from "../../gate/evidence/replay_journal.ts";
import { localSecond } from "../../host/local_time.ts";
import { visible } from "../../host/output.ts";

const MAX_SHOWN = 10;
const MAX_SUBJECT_CHARS = 160;
const RULINGS: Record<Ruling, string> = { allow: "allowed", review: "held for a person", deny: "denied" };
const REASONS: Record<keyof Replay["unjudged"], string> = {
  masked_or_cut: "masked or cut where a rule reads",
  no_entry: "not in the journal",
  governed_by_run: "governed by a workflow run",
  stopped: "stopped whatever the policy says",
};

/** Formats the results of a replay for a person. */
export function replayLines({ judged, changes, unjudged }: Replay): string[] {
  const changed = changes.reduce((sum, { count }) => sum + count, 0);
  const left = Object.entries(REASONS).flatMap(([key, reason]) => {
    const count: number = Reflect.get(unjudged, key);
    return count > 0 ? `${calls(count)} not judged: ${reason}` : [];
  });
  return [`replayed ${calls(judged)}: ${changed} would change`, ...changes.flatMap(changeLines), ...left];
}

function changeLines({ rule, from, to, count, calls: listed }: Change): string[] {
  const lines = listed.slice(0, MAX_SHOWN).map(({ seq, ts, agent_id, tool, args }) => {
    const subject = args === undefined ? "" : `: ${shorten(argumentsInWords(args), MAX_SUBJECT_CHARS)}`;
    return visible(`  ${localSecond(ts)} #${seq} ${shortAgent(agent_id)} ${tool}${subject.replace(/\r?\n/g, "↵")}`);
  });
  const more = count > MAX_SHOWN ? [`  and ${count - MAX_SHOWN} more`] : [];
  return [`rule ${rule}: ${calls(count)} now ${RULINGS[from]} would be ${RULINGS[to]}`, ...lines, ...more];
}

function calls(count: number): string {
  return `${count} call${count === 1 ? "" : "s"}`;
}
