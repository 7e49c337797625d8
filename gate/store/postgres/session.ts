import postgres from "postgres";
import { messageOf } from "../../../host/failure.ts";
import type { StoreAddress } from "./parse_store_url.ts";

/** How long the server may take to answer, or to let us in. */
const ANSWER_MS = 5000;
/** How long a writer waits for the lock. It is less than {@link ANSWER_MS}, so that the server says what was wrong. */
const LOCK_WAIT_MS = 4500;
/** How long the server lets a silent process hold the lock. It is less than the wait, so that the next in line gets it. */
const SILENCE_MS = 3000;
/** What each row of a bulk operation adds to those limits. */
const MS_PER_ROW = 0.25;
const BULK_ROWS = 1000;

const SETTINGS = {
  lock_timeout: LOCK_WAIT_MS,
  idle_in_transaction_session_timeout: SILENCE_MS,
  tcp_user_timeout: ANSWER_MS,
  // Every statement is a look-up by key. A plan that was made while a table was small must not scan it once it is large.
  plan_cache_mode: "force_generic_plan",
  enable_seqscan: "off",
  enable_bitmapscan: "off",
  jit: "off",
};

/** A statement and its parameters. */
export type Statement = readonly [sql: string, ...values: postgres.SerializableParameter[]];

/** The rows that a statement gave, each as its columns. */
export type Rows = readonly (readonly unknown[])[];

const SET_UP = `
  SELECT pg_is_in_recovery(), current_setting('server_encoding'),
    (SELECT count(set_config(key, value, false)) FROM json_each_text($1::text::json)),
    CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END`;

/** One connection to the server. Its first failure ends it, and with it any transaction, so none is ever resumed. */
export class Session {
  readonly #pool: postgres.Sql;
  #connection: postgres.ReservedSql | undefined;
  #bulkMs = 0;
  /** Whether it has ended, from either side. */
  isOver = false;

  private constructor(address: StoreAddress) {
    this.#pool = postgres(address.driverUrl, {
      max: 1,
      max_lifetime: null,
      idle_timeout: 0,
      fetch_types: false,
      prepare: true,
      // A host that does not answer must leave time to try the next.
      connect_timeout: ANSWER_MS / 1000 / (address.hasSeveralHosts ? 3 : 1),
      target_session_attrs: address.hasSeveralHosts ? "primary" : undefined,
      connection: address.driverUrl.includes("application_name=") ? {} : { application_name: "heddle" },
      onnotice() {},
      onclose: () => this.isOver ||= this.#connection !== undefined,
    });
    // PGPASSWORD is some other program's, and child processes inherit it. The password file still counts.
    if (!address.hasPassword) Object.assign(this.#pool.options, { pass: "" });
  }

  /** Connects, to a server that can keep what the gate promises. */
  static async open(address: StoreAddress): Promise<Session> {
    const session = new Session(address);
    session.#connection = await session.#inTime(session.#pool.reserve());
    const settings = JSON.stringify({ ...SETTINGS, search_path: `"${address.schema}"` });
    const [isStandby, encoding] = (await session.run([SET_UP, settings]))[0] ?? [];
    if (!isStandby && encoding === "UTF8") return session;
    await session.close();
    throw new Error(isStandby ? "it is a standby, which may not have the latest kill" : "its encoding must be UTF8");
  }

  /** Runs statements in one round trip, stopping at the first that fails, and gives the rows of the last. */
  async run(...statements: Statement[]): Promise<Rows> {
    const connection = this.#connection;
    if (connection === undefined || this.isOver) throw new Error("the connection was lost");
    const queries = statements.map(([sql, ...values]) =>
      connection.unsafe<unknown[][]>(sql, values, { prepare: true, simple: false })
    );
    // This changes the query in place, to give its rows as lists.
    queries.at(-1)?.values();
    return (await this.#inTime(connection.batch(queries))).at(-1) ?? [];
  }

  /** Gives both sides more time, for the rest of a transaction that turns out to handle this many rows. */
  async allowFor(rowCount: number): Promise<void> {
    this.#bulkMs = rowCount < BULK_ROWS ? 0 : Math.ceil(rowCount * MS_PER_ROW);
    if (this.#bulkMs === 0) return;
    await this.run([
      "SELECT set_config('idle_in_transaction_session_timeout', $1, true)",
      `${SILENCE_MS + this.#bulkMs}`,
    ]);
  }

  /** Ends it at once, without waiting for a server that may never answer. */
  close(): Promise<void> {
    this.#connection?.release();
    this.#connection = undefined;
    this.isOver = true;
    return this.#pool.end({ timeout: 0 });
  }

  async #inTime<T>(answer: PromiseLike<T>): Promise<T> {
    const limitMs = ANSWER_MS + this.#bulkMs;
    const late = Promise.withResolvers<never>();
    const timer = setTimeout(() => late.reject(new Error(`no answer came within ${limitMs / 1000} s`)), limitMs);
    try {
      return await Promise.race([answer, late.promise]);
    } catch (error) {
      await this.close();
      throw new Error(explain(error));
    } finally {
      clearTimeout(timer);
    }
  }
}

/** Only the words are kept, since the driver's error also holds the statement's parameters. */
function explain(error: unknown): string {
  const code = error instanceof Error && "code" in error ? String(error.code) : "";
  if (code === "55P03") return `another session has held the gate's lock for ${LOCK_WAIT_MS / 1000} s`;
  if (code === "CONNECT_TIMEOUT") return "no answer came in time";
  if (code.startsWith("CONNECTION_")) return "the connection was lost, or no host is a primary";
  if (code === "SSL_NOT_SUPPORTED") return "it offers no TLS; turn that on, or accept the risk with sslmode=disable";
  return messageOf(error) || code;
}
