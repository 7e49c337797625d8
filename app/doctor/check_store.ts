import { DatabaseSync } from "node:sqlite";
import { requirePrivateState } from "../../gate/store/private_state.ts";
import { gateSettings, storeName } from "../../gate/store/settings.ts";
import { versionOf } from "../../gate/store/sqlite/open_sqlite.ts";
import { unlessMissing } from "../../host/failure.ts";
import { auditEvidence } from "../audit/audit_evidence.ts";
import { openGate } from "../open_gate.ts";
import { failure, passed, type Patient, type Sign, warning } from "./check.ts";

/** Opens the gate's store, if there is one, and audits its evidence. */
export async function* checkStore({ env, progress }: Patient): AsyncGenerator<Sign> {
  const settings = gateSettings({}, env);
  if (settings.defaultTools !== undefined) {
    const text = `HEDDLE_DEFAULT_TOOLS gives every new agent ${settings.defaultTools.join(", ")}`;
    yield warning(text, "unset it, and grant tools with `heddle gate apply`");
  }
  if (settings.storeUrl === undefined && isDeadbolts(settings.dbPath)) {
    const mend = "stop DeadBolt, then run `heddle gate status`, which backs the store up and migrates it";
    return yield warning(`${settings.dbPath} is still DeadBolt's`, mend);
  }
  const findings: string[] = [];
  const audit = await auditEvidence({ env, progress, anchors: [], onFinding: (finding) => findings.push(finding) });
  const how = settings.storeUrl === undefined ? "`heddle gate restore`" : "PostgreSQL's own tools";
  for (const finding of findings) {
    yield failure(finding, `keep a copy as it is, then put a backup in place with ${how}`);
  }
  if (findings.length > 0) return;
  if (audit === undefined) return yield passed("there is none yet");
  yield passed(`the evidence in ${storeName(settings)} is whole (records: ${audit.records})`);
  await using gate = await openGate(settings, { inspect: true });
  if (await gate.read((ledger) => ledger.gate.halted)) {
    yield warning("the gate is halted, and denies every call", "when the cause is dealt with: heddle gate unhalt");
  }
}

/** Asked first, since opening the gate would migrate such a store. */
function isDeadbolts(dbPath: string): boolean {
  if (!unlessMissing(() => Deno.statSync(dbPath))?.size) return false;
  requirePrivateState([dbPath]);
  using db = new DatabaseSync(dbPath, { readOnly: true });
  return [0, 1].includes(versionOf(db));
}
