// The interface to PostgreSQL, which the application supplies. No state is kept in a session, so it works through a
// connection pooler.
import { Failure } from "../../../host/failure.ts";

type Value = string | number | null;

/** A statement and its parameters, each of which arrives as `text` or `text[]`. */
export type Statement = readonly [sql: string, ...values: (Value | Value[])[]];

/** One connection. Its first failure ends it, and any transaction with it. */
export interface Session {
  /** Runs statements in one round trip, and returns the rows of the last. */
  run(...statements: Statement[]): Promise<readonly (readonly unknown[])[]>;
  close(): Promise<void>;
}

/** A schema that contains a store, or will once something is written. */
export interface Database extends Disposable {
  readonly name: string;
  /** Whether there is a store. With `create`, one is made. */
  open(options: { create: boolean }): Promise<boolean>;
  /** Runs `work` on the session of an open store. Its first round trip may be sent twice. */
  use<T>(work: (session: Session) => Promise<T>): Promise<T>;
  /** The same store, over a connection of its own. */
  another(): Database;
}

/** Begins a transaction in which each statement sees all that has been committed. */
export const BEGIN: Statement = ["BEGIN ISOLATION LEVEL READ COMMITTED"];
/** Ends a transaction. */
export const COMMIT: Statement = ["COMMIT"];

/** How long the server lets a transaction that holds a lock stay idle. */
const IDLE_TIMEOUT_MS = 30_000;

/** Runs one query, whose columns the caller names in `Row`. Where there is no store, it has no rows. */
export async function select<Row extends readonly unknown[]>(db: Database, ...statement: Statement): Promise<Row[]> {
  // The driver cannot know a statement's columns.
  return await db.open({ create: false }) ? await db.use((session) => session.run(statement)) as Row[] : [];
}

/**
 * Returns a name as the tables store it. Other programs' logs can have names that PostgreSQL's `text` cannot represent.
 */
export function storable(name: string): string {
  return name.replaceAll("\0", "\ufffd").toWellFormed();
}

/** Keeps the server from ending an open transaction, for as long as this process is running. */
export async function keepAlive(session: Session): Promise<Disposable> {
  await session.run(["SELECT set_config('idle_in_transaction_session_timeout', $1, true)", IDLE_TIMEOUT_MS]);
  const timer = setInterval(() => session.run(["SELECT 1"]).catch(() => {}), IDLE_TIMEOUT_MS / 6);
  return { [Symbol.dispose]: () => clearInterval(timer) };
}

/**
 * Takes a lock that is freed when it is disposed of or this process ends. Returns `undefined` if it is already held.
 */
export async function tryAdvisoryLock(db: Database, name: string): Promise<Disposable | undefined> {
  using held = new DisposableStack();
  const own = held.use(db.another());
  if (!await own.open({ create: false })) return held.move();
  const sql = "SELECT pg_try_advisory_xact_lock(hashtext(current_schema()), hashtext($1))";
  const alive = await own.use(async (session) =>
    (await session.run(BEGIN, [sql, name]))[0]?.[0] ? keepAlive(session) : undefined
  );
  return held.use(alive) && held.move();
}

/** Returns the failure for a write whose commit was sent and never answered. */
export function inDoubt(cause: Error): Failure {
  const advice = "see `history` once the store is back, or repeat the step with the same --once";
  return new Failure("store_unavailable", `${cause.message}; the record may or may not have been written: ${advice}`);
}
