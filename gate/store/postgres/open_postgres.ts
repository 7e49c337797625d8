import { type Clock, systemClock } from "../../../host/clock.ts";
import { Failure } from "../../../host/failure.ts";
import type { Backend } from "../backend.ts";
import { archiveDirOf } from "../settings.ts";
import { PostgresLink } from "./link.ts";
import { parseStoreUrl } from "./parse_store_url.ts";
import { PostgresBackend } from "./postgres_backend.ts";
import { createStore, hasStore, migrateStore, versionAfter } from "./schema.ts";
import type { PostgresSession } from "./session.ts";

/**
 * Opens the store at a URL, creating it unless `existing` is set. Hosts' clocks differ, so the database's clock
 * replaces the system clock.
 * @throws {Failure} `bad_request` for a bad URL; `not_found` when there is none and none is made; `store_unavailable`.
 */
export async function openPostgres(
  url: string,
  options: { clock: Clock; dbPath: string; existing?: boolean },
): Promise<Backend> {
  const link = await linkToStore(url, options);
  return new PostgresBackend(link, archiveDirOf(options), options.clock === systemClock ? undefined : options.clock);
}

/** Connects to a store, creating or migrating it as needed. It throws as {@link openPostgres} does. */
export async function linkToStore(url: string, options: { existing?: boolean } = {}): Promise<PostgresLink> {
  const link = new PostgresLink(parseStoreUrl(url));
  const { schema, name } = link.address;
  await link.use(async (session) => {
    if (!await hasStore(session, schema)) {
      if (options.existing) throw new Failure("not_found", `there is no store at ${name}`);
      await createStore(session, schema);
    }
    await migrateStore(session);
  });
  return link;
}

/** The format of the store at a URL, if there is one. It changes nothing. */
export async function versionAt(url: string): Promise<number | undefined> {
  const link = new PostgresLink(parseStoreUrl(url));
  const read = async (session: PostgresSession): Promise<number | undefined> =>
    await hasStore(session, link.address.schema) ? await versionAfter(session) : undefined;
  return await link.use(read).finally(() => link.close());
}
