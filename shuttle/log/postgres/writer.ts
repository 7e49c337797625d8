// Appends to the shared log. Writers are serialised by one lock, which is separate from the gate's.
//
// | Write                          | Holds the lock          | Is refused when                                    |
// |--------------------------------|-------------------------|----------------------------------------------------|
// | A start, step or cancel        | For one round trip      | The state that it read has changed; it is retried  |
// | A definition, rotation, import | From its first read on  | Never: nothing can change meanwhile                |
import { Failure, messageOf } from "../../../host/failure.ts";
import { gathered } from "../../../host/gathered.ts";
import { isDefineRecord, type RunRecord } from "../../model/record.ts";
import type { Run } from "../../model/run.ts";
import type { LogHead, Signer } from "../run_log.ts";
import {
  BEGIN,
  COMMIT,
  type Database,
  inDoubt,
  keepAlive,
  type Session,
  type Statement,
  storable,
} from "./database.ts";
import { appendRows, type LastDefines, type NewLine, rememberRuns } from "./line_rows.ts";
import { LOG_STATE, type LogState } from "./log_state.ts";

/** A run's next record, and the log's state when the record was checked. */
export interface CheckedMove extends NewLine {
  record: RunRecord;
  run: Run;
  checkedAt: LogState;
}

const MAX_BATCH = 256;
const RUNS_PER_WRITE = 2000;
const LOCK: Statement = ["LOCK TABLE run_lock IN EXCLUSIVE MODE"];
const READ_CURRENT = `SELECT json_build_object('now', ${LOG_STATE},
  'lengths', ARRAY(SELECT coalesce((SELECT lines FROM runs WHERE id = wanted), 0) FROM unnest($1::text[]) wanted),
  'signers', ARRAY(SELECT to_json(s) FROM unnest($2::text[]) wanted,
    LATERAL (SELECT * FROM run_signers WHERE agent = wanted OFFSET 0) s))::text`;
const LAST_DEFINES = `SELECT wanted, content, original::float8 FROM unnest($1::text[]) wanted,
  LATERAL (SELECT * FROM run_defines WHERE name = wanted ORDER BY seq DESC LIMIT 1) last`;

/** Writes to a shared log. A process has one transaction open at a time. */
export class Writer {
  readonly #db: Database;
  #queue: Promise<unknown> = Promise.resolve();
  /** The session that holds the lock for {@link locked}, until it appends. */
  #holder: Session | undefined;

  /**
   * Appends a move and returns its seq, or `undefined` if the state that it was checked against has changed. Concurrent
   * moves share a commit.
   */
  readonly move: (move: CheckedMove) => Promise<number | undefined> = gathered(
    (moves) => this.#enqueue(() => this.#writeMoves(moves)),
    MAX_BATCH,
  );

  constructor(db: Database) {
    this.#db = db;
  }

  /** Runs `work` while no host can append. */
  locked<T>(work: () => Promise<T>): Promise<T> {
    return this.#enqueue(async () => {
      const session = await this.#db.use(async (session) => (await session.run(BEGIN, LOCK), session));
      using _alive = await this.#inSession(session, keepAlive);
      this.#holder = session;
      // If `work` throws, do not close the session, because other readers share it.
      const [outcome] = await Promise.allSettled([work()]);
      const isOpen = this.#holder !== undefined;
      this.#holder = undefined;
      const ended = isOpen ? this.#inSession(session, () => session.run(COMMIT)) : Promise.resolve();
      if (outcome.status === "fulfilled") return ended.then(() => outcome.value);
      await ended.catch(() => {});
      throw outcome.reason;
    });
  }

  /** Appends all the lines or none. Call it inside {@link locked}; its commit releases the lock. */
  async append(place: LogHead, chunks: AsyncIterable<NewLine[]> | NewLine[][], runs: () => Run[]): Promise<void> {
    const session = this.#holder;
    if (session === undefined) throw new TypeError("an append outside the lock");
    this.#holder = undefined;
    const lastDefines: LastDefines = new Map();
    try {
      for await (const lines of chunks) {
        const names = lines.flatMap(({ record }) => isDefineRecord(record) ? storable(record.name) : []);
        const found = names.length === 0
          ? []
          : await this.#inSession(session, () => session.run([LAST_DEFINES, names]));
        for (const [name, content, original] of found) {
          lastDefines.set(String(name), { content: String(content), original: Number(original) });
        }
        const { statements, end } = appendRows(lines, place, lastDefines);
        await this.#inSession(session, () => session.run(...statements));
        place = end;
      }
      for (const all = runs(); all.length > 0;) {
        const statement = rememberRuns(all.splice(-RUNS_PER_WRITE));
        await this.#inSession(session, () => session.run(statement));
      }
    } catch (error) {
      await session.close();
      throw error;
    }
    await this.#commit(session, [], place);
  }

  async #writeMoves(moves: CheckedMove[]): Promise<(number | undefined)[]> {
    const agents = [...new Set(moves.map(({ record }) => record.agent))];
    const readCurrent: Statement = [READ_CURRENT, moves.map(({ run }) => storable(run.id)), agents];
    const [session, found] = await this.#db.use(async (session) =>
      [session, await session.run(BEGIN, LOCK, readCurrent)] as const
    );
    const { now, lengths, signers }: { now: LogState; lengths: number[]; signers: Signer[] } = JSON.parse(
      String(found[0]?.[0]),
    );
    const known = Map.groupBy(signers, ({ agent }) => agent);
    const accepted: CheckedMove[] = [];
    const seqs = moves.map((move, at) => {
      const { record: { type, agent, seal }, checkedAt } = move;
      const keys = known.getOrInsert(agent, []);
      const isOvertaken = lengths[at] !== seal?.position || now.lastKey !== checkedAt.lastKey ||
        (type === "start" && (now.lastVersion !== checkedAt.lastVersion || now.frozen !== checkedAt.frozen)) ||
        keys.some(({ key, seq }) => seq >= checkedAt.records && key !== seal?.key);
      if (isOvertaken) return undefined;
      const seq = now.records + accepted.push(move) - 1;
      if (keys.length === 0) keys.push({ agent, key: seal?.key ?? "", seq });
      return seq;
    });
    const { statements, end } = appendRows(accepted, now);
    await this.#commit(session, statements, end);
    return seqs;
  }

  /**
   * Commits. If the reply is lost, it takes the lock, which proves that the transaction has ended, and then checks
   * whether the log reached the expected head.
   */
  async #commit(session: Session, statements: Statement[], { records, head }: LogHead): Promise<void> {
    await this.#inSession(session, () => session.run(...statements, COMMIT)).catch(async (failure) => {
      const found = await this.#db.use(async (again) => {
        const rows = await again.run(BEGIN, LOCK, ["SELECT head FROM run_lines WHERE seq = $1::bigint", records - 1]);
        return await again.run(COMMIT), rows;
      }).catch(() => Promise.reject(inDoubt(failure)));
      if (found[0]?.[0] !== head) throw failure;
    });
  }

  /** Continues a transaction on its own session. An error is not retried, because no other session can continue it. */
  async #inSession<T>(session: Session, work: (session: Session) => Promise<T>): Promise<T> {
    try {
      return await work(session);
    } catch (cause) {
      throw new Failure("store_unavailable", `the store ${this.#db.name} failed: ${messageOf(cause)}`, { cause });
    }
  }

  #enqueue<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }
}
