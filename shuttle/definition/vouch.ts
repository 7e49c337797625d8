// The operator's seal on a definition: putting it on, and asking for it.
import { Failure } from "../../host/failure.ts";
import { asText } from "../../seal/json.ts";
import { Authority, type Standing } from "../keys/authority.ts";
import { logOperatorKey } from "../keys/operator.ts";
import { contentOf } from "../log/index_line.ts";
import type { LogHead, RunLog } from "../log/run_log.ts";
import { usesHeddleKeys } from "../model/definition_keys.ts";
import { type DefineRecord, isDefineRecord } from "../model/record.ts";
import { definitionSeal, isSealValid, recordHash, sealRecord } from "../model/seal_record.ts";
import type { Workflow } from "../model/workflow.ts";
import type { Shuttle } from "../shuttle.ts";

/** Whether a version needs the operator's seal: it uses Heddle's keys, or could lift those of another version. */
async function needsSeal(log: RunLog, record: DefineRecord): Promise<boolean> {
  return usesHeddleKeys(record) || (await log.versions.all(record.name)).some((version) => !version.isPlain);
}

/**
 * Seals a definition for a place in the log. A plain one stays unsealed where the operator's key cannot be had.
 * @throws {Failure} `no_key` or `bad_key` when any other cannot be sealed.
 */
export async function sealDefinition(shuttle: Shuttle, record: DefineRecord, place: LogHead): Promise<void> {
  const key = await logOperatorKey(shuttle).catch(async (error) => {
    if (await needsSeal(shuttle.log, record)) throw error;
  });
  if (key) await sealRecord(record, key, { position: place.records, previous: place.head, definition: null }).signed;
}

/** Why one `define` record counts as the operator's, or the problem with it. */
export async function judgeDefinition(
  log: RunLog,
  authority: Authority,
  { seq, record }: { seq: number; record: DefineRecord },
): Promise<{ standing?: Standing; problem?: string }> {
  const seal = definitionSeal(record);
  if (seal === undefined) {
    const standing = authority.standingOfUnsigned({ seq, hash: recordHash(record, null) });
    return standing === undefined ? { problem: "the operator has not signed it" } : { standing };
  }
  if (!await isSealValid(record)) return { problem: "its seal does not verify: it was edited" };
  if (seal.position !== seq || !await log.passesThrough({ records: seq, head: asText(seal.previous) })) {
    return { problem: "it was sealed at another place: it is a copy, or the log before it has changed" };
  }
  if (authority.counts(seal.key, seq)) return { standing: "signed" };
  return { problem: `it is sealed by ${seal.key}, which is not a trusted key of the operator` };
}

/**
 * Lets a version pass if the operator stands behind it, or if it needs no seal. For a run that exists, `startSeq` is
 * where it began: a copy that is appended later says nothing about it.
 * @throws {Failure} `bad_definition`, saying why, for any other.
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
    const { problem } = await judgeDefinition(log, authority, { seq, record });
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
