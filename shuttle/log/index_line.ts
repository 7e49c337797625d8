// The values that both stores derive from a line in order to index it.
import { isObject, type JsonObject } from "../../seal/json.ts";
import { sha256Hex } from "../../seal/sha256.ts";
import { encodeLine } from "../model/encode_line.ts";
import { OPERATOR } from "../model/key_record.ts";
import { type DefineRecord, isDefineRecord, runOf, UNREADABLE } from "../model/record.ts";
import { definitionSeal } from "../model/seal_record.ts";
import type { LogHead, Signer } from "./run_log.ts";
import { parseLine } from "./scan_lines.ts";

/** The head of an empty log. */
export const LOG_START: LogHead = { records: 0, head: "0".repeat(64) };

/** The log's hash after one more record. */
export function nextHead(head: string, text: string): string {
  return sha256Hex(head + text);
}

/**
 * Returns the run that a line belongs to. A corrupt line that still names its run damages that run, which `cancel` can
 * then end.
 */
export function runOfLine(record: JsonObject, text: string): string | undefined {
  if (record.type !== UNREADABLE) return runOf(record);
  const { run } = parseLine(`{${/"run": ?"(?:[^"\\]|\\.){1,8192}"/.exec(text)?.[0]}}`);
  return typeof run === "string" ? run : undefined;
}

/** Who signed a definition or a record of a run, if anyone did. */
export function signerOf(record: JsonObject): Omit<Signer, "seq"> | undefined {
  const { agent, seal, signature }: JsonObject = isDefineRecord(record)
    ? { agent: OPERATOR, seal: definitionSeal(record) }
    : record;
  const key = isObject(seal) && typeof seal.key === "string" ? seal.key : "";
  const isSigned = record.type !== "key" && (key !== "" || signature !== undefined);
  return isSigned && typeof agent === "string" ? { agent, key } : undefined;
}

/**
 * Returns a hash that is equal for two records of the same version. It ignores the time, and all of the seal but its
 * key.
 */
export function contentOf(record: DefineRecord): string {
  return sha256Hex(encodeLine({ ...record, at: null, seal: definitionSeal(record)?.key ?? record.seal }));
}
