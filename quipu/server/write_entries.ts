import { isObject } from "../../seal/json.ts";
import type { GraphEntry, OnRefused } from "../graph.ts";
import { toTurtle } from "../rdf.ts";
import type { QuipuClient, QuipuReply } from "./quipu_client.ts";

/** The server has one writer. A few requests in flight hide the round trip; more would only queue. */
const MAX_IN_FLIGHT = 4;
const MAX_QUOTED_ISSUES = 3;

/** Entries that one request can carry: a request has one graph, one valid time and one actor. */
type Batch<E> = [E, ...E[]];

/**
 * Sends entries in as few requests as possible, while keeping each entry's valid time and each topic's order.
 * @throws {Failure} when the server fails for a reason other than an entry's content.
 */
export async function writeEntries<E extends GraphEntry>(
  client: QuipuClient,
  entries: readonly E[],
  { windowBase, onRefused }: { windowBase: string; onRefused: OnRefused<E> },
): Promise<void> {
  async function send(batch: readonly E[]): Promise<void> {
    const [first] = batch;
    if (first === undefined) return;
    const reply = await client.send("/knot", {
      turtle: toTurtle(batch.flatMap((entry) => [...entry.nodes])),
      graph: windowBase + first.month,
      // Older servers take the valid time from `timestamp`.
      timestamp: first.validFrom,
      valid_from: first.validFrom,
      actor: first.actor,
    });
    if (reply.status === 200 && reply.body.conforms === true) return;
    const reason = refusalIn(reply);
    if (reason === undefined) throw client.failure("/knot", reply);
    if (batch.length === 1) return onRefused(first, reason);
    // A request is atomic, so splitting it in half finds the bad entries and still writes the others.
    await send(batch.slice(0, batch.length >> 1));
    await send(batch.slice(batch.length >> 1));
  }

  const inFlight: Promise<void>[] = [];
  const latest = new Map<string, Promise<void>>();
  const faults: unknown[] = [];
  for (const batch of toBatches(entries)) {
    if (inFlight.length === MAX_IN_FLIGHT) await inFlight.shift();
    const sent = Promise.all(batch.map((entry) => latest.get(entry.topic)))
      .then(() => faults.length === 0 ? send(batch) : undefined)
      .catch((fault) => void faults.push(fault));
    for (const entry of batch) latest.set(entry.topic, sent);
    inFlight.push(sent);
  }
  await Promise.all(inFlight);
  if (faults.length > 0) throw faults[0];
}

/**
 * Groups entries into requests. An entry joins the last batch with the same month, time and actor, unless that would
 * put it ahead of an earlier entry on its topic.
 */
function toBatches<E extends GraphEntry>(entries: readonly E[]): Batch<E>[] {
  const batches: Batch<E>[] = [];
  const lastWithKey = new Map<string, number>();
  const lastOnTopic = new Map<string, number>();
  for (const entry of entries) {
    const batchKey = `${entry.month} ${entry.validFrom} ${entry.actor}`;
    let index = lastWithKey.get(batchKey) ?? -1;
    if (index >= (lastOnTopic.get(entry.topic) ?? 0)) batches[index]?.push(entry);
    else index = batches.push([entry]) - 1;
    lastWithKey.set(batchKey, index);
    lastOnTopic.set(entry.topic, index);
  }
  return batches;
}

/** Returns the reason if the server rejected the facts themselves. An error that is not recognised is not a refusal. */
function refusalIn({ status, body, error }: QuipuReply): string | undefined {
  if (status === 200 && body.conforms === false) return `SHACL refused it: ${quoteIssues(body.issues)}`;
  if (status === 400 && error.startsWith("SHACL validation failed")) return `${error}: ${quoteIssues(body.violations)}`;
  if (status === 400 && /^RDF parse error:|FROZEN/.test(error)) return error;
  if (status === 403 && /^policy denied:(?! workflow:)/.test(error) && !error.includes("governance is unavailable")) {
    return error;
  }
  return status === 413 ? "it is larger than the server accepts" : undefined;
}

function quoteIssues(issues: unknown): string {
  return (Array.isArray(issues) ? issues : []).slice(0, MAX_QUOTED_ISSUES)
    .map((issue) => isObject(issue) ? [issue.path, issue.message ?? issue.component].filter(Boolean).join(" ") : issue)
    .join("; ");
}
