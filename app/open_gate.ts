import { Gate } from "../gate/gate.ts";
import { type GateSettings, gateSettings } from "../gate/settings.ts";
import { openSqlite } from "../gate/store/open_sqlite.ts";
import { Store } from "../gate/store/store.ts";

/**
 * Opens the gate that the environment names, under any settings that are passed. `inspect` is for audits: it also
 * opens a store that has lost history, and that store takes no write.
 * @throws {Failure} `store_unavailable`, saying why.
 */
export async function openGate(given: Partial<GateSettings> = {}, options: { inspect?: boolean } = {}): Promise<Gate> {
  const settings = gateSettings(given);
  let backend = await openSqlite(settings, options);
  const { witnessPath, dbPath, eventsPath } = settings;
  if (witnessPath !== undefined && !options.inspect) {
    const { withWitness } = await import("../gate/evidence/witness.ts");
    backend = withWitness(backend, { witnessPath, others: [dbPath, eventsPath] });
  }
  const gate = Gate.over(new Store(backend, settings.idleSecs), settings);
  gate.parts.onReview = async ({ id }) => await (await import("../gate/reviews/notify.ts")).notify(gate, id);
  return gate;
}
