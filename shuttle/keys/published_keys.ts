// The public keys that a shared log's hosts have created. No host has every key in its key directory, so they are
// published in the log's notes.
import { Failure } from "../../host/failure.ts";
import type { RunLog } from "../log/run_log.ts";
import { Authority } from "./authority.ts";
import type { Registration } from "./registration.ts";

const PREFIX = "key ";

/** An agent's published keys, oldest first. A log in a file has none. */
export async function publishedKeysOf(log: RunLog, agent: string): Promise<string[]> {
  return (log.shared && await log.readNote(PREFIX + agent))?.split(" ") ?? [];
}

/**
 * Returns the published keys that a refreshed log confirms: each agent's first, and those of trusted rotations. Any
 * host can claim to be the operator with `keys rotate --lost` and then rotate others, so publishing a later key proves
 * nothing.
 */
export async function confirmedKeys(log: RunLog): Promise<Registration[]> {
  if (log.shared === undefined) return [];
  const authority = new Authority(log);
  const records = Map.groupBy(log.keyRecords, ({ agent, key }) => key + agent);
  return [...await log.shared.read(PREFIX)].flatMap(([name, keys]) => {
    const agent = name.slice(PREFIX.length);
    return keys.split(" ").filter((key, at) =>
      records.get(key + agent)?.some((record) => authority.basisOf(record) !== undefined) ?? at === 0
    ).map((key) => ({ agent, key }));
  });
}

/**
 * Publishes an agent's first key.
 * @throws {Failure} `bad_key` when another host has just published a different one.
 */
export async function publishKey({ shared }: RunLog, { agent, key }: Registration): Promise<void> {
  if ((await shared?.claim(PREFIX + agent, key))?.split(" ").includes(key) !== false) return;
  throw new Failure("bad_key", `another host has made a key for '${agent}'; sign there, or under another name`);
}

/** Adds keys to their agents' published keys, as after a rotation. The caller holds the lock. */
export async function publishMoreKeys(log: RunLog, added: readonly Registration[]): Promise<void> {
  const notes = new Map<string, string>();
  for (const [agent, keys] of log.shared ? Map.groupBy(added, ({ agent }) => agent) : []) {
    notes.set(
      PREFIX + agent,
      [...new Set([...await publishedKeysOf(log, agent), ...keys.map(({ key }) => key)])].join(" "),
    );
  }
  await log.shared?.write(notes);
}
