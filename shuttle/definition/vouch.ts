// Adds and checks the operator's seal on a definition.
import { Failure } from "../../host/failure.ts";
import { asText } from "../../seal/json.ts";
import { Authority, type TrustBasis } from "../keys/authority.ts";
import { logOperatorKey } from "../keys/operator.ts";
import { contentOf } from "../log/index_line.ts";
import type { LogHead, RunLog } from "../log/run_log.ts";
import { usesHeddleKeys } from "../model/definition_keys.ts";
import { type DefineRecord, isDefineRecord } from "../model/record.ts";
import { definitionSeal, isSealValid, recordHash, sealRecord } from "../model/seal_record.ts";
import type { Workflow } from "../model/workflow.ts";
import type { Shuttle } from "../shuttle.ts";

/**
 * Returns whether a version needs the operator's seal: it uses Heddle's keys, or another version does, whose
 * restrictions it could remove.
 */
async function needsSeal(log: RunLog, record: DefineRecord): Promise<boolean> {
  return usesHeddleKeys(record) || (await log.versions.all(record.name)).some((version) => !version.isPlain);
}

/**
 * Seals a definition for a position in the log. A plain one stays unsealed if the operator's key is unavailable.
 * @throws {Failure} `no_key` or `bad_key` when the definition needs a seal and the key is unavailable.
 */
export async function sealDefinition(shuttle: Shuttle, record: DefineRecord, place: LogHead): Promise<void> {
  const key = await logOperatorKey(shuttle).catch(async (error) => {
    if (await needsSeal(shuttle.log, record)) throw error;
  });
  if (key) await sealRecord(record, key, { position: place.records, previous: place.head, definition: null }).signed;
}

/** Checks that one `define` record is the operator's. Returns why it is trusted, or the problem with it. */
export async function checkDefinitionSeal(
  log: RunLog,
  authority: Authority,
  { seq, record }: { seq: number; record: DefineRecord },
): Promise<{ basis?: TrustBasis; problem?: string }> {
  const seal = definitionSeal(record);
  if (seal === undefined) {
    const basis = authority.basisOfUnsigned({ seq, hash: recordHash(record, null) });
    return basis === undefined ? { problem: "the operator has not signed it" } : { basis };
  }
  if (!await isSealValid(record)) return { problem: "its seal does not verify: it was edited" };
  if (seal.position !== seq || !await log.passesThrough({ records: seq, head: asText(seal.previous) })) {
    return { problem: "it was sealed at another place: it is a copy, or the log before it has changed" };
  }
  if (authority.counts(seal.key, seq)) return { basis: "signed" };
  return { problem: `it is sealed by ${seal.key}, which is not a trusted key of the operator` };
}

/**
 * Checks that the operator has signed or adopted a version, or that it needs no seal. For an existing run, pass the seq
 * of its start as `startSeq`, so that a copy of the definition that was appended later is ignored.
 * @throws {Failure} `bad_definition`, with the reason, when the version is not trusted.
 */
export async function requireVouched(log: RunLog, workflow: Workflow, startSeq?: number): Promise<void> {
  const { name, record: own } = workflow;
  const places = await log.versions.placesOf(workflow, startSeq);
  if (workflow.isPlain && await log.versions.newest(name, (places[0] ?? Infinity) - 1) === undefined) return;
  const authority = new Authority(log);
  let why = "it is not in the log";
  // Defining a version again repairs its seal, and makes no new version.
  for (const seq of places) {
    const record = (await log.entryAt(seq))?.record ?? {};
    if (!isDefineRecord(record) || contentOf(record) !== contentOf(own)) continue;
    const { problem } = await checkDefinitionSeal(log, authority, { seq, record });
    if (problem === undefined) return;
    why = problem;
  }
  if (!await needsSeal(log, own)) return;
  throw new Failure(
    "bad_definition",
    `the definition of '${name}' at record ${places[0]} cannot be trusted: ${why}. ` +
      "Check your own copy, then `define` it again",
  );
}
