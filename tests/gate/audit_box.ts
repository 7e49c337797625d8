// A sandbox whose gate is also open in this process, with a clock that starts 100 days ago.
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { archiveEvidence } from "../../app/audit/archive_evidence.ts";
import { audit } from "../../app/audit/audit.ts";
import { openGate } from "../../app/open_gate.ts";
import { ensure, registerChild } from "../../gate/controls/leases.ts";
import { setPolicy } from "../../gate/controls/set_policy.ts";
import { linesOf } from "../../gate/model/record.ts";
import { backup, restore } from "../../gate/recovery/backup.ts";
import { gateSettings } from "../../gate/store/settings.ts";
import { sandbox } from "../sandbox.ts";
import { queryStore } from "../test_store.ts";

export const DAY = 86_400;
export const ON_SQLITE = { HEDDLE_STORE: "" };

export function auditBox(extraEnv = {}) {
  const box = sandbox(extraEnv);
  const env = (name) => box.env[name] || undefined;
  let nowMs = Date.now() - 100 * DAY * 1000;
  const settings = () => gateSettings({ clock: () => nowMs }, env);
  let opened;
  const gate = () => opened ??= openGate(settings());
  async function close() {
    await (await opened)?.close();
    opened = undefined;
  }
  const control = async (operation, ...args) => (await gate()).control((ledger) => operation(ledger, ...args));
  const findings = async () => (await audit({ env })).findings.map(({ problem }) => problem);
  return {
    ...box,
    ...{ settings, gate, close, control, findings, getEnv: env },
    stateDir: `${box.dir}/.deadbolt`,
    now: () => Math.floor(nowMs / 1000),
    pass: (secs) => void (nowMs += secs * 1000),
    /** Creates a root with a policy, or with `parent` a child. */
    add: (id, { parent, ...policy } = { tools: ["*"] }) =>
      control((ledger) => {
        if (parent === undefined) ensure(ledger, id, { idleSecs: "none" });
        else registerChild(ledger, { parentId: parent, childId: id });
        if (Object.keys(policy).length > 0) setPolicy(ledger, id, policy);
      }),
    ask: async (agentId, tool = "x", more = {}) =>
      (await (await gate()).admit({ agentId, tool, ...more })).code ?? "allow",
    lines: async (filter) => Array.fromAsync(linesOf((await gate()).reports.evidence(filter))),
    /** Runs SQL behind the gate's back, and gives the first value of its result. */
    async sql(statement, path = settings().dbPath) {
      await close();
      if (box.env.HEDDLE_STORE) return queryStore(box.env.HEDDLE_STORE, statement);
      using db = new DatabaseSync(path);
      return String(Object.values(db.prepare(statement).get() ?? {})[0]);
    },
    /** Archives all that is older than the clock. */
    archive: async (options) => archiveEvidence(await gate(), { env, beforeTs: Math.floor(nowMs / 1000), ...options }),
    backup: (name) => backup(settings(), `${box.dir}/${name}`),
    restore: (name) => close().then(() => restore(settings(), { path: `${box.dir}/${name}`, actor: "user:test" })),
    assertSound: async () => assert.deepEqual(await findings(), []),
    assertFinds: async (pattern) => assert.match((await findings()).join("\n"), pattern),
    async [Symbol.asyncDispose]() {
      await close();
      await box[Symbol.asyncDispose]();
    },
  };
}

/** SQL that replaces some text in the stored rows of a kind. */
export const edit = (kind, from, to) =>
  `UPDATE state SET json = replace(json, '${from}', '${to}') WHERE kind = '${kind}'`;

export const REVIVE = [
  edit("lease", '"killed"', '"active"'),
  edit("lease", '"expiresAt":0', `"expiresAt":${Number.MAX_SAFE_INTEGER}`),
];
