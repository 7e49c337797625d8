import { Gate, type GateOptions } from "../gate/admit/gate.ts";
import { type GateSettings, gateSettings } from "../gate/store/settings.ts";
import { openSqlite } from "../gate/store/sqlite/open_sqlite.ts";
import { Store } from "../gate/store/store.ts";
import { type Env, processEnv } from "../host/paths.ts";
import type { BoundRunReader } from "./join/bound_run_reader.ts";

/**
 * Opens the gate that the environment names; settings in `given` take precedence. `inspect` is for audits: it also
 * opens a store that has lost history, which then accepts no writes. With `inspect` or `existing`, a missing PostgreSQL
 * store is not created. Evidence names the OS user unless `actor` is given.
 * @throws {Failure} `store_unavailable`, saying why; `not_found` when there is no store and none is created.
 */
export async function openGate(
  given: Partial<GateSettings> = {},
  options: { inspect?: boolean; existing?: boolean; env?: Env; actor?: string } = {},
): Promise<Gate> {
  const { inspect, existing = inspect, env } = options;
  const settings = gateSettings(given, env);
  const { storeUrl, witnessPath, dbPath, eventsPath, clock } = settings;
  let backend = storeUrl === undefined
    ? await openSqlite(settings, options)
    : await (await import("../gate/store/postgres/open_postgres.ts")).openPostgres(storeUrl, {
      clock,
      dbPath,
      existing,
    });
  if (witnessPath !== undefined && !inspect) {
    const { withWitness } = await import("../gate/store/witness.ts");
    backend = withWitness(backend, { witnessPath, others: [dbPath, eventsPath] });
  }
  // Looking up the user's name takes a tenth of a hook's time, so hooks pass `actor`.
  const actor = options.actor ?? `user:${(await import("../host/os_user.ts")).osUser()}`;
  const gate: Gate = Gate.over(new Store(backend, settings.idleSecs), settings, {
    actor,
    onReview: async ({ id }) => await (await import("../gate/reviews/notify.ts")).notify(gate, id),
    ...lazyRunReader(env ?? processEnv, storeUrl),
  });
  return gate;
}

/** Loads the workflow engine when the first call needs a run. */
function lazyRunReader(env: Env, storeUrl = ""): Pick<GateOptions, "readRun" | "onClose"> {
  let reader: BoundRunReader | undefined;
  const load = async (): Promise<BoundRunReader> => {
    const { BoundRunReader } = await import("./join/bound_run_reader.ts");
    return reader ??= new BoundRunReader(env, { storeUrl });
  };
  return {
    readRun: (tie, run) => reader?.read(tie, run) ?? load().then((loaded) => loaded.read(tie, run)),
    onClose: () => reader?.[Symbol.dispose](),
  };
}
