// The operator's signed acceptance of a finding. They are kept in a file, not in either history, because an audit needs
// them before it reads a history that may be broken. Deleting one only brings its finding back.
import * as v from "valibot";
import type { SigningKey } from "../../seal/ed25519.ts";
import { readDocument, signDocument, type Signed } from "../../seal/signed_document.ts";
import type { RunLog } from "../../shuttle/log/run_log.ts";
import type { Report } from "./findings.ts";

/** The file's name, beside the workflow log or in a bundle. */
export const ACKNOWLEDGEMENTS_FILE = "acknowledged.jsonl";

const TYPE = "heddle-acknowledgement";
const text = v.string();
const FIELDS = v.object({ finding: text, part: text, problem: text, reason: text, by: text, at: text });

/** What is acknowledged, why, by whom and when. `finding` is its id. */
export type AcknowledgementFields = v.InferOutput<typeof FIELDS>;

/** A signed acknowledgement. */
export type Acknowledgement = AcknowledgementFields & Signed;

/** Returns the file's non-empty lines, trimmed because a copy made on Windows may have CRLF line endings. */
async function acknowledgementLines(log: RunLog): Promise<string[]> {
  return (await log.readNote(ACKNOWLEDGEMENTS_FILE) ?? "").split("\n").map((line) => line.trim()).filter(Boolean);
}

/**
 * Returns the acknowledgements beside a log that are signed by one of `keys`, or by any key if `keys` is undefined.
 * Every other line is reported as a finding.
 */
export async function readAcknowledgements(
  log: RunLog,
  { keys, report }: { keys: readonly string[] | undefined; report: Report },
): Promise<Acknowledgement[]> {
  const valid: Acknowledgement[] = [];
  for (const [at, line] of (await acknowledgementLines(log)).entries()) {
    const signed = await readDocument(TYPE, FIELDS, line);
    const name = `acknowledgement ${at + 1} in ${ACKNOWLEDGEMENTS_FILE}`;
    if (signed === undefined) report(`${name} does not verify; delete that line`);
    else if (keys?.includes(signed.key) === false) report(`${name} is not signed by the operator; delete that line`);
    else valid.push(signed);
  }
  return valid;
}

/** Signs acknowledgements and adds them to the file, all or none. */
export async function addAcknowledgements(
  log: RunLog,
  added: readonly AcknowledgementFields[],
  key: SigningKey,
): Promise<Acknowledgement[]> {
  const signed = await Promise.all(added.map((fields) => signDocument(TYPE, fields, key)));
  const lines = [...await acknowledgementLines(log), ...signed.map((each) => JSON.stringify(each))];
  await log.writeNote(ACKNOWLEDGEMENTS_FILE, `${lines.join("\n")}\n`);
  return signed;
}
