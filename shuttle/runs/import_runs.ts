import { mapAhead } from "../../host/map_ahead.ts";
import { SIGNATURES_IN_FLIGHT, type SigningKey } from "../../seal/ed25519.ts";
import { readKeyFile } from "../../seal/key_file.ts";
import { writeUpgraded } from "../keys/adopt.ts";
import { keyPath, signingKey } from "../keys/signing_key.ts";
import { encodeLine } from "../model/encode_line.ts";
import { checkName } from "../model/names.ts";
import { linkRecord, nextPlace } from "../model/run.ts";
import { sealRecord, signUpstream } from "../model/seal_record.ts";
import type { Shuttle } from "../shuttle.ts";
import { type ImportPlan, type ImportRequest, planImport, type Planned } from "./plan_import.ts";

/** The largest allowed import: about a million records. */
export const MAX_IMPORT_BYTES = 192 << 20;

/**
 * Imports records from JSON lines, each signed by the importer. The whole file is checked, then written atomically.
 * @throws {Failure} on any refusal, having written nothing.
 */
export async function importRuns(
  shuttle: Shuttle,
  request: ImportRequest,
): Promise<{ lineCount: number; warnings: string[] }> {
  const { log, settings } = shuttle;
  checkName("agent", request.agent);
  return await writeUpgraded(shuttle, async () => {
    const held = await readKeyFile(keyPath(settings.keyDir, request.agent), { strict: settings.requireExistingKeys });
    const plan = await planImport(shuttle, request, held?.publicKey);
    await shuttle.checkAgent?.(request.agent, "import-run");
    if (plan.records.length > 0) {
      const key = await signingKey(shuttle, request.agent, plan.restrictedStep);
      await log.appendBatch(signedLines(shuttle, plan, key), plan.runs);
    }
    return { lineCount: plan.lineCount, warnings: [...plan.warnings] };
  });
}

/**
 * Yields the signed lines in chunks, and empties `records`. Three stages are pipelined: shuttle's signatures, the seals
 * that cover them, and encoding.
 */
async function* signedLines(shuttle: Shuttle, { records, now }: ImportPlan, key: SigningKey): AsyncGenerator<string[]> {
  const total = records.length;
  using bar = shuttle.progress?.("signing", total);
  const signed = mapAhead(drain(records), 2, async (chunk) => {
    await Promise.all(chunk.map(({ record, run }) => run && signUpstream(record, key, shuttle.settings.namespace)));
    return chunk;
  });
  yield* mapAhead(signed, 2, async (chunk) => {
    await Promise.all(chunk.map(({ record, run }) => {
      if (run === undefined) return undefined;
      const { hash, signed } = sealRecord(record, key, nextPlace(run, now));
      linkRecord(run, record, hash);
      return signed;
    }));
    bar?.update(total - records.length);
    return chunk.map(({ record }) => encodeLine(record));
  });
}

/** Yields chunks and removes them from `records` to free memory, since a signed record is five times the size. */
function* drain(records: Planned[]): Generator<Planned[]> {
  records.reverse();
  while (records.length > 0) yield records.splice(-SIGNATURES_IN_FLIGHT).reverse();
}
