import type { TimelineEvent, TimelineQuery } from "../app/timeline/event.ts";
import { LineWriter } from "../app/timeline/line_writer.ts";
import { openBundleTimeline, openTimeline } from "../app/timeline/open_timeline.ts";
import { hint, print, printable, printLines, warn } from "../host/output.ts";
import { stopSignal } from "../host/process_group.ts";
import { defineCommand, UsageError } from "./command.ts";
import { integer, optional, text, toggle } from "./flags.ts";
import { pastTime } from "./past_time.ts";

/** How many earlier events `--follow` starts with by default. */
const FOLLOW_LAST = 10;

export default defineCommand({
  brief: "Show calls, outcomes, controls, approvals and workflow steps as one timeline",
  details: 'It shows arguments if the agent keeps a journal ("journal": "30d" in the policy). Times are local.',
  examples: [
    "log --since 2h",
    "log --agent coder --since yesterday --until yesterday",
    "log --grep 'terraform destroy'",
    "log --run release-7",
    "log --denied --follow",
    "log --bundle for-auditor --json",
  ],
  failureExit: 1,
  flags: {
    agent: optional(text("ID", "Only this agent and its descendants")),
    run: optional(text("RUN", "Only this run: its steps, its approvals and the calls that it governed")),
    tool: optional(text("TOOL", "Only this tool, or those that match a pattern with *")),
    denied: toggle("Only what was denied, or held for a person"),
    since: optional(pastTime("From this time on, such as 2h, yesterday or 2026-08-31")),
    until: optional(pastTime("Up to this time, or to the end of this day", "end")),
    grep: optional(text("TEXT", "Only events with this text, in any case, in an argument or another value")),
    last: optional(integer("Only the last N events that match", 0, 1_000_000)),
    follow: toggle("Keep printing events as they happen"),
    full: toggle("Do not shorten ids or arguments"),
    bundle: optional(text("DIR", "Read this bundle, in place of this machine's state")),
    json: toggle("Print one JSON object a line"),
  },
  async run({ agent, run, tool, denied, since, until, grep, follow, bundle, json, full, ...values }, { name }) {
    if (follow && (bundle ?? until) !== undefined) {
      throw new UsageError("--follow goes with neither --bundle nor --until");
    }
    if ((since ?? -Infinity) >= (until ?? Infinity)) throw new UsageError("--since must be earlier than --until");
    // An inferred record only repeats its denial.
    const kinds = denied ? ["deny"] as const : ["allow", "deny", "control", "approval", "step", "outcome"] as const;
    const query: TimelineQuery = { agent, run, tool, kinds, since, until, grep };
    await using timeline = bundle === undefined ? await openTimeline() : openBundleTimeline(bundle);
    await timeline.requireKnown(query);
    const writer = new LineWriter({ isColoured: Deno.stdout.isTerminal() && !Deno.noColor, isFull: full });
    const lineOf = (event: TimelineEvent): string => json ? printable(JSON.stringify(event)) : writer.line(event);

    const head = await timeline.head();
    const { last = follow && since === undefined ? FOLLOW_LAST : undefined } = values;
    const latest = async (limit: number): Promise<TimelineEvent[]> =>
      (await timeline.page(query, { order: "newest", before: head, limit, budgetMs: Infinity })).events.reverse();
    const events = last === undefined ? timeline.events(query, { before: head }) : last > 0 ? await latest(last) : [];
    let count = 0;
    await printLines(async function* () {
      for await (const event of events) {
        count++;
        yield lineOf(event);
      }
    }());
    if (bundle !== undefined) hint(printable(`This checked no signature: heddle audit ${bundle} --keys FILE`));
    if (!follow) return count > 0 ? undefined : hint("No event matches.");

    using stop = stopSignal();
    const onOutage = ({ message }: Error): void => warn(`${name}: ${printable(message)}; waiting for it`);
    for await (const { event } of timeline.follow(query, head, { signal: stop.signal, onOutage })) print(lineOf(event));
  },
});
