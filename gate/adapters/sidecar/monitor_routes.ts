import type { Gate } from "../../admit/gate.ts";
import { ok, type Reply } from "./http.ts";
import { collectMetrics } from "./metrics.ts";
import type { Routes } from "./route.ts";

const HEALTHY = ok({ ok: true });
/** The reply has no reason, since anyone may request it. */
const UNHEALTHY: Reply = { status: 503, body: JSON.stringify({ ok: false }) };

/** The routes for probes and scrapers. Counting starts when they are made. */
export function monitorRoutes(gate: Gate, moreMetrics: () => Promise<string>): Routes {
  const scrape = collectMetrics(gate);
  let probe: Promise<Reply> | undefined;
  return {
    "GET /healthz": {
      access: "anyone",
      // An empty commit takes the same path through the store as an admission. Concurrent probes share one commit, so
      // that unauthenticated callers cannot fill the queue.
      handle: () =>
        probe ??= gate.control((ledger) => ledger.gate).then(() => HEALTHY, () => UNHEALTHY)
          .finally(() => probe = undefined),
    },
    "GET /metrics": {
      access: "monitor",
      handle: async () => ({
        status: 200,
        body: (await Promise.all([scrape(), moreMetrics()])).join(""),
        contentType: "text/plain; version=0.0.4",
      }),
    },
  };
}
