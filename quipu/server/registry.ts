import { isoSecond } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import { asText, isObject, type JsonObject } from "../../seal/json.ts";
import type { Archive } from "../graph.ts";
import { monthOf, type WindowNames } from "../windows.ts";
import type { QuipuClient } from "./quipu_client.ts";
import { ref, selectAll } from "./select.ts";

const LIVE_LABEL = { kind: "operational", freshness: "fresh", durability: "soleRecord" };
const META_GRAPH = "urn:quipu:graph:meta";
const FROZEN_INTO = "https://quipu.dev/ontology/frozenInto";
/**
 * Each archive is a SQLite attachment. quipu 0.16.6 commits an eleventh, fails to attach it, and can then never start.
 */
const DEFAULT_MAX_FROZEN = 10;

/** The windows of one server. */
export interface Registry {
  client: QuipuClient;
  names: WindowNames;
}

/** What the server's list says of a window. */
export interface Listed {
  frozen: boolean;
  labelled: boolean;
}

async function listGraphs(client: QuipuClient): Promise<JsonObject[]> {
  const { graphs } = await client.call("/graphs");
  if (Array.isArray(graphs)) return graphs.filter(isObject);
  throw new Failure("store_unavailable", `${client.url} lists no graphs: is it quipu?`);
}

/** Our windows, by month. */
export async function listWindows({ client, names }: Registry): Promise<Map<string, Listed>> {
  const windows = new Map<string, Listed>();
  for (const row of await listGraphs(client)) {
    const month = monthOf(asText(row.iri), names);
    if (month === undefined) continue;
    // A frozen window is listed a second time, as its archive: with a source, and with no lifecycle.
    if (row.source && windows.has(month)) continue;
    windows.set(month, { frozen: row.lifecycle === "frozen", labelled: isObject(row.labels) && !!row.labels.kind });
  }
  return windows;
}

/**
 * Creates and labels a window, unless that is done already. A frozen window is never labelled, because a new label
 * replaces the whole of the old one.
 */
export async function openWindow(registry: Registry, month: string): Promise<void> {
  const graph = registry.names.base + month;
  const listed = (await listWindows(registry)).get(month);
  if (listed === undefined) await registry.client.call("/graph/create", { graph });
  if (!listed?.frozen && !listed?.labelled) {
    await registry.client.call("/graph/label", stamped({ graph, ...LIVE_LABEL }));
  }
  await repairOpenDataset(registry);
}

/**
 * Freezes a window. A repeated call, such as a retry after a lost reply, finds it frozen and does the remaining steps.
 */
export async function freezeOnServer(
  registry: Registry,
  month: string,
  { actor, maxFrozen = DEFAULT_MAX_FROZEN }: { actor: string; maxFrozen?: number },
): Promise<Archive> {
  const { client, names } = registry;
  const graph = names.base + month;
  await requireRoom(client, graph, maxFrozen);
  const reply = await client.send("/graph/freeze", stamped({ graph, actor }));
  const frozen = (await listWindows(registry)).get(month)?.frozen;
  if (!frozen) throw client.failure("/graph/freeze", reply);
  await repairOpenDataset(registry);
  if (reply.status === 200) return { pack: asText(reply.body.pack), hash: asText(reply.body.content_hash) };
  if (!reply.error.includes("already frozen")) throw client.failure("/graph/freeze", reply);
  const pattern = `${ref(graph)} ${ref(FROZEN_INTO)} ?hash`;
  const hashes = await selectAll(client, { variables: ["hash"], graphs: [META_GRAPH], pattern });
  // Each freeze adds a hash, and there is no way to tell which is the latest.
  return hashes.length === 1 ? { hash: hashes[0]?.hash } : {};
}

/**
 * Throws if the server has no room for another archive. It counts every program's archives, and any other attachment.
 */
async function requireRoom(client: QuipuClient, graph: string, maxFrozen: number): Promise<void> {
  const rows = await listGraphs(client);
  const frozen = rows.filter((row) => row.lifecycle === "frozen").map((row) => row.iri);
  const attached = Math.max(frozen.length, new Set(rows.map((row) => row.source).filter(Boolean)).size);
  if (attached < maxFrozen || frozen.includes(graph)) return;
  throw new Failure(
    "store_unavailable",
    `quipu at ${client.url} holds ${attached} archives, the most that SQLite can attach, and one more would keep it ` +
      "from starting. Leave this window open, or thaw another; if the server allows more, set HEDDLE_QUIPU_MAX_FROZEN",
  );
}

/**
 * Thaws a window, then restores its live label and returns it to the open dataset. The server's own thaw leaves it
 * labelled `backed` and outside that dataset.
 */
export async function thawOnServer(registry: Registry, month: string, actor: string): Promise<void> {
  const graph = registry.names.base + month;
  const reply = await registry.client.send("/graph/thaw", stamped({ graph, actor }));
  if (reply.status !== 200 && !reply.error.includes("is not frozen")) {
    throw registry.client.failure("/graph/thaw", reply);
  }
  await registry.client.call("/graph/label", stamped({ graph, ...LIVE_LABEL }));
  await repairOpenDataset(registry);
}

/**
 * Updates the open dataset to contain every live window and no frozen one, keeping any other members. The server can
 * only replace the whole list, so it is rebuilt from the windows, which also restores what a concurrent writer dropped.
 */
async function repairOpenDataset(registry: Registry): Promise<void> {
  const { client, names: { base, openDataset: name } } = registry;
  const windows = await listWindows(registry);
  const shown = await client.send("/datasets", { action: "show", name });
  const listed = shown.error.includes("no such dataset") ? [] : shown.body.members;
  if (!Array.isArray(listed)) throw client.failure("/datasets", shown);
  const before = new Set(listed.map((member) => String(isObject(member) ? member.graph : member)));
  const after = new Set(before);
  for (const [month, { frozen }] of windows) after[frozen ? "delete" : "add"](base + month);
  if (after.symmetricDifference(before).size === 0) return;
  const change = after.size === 0 ? { action: "remove" } : stamped({ action: "create", members: [...after] });
  await client.call("/datasets", { name, ...change });
}

function stamped(body: JsonObject): JsonObject {
  return { timestamp: isoSecond(Date.now()), actor: "shuttle-windows", ...body };
}
