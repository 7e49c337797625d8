// What a sidecar counts, in Prometheus's text format. Counting is a few additions; all the rest waits for a scrape.
import { DENY_CODES } from "../../../host/failure.ts";
import type { Gate } from "../../admit/gate.ts";

const LATENCY_BOUNDS_SECS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5];
const EXPIRING_SECS = 7 * 86_400;
const BATCH_BOUNDS = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512];

/** A metric's lines, each as what follows its name and a value. */
type Samples = readonly (readonly [suffix: string, value: number])[];

class Histogram {
  readonly #buckets: { bound: number; count: number }[];
  #sum = 0;

  constructor(bounds: readonly number[]) {
    this.#buckets = [...bounds, Infinity].map((bound) => ({ bound, count: 0 }));
  }

  add(value: number): void {
    this.#sum += value;
    for (const bucket of this.#buckets) if (value <= bucket.bound) return void bucket.count++;
  }

  samples(): Samples {
    let total = 0;
    const buckets: Samples = this.#buckets.map(({ bound, count }) => [
      `_bucket{le="${bound === Infinity ? "+Inf" : bound}"}`,
      total += count,
    ]);
    return [...buckets, ["_sum", this.#sum], ["_count", total]];
  }
}

/** Starts counting a gate's verdicts and commits. Returns the function that answers a scrape. */
export function collectMetrics(gate: Gate): () => Promise<string> {
  const decisions = new Map(["ok", ...DENY_CODES].map((code) => [code, 0]));
  const latency = new Histogram(LATENCY_BOUNDS_SECS);
  const batches = new Histogram(BATCH_BOUNDS);
  gate.observe({
    onVerdict(verdict, tookMs) {
      const code = verdict.decision === "allow" ? "ok" : verdict.code;
      decisions.set(code, (decisions.get(code) ?? 0) + 1);
      latency.add(tookMs / 1000);
    },
    onCommit: (size) => batches.add(size),
  });

  return async () => {
    // The counters matter most when the store is down, so report that in `store_up` instead of failing.
    const stored = await storeMetrics(gate).catch(() => undefined);
    const byCode: Samples = [...decisions].map(([code, count]) => [`{code="${code}"}`, count]);
    return [
      format("decisions_total counter", "Verdicts given by this sidecar. An allow has the code ok.", byCode),
      format("decision_seconds histogram", "Time to a durable verdict, less any wait for a person.", latency.samples()),
      format("commit_batch_size histogram", "Requests that shared a commit.", batches.samples()),
      format("store_up gauge", "Whether the store answered this scrape.", [["", stored === undefined ? 0 : 1]]),
      stored ?? "",
    ].join("");
  };
}

async function storeMetrics(gate: Gate): Promise<string> {
  const now = await gate.read((ledger) => ledger.now);
  let [pending, oldestAt] = [0, now];
  for await (const { state, createdAt, expiresAt } of gate.reports.rows("review")) {
    if (state === "pending" && now < expiresAt) [pending, oldestAt] = [pending + 1, Math.min(oldestAt, createdAt)];
  }
  const expiring = { admission: 0, lineage: 0, supervisor: 0, monitor: 0 };
  for await (const { scope, expiresAt, revokedAt } of gate.reports.rows("credential")) {
    if (revokedAt === undefined && now < expiresAt && expiresAt <= now + EXPIRING_SECS) expiring[scope]++;
  }
  const byScope: Samples = Object.entries(expiring).map(([scope, count]) => [`{scope="${scope}"}`, count]);
  return [
    format("pending_reviews gauge", "Calls waiting for a person.", [["", pending]]),
    format("oldest_review_age_seconds gauge", "How long the oldest of them has waited.", [["", now - oldestAt]]),
    format("credentials_expiring gauge", "Valid credentials that expire within 7 days.", byScope),
  ].join("");
}

/** Formats one metric. An example of `nameAndType` is `open_runs gauge`. */
export function format(nameAndType: string, help: string, samples: Samples): string {
  const name = `heddle_${nameAndType.split(" ")[0]}`;
  const lines = samples.map(([suffix, value]) => `${name}${suffix} ${value}\n`);
  return `# HELP ${name} ${help}\n# TYPE heddle_${nameAndType}\n${lines.join("")}`;
}
