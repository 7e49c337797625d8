// Uses a quipu server as an outside witness. It keeps every checkpoint, and this machine cannot withdraw one.
import { isoSecond } from "../../host/clock.ts";
import { Failure } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import { addStatement, readStatements } from "../../quipu/server/statements.ts";
import { type Checkpoint, parseCheckpoints, signCheckpoint } from "../../seal/checkpoint.ts";
import { sha256Hex } from "../../seal/sha256.ts";
import { chooseDestination } from "../../shuttle/graph/destination.ts";
import { attestingKey, knownOperatorKeys, operatorKeysOf } from "../../shuttle/keys/operator.ts";
import type { Registration } from "../../shuttle/keys/registration.ts";
import { OPERATOR } from "../../shuttle/keys/signing_key.ts";
import type { Shuttle } from "../../shuttle/shuttle.ts";
import { gateFinder } from "../join/guard_moves.ts";
import { openShuttle } from "../open_shuttle.ts";
import { currentHeads } from "./current_heads.ts";

const GRAPH = "urn:heddle:graph:checkpoints";
const LAST_SENT_FILE = "witnessed";

function prefixOf(key: string): string {
  return `urn:heddle:checkpoint:${key}:`;
}

/**
 * Signs the heads of both histories and sends the checkpoint to a server. It skips heads that it has already sent,
 * unless `again` is set. It does not audit first: the server keeps old checkpoints and audit checks them all, so a new
 * one cannot hide tampering.
 * @throws {Failure} when the server rejects it, or there is no key and none may be created.
 */
export async function witness(
  shuttle: Shuttle,
  { url, env, again }: { url: string; env: Env; again?: boolean },
): Promise<Checkpoint | undefined> {
  using finder = gateFinder(env);
  const heads = await currentHeads(shuttle.log, await finder.find());
  const headsDigest = sha256Hex(JSON.stringify([url, heads]));
  const isSent = !again && await shuttle.log.readNote(LAST_SENT_FILE) === headsDigest;
  if (isSent || heads.workflows === null) return undefined;
  const key = await attestingKey(shuttle);
  const checkpoint = await signCheckpoint({ at: isoSecond(shuttle.clock()), ...heads }, key);
  const text = JSON.stringify(checkpoint);
  await addStatement({ url, graph: GRAPH, env }, {
    iri: prefixOf(key.publicKey) + sha256Hex(text),
    text,
    at: checkpoint.at,
  });
  await shuttle.log.writeNote(LAST_SENT_FILE, headsDigest);
  return checkpoint;
}

/**
 * Returns the checkpoints that a server has under the operator's keys: those in `registrations`, or else this
 * machine's.
 * @throws {Failure} `not_found` when it has none, since an audit against nothing must not pass.
 */
export async function witnessed(
  server: string,
  { env, registrations }: { env: Env; registrations?: readonly Registration[] },
): Promise<Checkpoint[]> {
  const url = chooseDestination({ to: server, env, stateDir: "" });
  using shuttle = openShuttle({ env });
  const keys = await (registrations ? operatorKeysOf(shuttle.settings, registrations) : knownOperatorKeys(shuttle));
  const texts = await Promise.all(keys.map((key) => readStatements({ url, graph: GRAPH, env }, prefixOf(key))));
  const checkpoints = texts.flat().flatMap((text) => parseCheckpoints(text, `a checkpoint at ${url}`));
  if (checkpoints.length > 0) return checkpoints;
  const why = keys.length === 0
    ? `no key is known for '${OPERATOR}'; give it with --keys`
    : "`heddle export` sends them";
  throw new Failure("not_found", `quipu at ${url} holds no checkpoint of this operator: ${why}`);
}
