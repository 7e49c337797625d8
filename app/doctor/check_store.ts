import { DatabaseSync } from "node:sqlite";
import type { Gate } from "../../gate/admit/gate.ts";
import { currentVersion, FIRST_VERSION } from "../../gate/store/migrations.ts";
import { requirePrivateState } from "../../gate/store/private_state.ts";
import { type GateSettings, gateSettings, storeName } from "../../gate/store/settings.ts";
import { versionOf } from "../../gate/store/sqlite/schema.ts";
import { unlessMissing } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import type { Finding } from "../audit/audit.ts";
import { auditEvidence } from "../audit/audit_evidence.ts";
import { openGate } from "../open_gate.ts";
import { type CheckResult, type DoctorContext, findingResults, passed, warning } from "./check.ts";
import { checkStarter } from "./check_starter.ts";

/** Opens the gate's store, if there is one, and audits its evidence. */
export async function* checkStore(context: DoctorContext): AsyncGenerator<CheckResult> {
  const { env, progress } = context;
  const settings = gateSettings({}, env);
  if (settings.defaultTools !== undefined) {
    const text = `HEDDLE_DEFAULT_TOOLS gives every new agent ${settings.defaultTools.join(", ")}`;
    yield warning(text, "unset it, and grant tools with `heddle gate apply`");
  }
  const dialect = settings.storeUrl === undefined ? "sqlite" : "postgres";
  const version = await storedVersion(settings) ?? currentVersion(dialect);
  if (version < FIRST_VERSION[dialect]) {
    const fix = "stop DeadBolt, then run `heddle gate status`, which backs the store up and migrates it";
    return yield warning(`${settings.dbPath} is still in DeadBolt's format`, fix);
  }
  if (version < currentVersion(dialect)) {
    const fix = "run `heddle gate status`, which migrates it; then restart every sidecar and proxy";
    return yield warning(`${storeName(settings)} has the earlier format ${version}`, fix);
  }
  const fullAudit = await context.audit();
  const findings: Finding[] = fullAudit?.findings ?? [];
  const onFinding = (problem: string): void => void findings.push({ part: "gate", problem });
  const audit = fullAudit ? fullAudit.gate : await auditEvidence({ env, progress, anchors: [], onFinding });
  const how = settings.storeUrl === undefined ? "`heddle gate restore`" : "PostgreSQL's own tools";
  const results = findingResults(
    { findings },
    ["gate"],
    `keep a copy as it is, then put a backup in place with ${how}`,
  );
  if (results.length > 0) return yield* results;
  if (audit === undefined) return yield passed("there is none yet");
  yield passed(`the evidence in ${storeName(settings)} is intact (records: ${audit.records})`);
  await using gate = await openGate(settings, { inspect: true });
  if (await gate.read((ledger) => ledger.gate.halted)) {
    yield warning("the gate is halted, and denies every call", "when the cause is dealt with: heddle gate unhalt");
  }
  yield* checkStarter(gate);
}

/** Returns whether the store has an earlier format, so that opening it would migrate it. */
export async function hasEarlierFormat(env: Env): Promise<boolean> {
  const settings = gateSettings({}, env);
  return (await storedVersion(settings) ?? Infinity) < currentVersion(settings.storeUrl ? "postgres" : "sqlite");
}

/** Opens the store to read it, if there is one and that would not migrate it. */
export async function inspectCurrentStore(env: Env): Promise<Gate | undefined> {
  const settings = gateSettings({}, env);
  const isCurrent = await storedVersion(settings) === currentVersion(settings.storeUrl ? "postgres" : "sqlite");
  return isCurrent ? await openGate(settings, { inspect: true }) : undefined;
}

/** Reads the format of the store, if there is one, without opening the gate, which would migrate it. */
async function storedVersion({ storeUrl, dbPath }: GateSettings): Promise<number | undefined> {
  if (storeUrl !== undefined) {
    return await (await import("../../gate/store/postgres/open_postgres.ts")).versionAt(storeUrl);
  }
  if (!unlessMissing(() => Deno.statSync(dbPath))?.size) return undefined;
  requirePrivateState([dbPath]);
  using db = new DatabaseSync(dbPath, { readOnly: true });
  return versionOf(db);
}
