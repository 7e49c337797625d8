import { OPERATOR } from "../../model/key_record.ts";
import { LOG_START } from "../index_line.ts";
import { FROZEN_NOTE, type LogHead, type Signer } from "../run_log.ts";

/** A shared log's current state: all that a move depends on, apart from its own run and its signer. */
export interface LogState extends LogHead {
  id?: string;
  /** The log's hash at its last `key` record, and at the last new version of a workflow. */
  lastKey?: string;
  lastVersion?: string;
  firstOperatorSeal?: Signer;
  frozen?: string;
}

/** The state of a log with no records. */
export const EMPTY: LogState = LOG_START;

const lastOf = (kind: string): string =>
  `(SELECT head FROM run_lines WHERE kind = '${kind}' ORDER BY seq DESC LIMIT 1)`;

/** A SQL expression that returns the log's state as JSON. */
export const LOG_STATE = `json_strip_nulls(json_build_object(
  'records', coalesce((SELECT max(seq) + 1 FROM run_lines), 0),
  'head', coalesce((SELECT head FROM run_lines ORDER BY seq DESC LIMIT 1), '${LOG_START.head}'),
  'id', (SELECT head FROM run_lines WHERE seq = 0),
  'lastKey', ${lastOf("key")},
  'lastVersion', ${lastOf("version")},
  'firstOperatorSeal', (SELECT to_json(s) FROM run_signers s WHERE agent = '${OPERATOR}' AND key <> '' ORDER BY seq LIMIT 1),
  'frozen', (SELECT text FROM run_notes WHERE name = '${FROZEN_NOTE}')))`;
