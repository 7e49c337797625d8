import { type Clock, systemClock } from "../../../host/clock.ts";
import { Failure } from "../../../host/failure.ts";
import type { Backend } from "../backend.ts";
import { PostgresLink } from "./link.ts";
import { parseStoreUrl } from "./parse_store_url.ts";
import { PostgresBackend } from "./postgres_backend.ts";
import { createStore, hasStore, requireFormat } from "./schema.ts";

/**
 * Opens the store at a URL, creating it unless `existing` is set. Hosts' clocks differ, so the database's stands in for
 * the system's.
 * @throws {Failure} `bad_request` for a bad URL; `not_found` when there is none and none is made; `store_unavailable`.
 */
export async function openPostgres(url: string, options: { clock: Clock; existing?: boolean }): Promise<Backend> {
  const link = await linkToStore(url, options);
  return new PostgresBackend(link, options.clock === systemClock ? undefined : options.clock);
}

/** A link to a store that exists and has this program's format. It throws as {@link openPostgres} does. */
export async function linkToStore(url: string, options: { existing?: boolean } = {}): Promise<PostgresLink> {
  const link = new PostgresLink(parseStoreUrl(url));
  const { schema, name } = link.address;
  await link.use(async (session) => {
    if (!await hasStore(session, schema)) {
      if (options.existing) throw new Failure("not_found", `there is no store at ${name}`);
      await createStore(session, schema);
    }
    requireFormat((await session.run(["SELECT version FROM format"]))[0]?.[0]);
  });
  return link;
}
