// How lines reach the shared log. Writers take turns by one lock, which is not the gate's.
//
// | Write                          | Holds the lock          | Is refused when                                    |
// |--------------------------------|-------------------------|----------------------------------------------------|
// | A start, step or cancel        | For one round trip      | What it was judged by has changed; it is run again |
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
import { STANDING, type Standing } from "./standing.ts";

/** A run's next record, and how the log stood when it was judged. */
export interface JudgedMove extends NewLine {
  record: RunRecord;
  run: Run;
  judgedAt: Standing;
}

const MAX_BATCH = 256;
const RUNS_PER_WRITE = 2000;
const LOCK: Statement = ["LOCK TABLE run_lock IN EXCLUSIVE MODE"];
const LOOK = `SELECT json_build_object('now', ${STANDING},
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

  /** Appends a move and gives its seq, or `undefined` if what it was judged by has changed. Moves share commits. */
  readonly move: (move: JudgedMove) => Promise<number | undefined> = gathered(
    (moves) => this.#inTurn(() => this.#writeMoves(moves)),
    MAX_BATCH,
  );

  constructor(db: Database) {
    this.#db = db;
  }

  /** Runs `work` while no host can append. */
  locked<T>(work: () => Promise<T>): Promise<T> {
    return this.#inTurn(async () => {
      const session = await this.#db.use(async (session) => (await session.run(BEGIN, LOCK), session));
      using _alive = await this.#on(session, keepAlive);
      this.#holder = session;
      // A refusal is no reason to end a session that others are reading through.
      const [outcome] = await Promise.allSettled([work()]);
      const isOpen = this.#holder !== undefined;
      this.#holder = undefined;
      const ended = isOpen ? this.#on(session, () => session.run(COMMIT)) : Promise.resolve();
      if (outcome.status === "fulfilled") return ended.then(() => outcome.value);
      await ended.catch(() => {});
      throw outcome.reason;
    });
  }

  /** Appends all the lines or none, inside {@link locked}, which ends with it. */
  async append(place: LogHead, chunks: AsyncIterable<NewLine[]> | NewLine[][], runs: () => Run[]): Promise<void> {
    const session = this.#holder;
    if (session === undefined) throw new TypeError("an append outside the lock");
    this.#holder = undefined;
    const lastDefines: LastDefines = new Map();
    try {
      for await (const lines of chunks) {
        const names = lines.flatMap(({ record }) => isDefineRecord(record) ? storable(record.name) : []);
        const found = names.length === 0 ? [] : await this.#on(session, () => session.run([LAST_DEFINES, names]));
        for (const [name, content, original] of found) {
          lastDefines.set(String(name), { content: String(content), original: Number(original) });
        }
        const { statements, end } = appendRows(lines, place, lastDefines);
        await this.#on(session, () => session.run(...statements));
        place = end;
      }
      for (const all = runs(); all.length > 0;) {
        const statement = rememberRuns(all.splice(-RUNS_PER_WRITE));
        await this.#on(session, () => session.run(statement));
      }
    } catch (error) {
      await session.close();
      throw error;
    }
    await this.#commit(session, [], place);
  }

  async #writeMoves(moves: JudgedMove[]): Promise<(number | undefined)[]> {
    const agents = [...new Set(moves.map(({ record }) => record.agent))];
    const look: Statement = [LOOK, moves.map(({ run }) => storable(run.id)), agents];
    const [session, found] = await this.#db.use(async (session) =>
      [session, await session.run(BEGIN, LOCK, look)] as const
    );
    const { now, lengths, signers }: { now: Standing; lengths: number[]; signers: Signer[] } = JSON.parse(
      String(found[0]?.[0]),
    );
    const known = Map.groupBy(signers, ({ agent }) => agent);
    const won: JudgedMove[] = [];
    const seqs = moves.map((move, at) => {
      const { record: { type, agent, seal }, judgedAt } = move;
      const keys = known.getOrInsert(agent, []);
      const isOvertaken = lengths[at] !== seal?.position || now.lastKey !== judgedAt.lastKey ||
        (type === "start" && (now.lastVersion !== judgedAt.lastVersion || now.frozen !== judgedAt.frozen)) ||
        keys.some(({ key, seq }) => seq >= judgedAt.records && key !== seal?.key);
      if (isOvertaken) return undefined;
      const seq = now.records + won.push(move) - 1;
      if (keys.length === 0) keys.push({ agent, key: seal?.key ?? "", seq });
      return seq;
    });
    const { statements, end } = appendRows(won, now);
    await this.#commit(session, statements, end);
    return seqs;
  }

  /** If the answer is lost, it asks whether the log has reached `end`, once the lock shows the transaction to be over. */
  async #commit(session: Session, statements: Statement[], { records, head }: LogHead): Promise<void> {
    await this.#on(session, () => session.run(...statements, COMMIT)).catch(async (failure) => {
      const found = await this.#db.use(async (again) => {
        const rows = await again.run(BEGIN, LOCK, ["SELECT head FROM run_lines WHERE seq = $1::bigint", records - 1]);
        return await again.run(COMMIT), rows;
      }).catch(() => Promise.reject(inDoubt(failure)));
      if (found[0]?.[0] !== head) throw failure;
    });
  }

  /** Goes on with a transaction, which no other session can do. */
  async #on<T>(session: Session, work: (session: Session) => Promise<T>): Promise<T> {
    try {
      return await work(session);
    } catch (cause) {
      throw new Failure("store_unavailable", `the store ${this.#db.name} failed: ${messageOf(cause)}`, { cause });
    }
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }
}
