import { Failure } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import type { Graph, Windows } from "../graph.ts";
import { windowNames } from "../windows.ts";
import { quipuClient } from "./quipu_client.ts";
import {
  ask,
  declaresWorkflow,
  describe,
  type QueryScope,
  readRuns,
  selectRegistrations,
  selectRuns,
  usesLaterTerms,
} from "./reads.ts";
import { freezeOnServer, listWindows, openWindow, thawOnServer } from "./registry.ts";

/** Returns the graph of the quipu server at `url`. It sends nothing until a method is called. */
export function serverGraph(url: string, env: Env): Graph {
  const client = quipuClient(url, env);
  const names = windowNames(env);
  const registry = { client, names };
  const inWindow = (month: string): QueryScope => ({ client, graphs: [names.base + month] });

  async function windows(): Promise<Windows> {
    return new Map(
      Array.from(await listWindows(registry), ([month, { frozen }]) => [month, frozen ? "frozen" : "open"]),
    );
  }

  /** Returns a scope of all windows. They are listed again for each read, since another host may have opened one. */
  async function everywhere(): Promise<QueryScope> {
    return { client, graphs: Array.from((await windows()).keys(), (month) => names.base + month) };
  }

  return {
    label: `quipu at ${url}`,
    storeId: "",
    windows,
    async checkWritable() {
      const { status, body } = await client.send("/workflow/capabilities");
      if (status !== 200 || body.enabled !== true) return;
      throw new Failure(
        "store_unavailable",
        `quipu at ${url} enforces workflows itself (enforce_workflows), so it does not accept an exported log`,
      );
    },
    async checkReadable(months) {
      for (const month of months) {
        if (await declaresWorkflow(inWindow(month))) continue;
        throw new Failure(
          "store_unavailable",
          `quipu at ${url} lists window ${month} as frozen but shows none of its facts. ` +
            "Restart quipu-server: version 0.16.6 can miss its latest archive until then",
        );
      }
    },
    openWindow: (month) => openWindow(registry, month),
    async write(entries, onRefused) {
      const { writeEntries } = await import("./write_entries.ts");
      await writeEntries(client, entries, { windowBase: names.base, onRefused });
    },
    findRuns: async (iris) => describe(await everywhere(), iris),
    readRuns: async (iris) => readRuns(await everywhere(), iris),
    listRuns: (month) => selectRuns(inWindow(month)),
    readWorkflow: async (month, iri) => (await describe(inWindow(month), [iri])).get(iri) ?? {},
    readRegistrations: (identityIri) => selectRegistrations({ client, graphs: [identityIri] }),
    freeze: (month, actor) =>
      freezeOnServer(registry, month, { actor, maxFrozen: Number(env("HEDDLE_QUIPU_MAX_FROZEN")) || undefined }),
    thaw: (month, actor) => thawOnServer(registry, month, actor),
    async query(sparql, graphs) {
      const query = (await import("../sparql.ts")).parseQuery(sparql, graphs);
      const read = [...new Set([...query.dataset.default, ...query.dataset.named])];
      const bothVocabularies = await usesLaterTerms({ client, graphs: read });
      return ask(client, query.over(query.dataset, { bothVocabularies }));
    },
    [Symbol.dispose]() {},
  };
}
