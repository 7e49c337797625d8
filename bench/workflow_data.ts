import { writeAll } from "../host/private_files.ts";
import { SIGNATURES_IN_FLIGHT } from "../seal/ed25519.ts";

/** The workflow that benchmarks run, as a record. */
export const TICKET = {
  type: "define",
  at: "2026-08-01T00:00:00Z",
  name: "ticket",
  initial: "open",
  terminal: ["done"],
  transitions: [
    { step: "claim", from: "open", to: "claimed" },
    { step: "note", from: "claimed", to: "claimed" },
    { step: "finish", from: "claimed", to: "done" },
  ],
};

const RUNS_AT_ONCE = 20;

/** Lines that define `ticket` and play runs of five records each, twenty of them at a time. */
export function ticketLines(count: number, extra: object = {}): IteratorObject<string> {
  const [claim, note, finish] = TICKET.transitions.map((edge) => ({ type: "transition", window: "2026-08", ...edge }));
  function* lines(): Generator<string> {
    yield JSON.stringify(TICKET);
    for (let first = 0;; first += RUNS_AT_ONCE) {
      for (const move of [{ type: "start", state: "open" }, claim, note, note, finish]) {
        for (let n = first; n < first + RUNS_AT_ONCE; n++) {
          yield JSON.stringify({ ...move, run: `run-${n}`, definition: "ticket", at: TICKET.at, ...extra });
        }
      }
    }
  }
  return lines().take(count);
}

/** Writes a log of the kind that shuttle leaves. Its signatures are filler, which nothing reads without trusted keys. */
export function writeUnsealedLog(stateDir: string, records: number): void {
  Deno.mkdirSync(stateDir, { recursive: true });
  using file = Deno.createSync(`${stateDir}/runs.jsonl`);
  for (const line of ticketLines(records, { agent: "old", signature: "0".repeat(128) })) writeAll(file, `${line}\n`);
}

const RAW_OPERATIONS = 32_000;

/** How many signatures a second bare WebCrypto makes and checks. */
export async function rawEd25519Rates(): Promise<{ signs: number; verifies: number }> {
  // The overloads cannot tell that Ed25519 gives a pair.
  const keys = await crypto.subtle.generateKey("Ed25519", false, ["sign", "verify"]) as CryptoKeyPair;
  const message = new Uint8Array(128);
  const sign = (): Promise<ArrayBuffer> => crypto.subtle.sign("Ed25519", keys.privateKey, message);
  const signature = await sign();
  const rate = async (operation: () => Promise<unknown>): Promise<number> => {
    const startMs = performance.now();
    await Promise.all(Array.from({ length: SIGNATURES_IN_FLIGHT }, async () => {
      for (let done = 0; done < RAW_OPERATIONS / SIGNATURES_IN_FLIGHT; done++) await operation();
    }));
    return RAW_OPERATIONS / (performance.now() - startMs) * 1000;
  };
  const verify = (): Promise<boolean> => crypto.subtle.verify("Ed25519", keys.publicKey, signature, message);
  return { signs: await rate(sign), verifies: await rate(verify) };
}
