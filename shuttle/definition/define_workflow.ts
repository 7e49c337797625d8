import { writeUpgraded } from "../keys/adopt.ts";
import { recordTime } from "../model/times.ts";
import type { Shuttle } from "../shuttle.ts";
import { checkDefinition, checkRulesOf, type DefinitionSource } from "./check_definition.ts";
import { sealDefinition } from "./vouch.ts";

/**
 * Checks a definition, seals it with the operator's key and records it as the newest version of its workflow.
 * Runs in flight keep theirs.
 * @throws {Failure} `bad_definition`, or `no_key` when it needs a seal and the key is unavailable. Nothing is written.
 */
export async function defineWorkflow(
  shuttle: Shuttle,
  source: DefinitionSource,
  options: { at?: string } = {},
): Promise<{ name: string; seq: number; version: number; warnings: string[] }> {
  const { log, clock } = shuttle;
  const { record, warnings } = checkDefinition(source);
  await checkRulesOf(record, source, shuttle.readRules);
  const at = recordTime(options.at, clock);
  return await writeUpgraded(shuttle, async () => {
    const dated = { ...record, at };
    await sealDefinition(shuttle, dated, log.head());
    const seq = await log.append(dated);
    return { name: record.name, seq, version: await log.versions.count(record.name), warnings };
  });
}
