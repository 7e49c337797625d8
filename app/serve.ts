import type { Address } from "../gate/adapters/sidecar/address.ts";
import { approverRoutes } from "../gate/adapters/sidecar/approver_routes.ts";
import { CALL_ROUTES } from "../gate/adapters/sidecar/call_routes.ts";
import { DEADBOLT_ROUTES } from "../gate/adapters/sidecar/deadbolt_routes.ts";
import { gateHandler } from "../gate/adapters/sidecar/handler.ts";
import { listen, type Listener } from "../gate/adapters/sidecar/listen.ts";
import { monitorRoutes } from "../gate/adapters/sidecar/monitor_routes.ts";
import type { Gate } from "../gate/admit/gate.ts";
import { expireJournal } from "../gate/evidence/forget_calls.ts";
import { sweepReviews } from "../gate/reviews/sweep_reviews.ts";
import { reportFailure, startServiceLog } from "../host/failure_log.ts";
import type { Shuttle } from "../shuttle/shuttle.ts";
import { runRoutes } from "./join/run_routes.ts";
import { openShuttle } from "./open_shuttle.ts";
import { workflowMetrics } from "./workflow_metrics.ts";

/** How often the arguments of reviews that nobody answered, and expired journal entries, are erased. */
const SWEEP_MS = 60_000;

/**
 * Starts the sidecar over a gate. With no token, anyone who reaches the address is the operator.
 * @throws {Failure} `bind_refused`.
 */
export async function serve(
  gate: Gate,
  options: { address: Address; token: string | undefined; anyUser?: boolean },
): Promise<Listener> {
  startServiceLog();
  let shuttle: Shuttle | undefined;
  const openEngine = (): Shuttle => shuttle ??= openShuttle();
  const routes = {
    ...DEADBOLT_ROUTES,
    ...CALL_ROUTES,
    ...approverRoutes(gate),
    ...runRoutes(openEngine),
    ...monitorRoutes(gate, workflowMetrics(openEngine)),
  };
  const listener = await listen(options.address, gateHandler(gate, { routes, token: options.token }), options);
  // If a sweep fails, the next one catches up.
  const sweeper = setInterval(() => sweepReviews(gate).then(() => expireJournal(gate)).catch(reportFailure), SWEEP_MS);
  return {
    address: listener.address,
    drain(): Promise<void> {
      clearInterval(sweeper);
      return listener.drain().finally(() => shuttle?.[Symbol.dispose]());
    },
  };
}
