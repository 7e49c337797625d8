// Taking a host's own workflow log out of use: by moving it into the shared store, or by closing it.
import { Failure } from "../host/failure.ts";
import { processEnv } from "../host/paths.ts";
import { frozenNote } from "../shuttle/graph/frozen_windows.ts";
import { ledgerNotes } from "../shuttle/graph/shared_ledger.ts";
import { unsignedRecords, upgradeLog } from "../shuttle/keys/adopt.ts";
import { Authority } from "../shuttle/keys/authority.ts";
import { listKeys } from "../shuttle/keys/manage_keys.ts";
import { markSharedOperator } from "../shuttle/keys/operator.ts";
import { publishedKeysOf, publishMoreKeys } from "../shuttle/keys/published_keys.ts";
import { fateOf, hasLog, markClosed, markMoving } from "../shuttle/log/file/closed_log.ts";
import { FROZEN_NOTE, type RunLog, type ShowProgress } from "../shuttle/log/run_log.ts";
import { OPERATOR } from "../shuttle/model/key_record.ts";
import { summariseStale } from "../shuttle/runs/list_runs.ts";
import type { Shuttle } from "../shuttle/shuttle.ts";
import { ACKNOWLEDGEMENTS_FILE } from "./audit/acknowledgements.ts";
import { audit } from "./audit/audit.ts";
import { refuseFindings } from "./audit/checkpoint.ts";
import { openSharedLog } from "./open_log.ts";
import { openShuttle, type ShuttleOptions } from "./open_shuttle.ts";

const PAGE_LINES = 2048;
const PAGE_CHARS = 2 << 20;
const MAX_LISTED = 10;

type Options = Pick<ShuttleOptions, "env" | "progress">;

/**
 * Audits this host's log, copies it into an empty shared one in one transaction, and closes it. After a failure, run it
 * again.
 * @throws {Failure} when it fails its audit, or the shared log has records of its own.
 */
export async function moveLog(options: Options = {}): Promise<{ name: string; records: number }> {
  using local = openShuttle({ ...options, isLocal: true });
  using shared = sharedLogBeside(local, options);
  const { log, settings: { stateDir } } = local;
  const fate = `moved to ${shared.name}`;
  const earlier = fateOf(stateDir);
  if (earlier !== undefined && earlier !== fate) throw new Failure("bad_request", `${log.name} was ${earlier} already`);
  await shared.refresh();
  await upgradeLog(local);
  using reconciling = await log.tryTurn("reconcile");
  using exporting = await log.tryTurn("export");
  if (!reconciling || !exporting) {
    throw new Failure("conflict", "a reconcile or an export is under way; try again once it ends");
  }
  await log.locked(async () => {
    if (earlier === undefined && log.head().records > 0 && !await shared.passesThrough(log.head())) {
      await copyLog(local, shared, options);
    }
    if (new Authority(log).isRooted) markSharedOperator(local.settings);
    markClosed(stateDir, fate);
  }, { create: false });
  await summariseStale({ log: shared, progress: options.progress });
  return { name: shared.name, records: log.head().records };
}

/**
 * Closes this host's log, so that the host uses the shared one. The file can still be audited.
 * @throws {Failure} `conflict` while it has open runs.
 */
export async function closeLog(options: Options = {}): Promise<{ name: string; records: number }> {
  using local = openShuttle({ ...options, isLocal: true });
  using shared = sharedLogBeside(local, options);
  const { log, settings: { stateDir } } = local;
  await shared.refresh();
  await summariseStale(local);
  const keys = (await listKeys(local)).filter(({ agent, hasPrivateKey }) => hasPrivateKey && agent !== OPERATOR);
  await log.locked(async () => {
    if (fateOf(stateDir) !== undefined) return;
    const open = (await log.runs.list({ open: true }, "", MAX_LISTED)).map(({ id }) => id).concat(
      await log.runs.stale(MAX_LISTED),
    );
    if (open.length > 0) {
      throw new Failure(
        "conflict",
        `${log.name} has open runs, such as '${open.join("', '")}'; finish or cancel them first`,
      );
    }
    await shared.locked(async () => {
      for (const key of keys) {
        const isKnown =
          (await publishedKeysOf(shared, key.agent)).length + (await shared.signers(key.agent)).length > 0;
        if (!isKnown) await publishMoreKeys(shared, [key]);
      }
    });
    markClosed(stateDir, "closed");
  }, { create: false });
  return { name: log.name, records: log.head().records };
}

function sharedLogBeside({ log, settings }: Shuttle, { env = processEnv }: Options): RunLog {
  const url = env("HEDDLE_STORE");
  if (!url) throw new Failure("bad_request", "set HEDDLE_STORE to the shared store first");
  if (hasLog(settings.stateDir)) return openSharedLog(settings, url);
  throw new Failure("not_found", `there is no ${log.name}, so this host uses the shared log already`);
}

async function copyLog(local: Shuttle, shared: RunLog, options: Options): Promise<void> {
  const { log, settings: { stateDir } } = local;
  const refuseUsed = (): void => {
    if (shared.head().records === 0) return;
    markMoving(stateDir, false);
    throw new Failure(
      "bad_request",
      `${shared.name} has a log of its own, and logs are not merged; once this host's runs have ended, run \`heddle close-log\``,
    );
  };
  refuseUsed();
  refuseFindings(await audit({ ...options, isLocal: true }), { what: "nothing was moved", canForce: false });
  if (!log.roots().isUpgraded && (await unsignedRecords(log)).length > 0) {
    throw new Failure(
      "no_key",
      "nothing was moved, because the log has unsigned definitions; run `heddle keys adopt` as the operator",
    );
  }
  const keys = (await listKeys(local)).filter(({ hasPrivateKey, isConfirmed }) => hasPrivateKey || isConfirmed)
    .sort((left, right) => (left.retiredAtSeq ?? Number.MAX_VALUE) - (right.retiredAtSeq ?? Number.MAX_VALUE));
  const acknowledged = [await shared.readNote(ACKNOWLEDGEMENTS_FILE), await log.readNote(ACKNOWLEDGEMENTS_FILE)];
  await shared.locked(async () => {
    // An earlier attempt that was interrupted may have committed just now.
    if (await shared.passesThrough(log.head())) return;
    refuseUsed();
    // Mark the local log first, so that a crash cannot leave two logs in use.
    markMoving(stateDir, true);
    await publishMoreKeys(shared, keys);
    await shared.shared?.write(
      new Map([
        ...ledgerNotes(stateDir),
        [FROZEN_NOTE, frozenNote(stateDir)],
        [ACKNOWLEDGEMENTS_FILE, acknowledged.filter(Boolean).join("\n")],
      ]),
    );
    await shared.appendBatch(pages(log, options.progress));
  });
}

async function* pages(log: RunLog, progress: ShowProgress | undefined): AsyncGenerator<string[]> {
  using bar = progress?.("moving", log.head().records);
  const page: string[] = [];
  let chars = 0;
  for await (const { seq, text } of log.entries()) {
    chars += text.length;
    if (page.push(text) < PAGE_LINES && chars < PAGE_CHARS) continue;
    yield page.splice(0);
    chars = 0;
    bar?.update(seq);
  }
  if (page.length > 0) yield page;
}
