import { recordTime } from "../model/times.ts";
import type { Shuttle } from "../shuttle.ts";
import { checkDefinition, type DefinitionSource } from "./check_definition.ts";

/**
 * Checks a definition and records it as the newest version of its workflow. Runs in flight keep theirs.
 * @throws {Failure} `bad_definition`, having written nothing.
 */
export async function defineWorkflow(
  { log, clock }: Shuttle,
  source: DefinitionSource,
  options: { at?: string } = {},
): Promise<{ name: string; seq: number; version: number; warnings: string[] }> {
  const { record, warnings } = checkDefinition(source);
  const at = recordTime(options.at, clock);
  return await log.locked(async () => {
    const seq = await log.append({ ...record, at });
    return { name: record.name, seq, version: log.versions.count(record.name), warnings };
  });
}
