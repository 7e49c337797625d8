import { messageOf } from "../../host/failure.ts";
import { isPublicKey } from "../../seal/ed25519.ts";
import { Authority } from "../../shuttle/keys/authority.ts";
import { listKeys } from "../../shuttle/keys/manage_keys.ts";
import { heldOperatorKey, RESTORE_OPERATOR } from "../../shuttle/keys/operator.ts";
import { keyPath, keysInUse, OPERATOR } from "../../shuttle/keys/signing_key.ts";
import { auditAnyLog } from "../../shuttle/runs/audit_any_log.ts";
import { settingsFrom } from "../../shuttle/shuttle.ts";
import type { Finding } from "../audit/audit.ts";
import { openLog } from "../open_log.ts";
import { type CheckResult, type DoctorContext, failure, findingResults, passed, warning } from "./check.ts";

/** Audits the workflow log. */
export async function* checkLog(context: DoctorContext): AsyncGenerator<CheckResult> {
  const { env, progress } = context;
  const settings = settingsFrom(env);
  const { stateDir, keyDir, namespace } = settings;
  using log = openLog(settings, env);
  const fullAudit = await context.audit();
  const findings: Finding[] = fullAudit?.findings ?? [];
  const onFinding = (problem: string): void => void findings.push({ part: "workflows", problem });
  const audit = fullAudit
    ? fullAudit.workflows
    : await auditAnyLog(log, stateDir, { namespace, keyDir, progress, onFinding });
  const fix = "check SHUTTLE_ENTITY_NS; else restore runs.jsonl from a backup, or `heddle cancel` the run";
  const results = findingResults({ findings }, ["workflows"], fix);
  if (results.length > 0) return yield* results;
  if (env("HEDDLE_STORE") && log.shared === undefined) {
    yield warning(`this host uses ${log.name}, which other hosts do not see`, "heddle move-log, or heddle close-log");
  }
  if (audit?.unvouched) {
    yield warning(
      `the operator has yet to sign ${audit.unvouched} of its definitions and rotations`,
      "heddle keys adopt",
    );
  }
  yield passed(
    audit === undefined ? "there is none yet" : `it is intact (records: ${audit.records}, runs: ${audit.runs})`,
  );
}

/** Checks the key directory against the keys recorded in the log. */
export async function* checkKeys({ env }: DoctorContext): AsyncGenerator<CheckResult> {
  const settings = settingsFrom(env);
  using log = openLog(settings, env, { readOnly: true });
  const known = (await listKeys({ log, settings })).filter(({ agent }) => agent !== OPERATOR);
  try {
    // With a shared log, only one host has the operator's key.
    if (!log.shared || log.roots().keys.length > 0) await heldOperatorKey(settings, new Authority(log).current);
  } catch (error) {
    yield failure(messageOf(error).replace(`; ${RESTORE_OPERATOR}`, ""), RESTORE_OPERATOR);
  }
  // An agent that has signed only with shuttle has no public key in the log.
  const signers = (await log.signers()).filter(({ agent }) => agent !== OPERATOR);
  const agents = new Set([...known, ...signers].map(({ agent }) => agent));
  const keysOf = Map.groupBy(known, ({ agent }) => agent);
  let usable = 0;
  for (const agent of agents) {
    const held = keysOf.get(agent)?.find(({ hasPrivateKey }) => hasPrivateKey)?.key;
    const inUse = (await keysInUse(log, agent)).filter(isPublicKey);
    const path = keyPath(settings.keyDir, agent);
    const fix = `put the right key there, or replace it: heddle keys rotate ${agent}`;
    if (held === undefined && log.shared) continue;
    if (held === undefined) yield warning(`'${agent}' has signed, but cannot here: ${path} is missing`, fix);
    else if (inUse.length === 0 || inUse.includes(held)) usable++;
    else yield failure(`${path} is not the key that '${agent}' signs with in this log`, fix);
  }
  if (agents.size === 0 || usable > 0) {
    yield passed(usable === 0 ? "there are none yet" : `agents who can sign: ${usable}`);
  }
}
