import postgres from "postgres";
import { messageOf } from "../../../host/failure.ts";
import type { StoreAddress } from "./parse_store_url.ts";

/** How long the server may take to answer, or to accept a connection. */
const ANSWER_MS = 5000;
/**
 * How long a writer waits for the lock. It is less than {@link ANSWER_MS}, so that the server's error arrives before
 * our timeout.
 */
const LOCK_WAIT_MS = 4500;
/**
 * How long the server lets an idle process hold the lock. It is less than {@link LOCK_WAIT_MS}, so that the next waiter
 * gets the lock.
 */
const IDLE_TIMEOUT_MS = 3000;
/** What each row of a bulk operation adds to those limits. */
const MS_PER_ROW = 0.25;
const BULK_ROWS = 1000;

const SETTINGS = {
  lock_timeout: LOCK_WAIT_MS,
  idle_in_transaction_session_timeout: IDLE_TIMEOUT_MS,
  tcp_user_timeout: ANSWER_MS,
  // Every statement is a look-up by key. A plan that was made while a table was small must not scan it once it is large.
  plan_cache_mode: "force_generic_plan",
  enable_seqscan: "off",
  enable_bitmapscan: "off",
  jit: "off",
};

const STANDBY = "it is a standby, which may not have the latest kill";

const TEXT_OID = 25;
const TEXT_ARRAY_OID = 1009;

type Value = string | number | null;

/** A statement and its parameters, each of which arrives as `text` or `text[]`. */
export type Statement = readonly [sql: string, ...values: (Value | Value[])[]];

/** Thrown when the lock did not come in time, so nothing was changed. */
export class LockTimeout extends Error {}

/** The rows that a statement returned, each as a list of columns. */
export type ResultRows = readonly (readonly unknown[])[];

const DESCRIBE = "SELECT pg_is_in_recovery(), current_setting('server_encoding'), pg_backend_pid()";

const SET_UP = `
  SELECT (SELECT count(set_config(key, value, $2::boolean)) FROM json_each_text($1::json)),
    CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', $2::boolean) END`;

// A pooler can move to a standby while we stay connected. The cast fails, and its message names the cause.
const REFUSE_STANDBY = `SELECT (CASE WHEN pg_is_in_recovery() THEN '${STANDBY}' END)::integer`;

// Needed because the server's own idle timeout does not apply in the middle of a round trip.
const END_STALLED_HOLDER = `
  SELECT bool_or(pg_terminate_backend(pid)) FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE relation IN (to_regclass('format'), to_regclass('run_lock')) AND database = datid AND datname = current_database()
    AND mode = 'ExclusiveLock' AND granted AND state = 'active' AND wait_event_type = 'Client'
    AND query_start < clock_timestamp() - interval '${IDLE_TIMEOUT_MS} ms'`;

/** The driver skips a password file that it cannot use, and gives no reason. */
const PASSWORD_FILE_ADVICE = "The URL has no password, so ~/.pgpass must have it, with mode 0600, " +
  "in UTF-8 with no byte order mark and no spaces around a line";

const EXPLANATIONS: Record<string, string> = {
  CONNECT_TIMEOUT: "no answer came in time",
  CONNECTION_CLOSED: "the connection was lost",
  CONNECTION_DESTROYED: "no host accepts writes, or the connection was lost",
  SSL_NOT_SUPPORTED: "it offers no TLS; turn that on, or accept the risk with sslmode=disable",
};

/**
 * One connection to the server. Its first failure ends it, and with it any transaction, so none is ever resumed.
 *
 * A pooler may give each transaction to another server process, which other gates use too. Behind one, nothing is kept
 * on the server: each transaction sets its own schema and limits, and no statement is prepared.
 */
export class PostgresSession {
  readonly #pool: postgres.Sql;
  #connection: postgres.ReservedSql | undefined;
  #bulkMs = 0;
  #isDirect = false;
  /** What each transaction must begin with. */
  #preamble: Statement[] = [];
  #isInTransaction = false;
  /** Whether it has ended, from either side. */
  isOver = false;
  /** How many round trips have succeeded. */
  answerCount = 0;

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
    // If it were not set here, `rejectUnauthorized` would be taken from NODE_TLS_REJECT_UNAUTHORIZED.
    const { ssl } = this.#pool.options;
    const checked = typeof ssl === "object" ? ssl : ssl === "verify-full" ? {} : undefined;
    if (checked) Object.assign(this.#pool.options, { ssl: { rejectUnauthorized: true, ...checked } });
    // Ignore PGPASSWORD, which is meant for other programs and is inherited by child processes. The password file is
    // still used.
    if (!address.hasPassword) Object.assign(this.#pool.options, { pass: "" });
  }

  /** Connects to the server. It refuses a standby, and any encoding but UTF8. */
  static async open(address: StoreAddress): Promise<PostgresSession> {
    const session = new PostgresSession(address);
    session.#connection = await session.#withTimeout(session.#pool.reserve()).catch((error) => {
      const isFromFile = !address.hasPassword && messageOf(error).includes("password authentication failed");
      throw isFromFile ? new Error(`${messageOf(error)}. ${PASSWORD_FILE_ADVICE}`) : error;
    });
    const described = await session.#send([[DESCRIBE]]);
    const [isStandby, encoding, serverPid] = described[0]?.[0] ?? [];
    if (isStandby || encoding !== "UTF8") {
      await session.close();
      throw new Error(isStandby ? STANDBY : "its encoding must be UTF8");
    }
    // Detect a pooler: it announces a made-up process id, since it must route cancel requests itself.
    session.#isDirect = described[0]?.state.pid === serverPid;
    const settings = JSON.stringify({ ...SETTINGS, search_path: `"${address.schema}"` });
    if (session.#isDirect) await session.run([SET_UP, settings, "false"]);
    else session.#preamble = [[SET_UP, settings, "true"], [REFUSE_STANDBY]];
    return session;
  }

  /** Runs statements in one round trip, stopping at the first that fails, and returns the rows of the last. */
  async run(...statements: Statement[]): Promise<ResultRows> {
    if (this.#isDirect) return (await this.#send(statements)).at(-1) ?? [];
    // One round trip with no BEGIN is one transaction too.
    const begins = statements[0]?.[0].startsWith("BEGIN") ?? false;
    const all = this.#isInTransaction ? statements : statements.toSpliced(begins ? 1 : 0, 0, ...this.#preamble);
    this.#isInTransaction = (this.#isInTransaction || begins) && statements.at(-1)?.[0] !== "COMMIT";
    return (await this.#send(all)).at(-1) ?? [];
  }

  /**
   * Runs a statement that cannot run in a transaction, with a timeout sized for this many rows. It must name its
   * schema.
   */
  async runAlone(sql: string, rowCount: number): Promise<void> {
    this.#bulkMs = Math.ceil(rowCount * MS_PER_ROW);
    await this.#send([[sql]]).finally(() => this.#bulkMs = 0);
  }

  async #send(statements: Statement[]): Promise<postgres.RowList<unknown[][]>[]> {
    const connection = this.#connection;
    if (connection === undefined || this.isOver) throw new Error("the connection was lost");
    // Without explicit types, the driver would spend a round trip on asking the server for them.
    const typed = (value: Value | Value[]) => connection.typed(value, Array.isArray(value) ? TEXT_ARRAY_OID : TEXT_OID);
    const queries = statements.map(([sql, ...values]) =>
      connection.unsafe<unknown[][]>(sql, values.map(typed), { prepare: this.#isDirect, simple: false })
    );
    // This changes the query in place, to return its rows as lists.
    queries.at(-1)?.values();
    const results = await this.#withTimeout(connection.batch(queries));
    this.answerCount++;
    return results;
  }

  /** Extends the client's and the server's timeouts for the rest of a transaction that handles this many rows. */
  async extendTimeoutFor(rowCount: number): Promise<void> {
    this.#bulkMs = rowCount < BULK_ROWS ? 0 : Math.ceil(rowCount * MS_PER_ROW);
    if (this.#bulkMs === 0) return;
    await this.run([
      "SELECT set_config('idle_in_transaction_session_timeout', $1, true)",
      IDLE_TIMEOUT_MS + this.#bulkMs,
    ]);
  }

  /**
   * Ends any session whose host stalled while it held the lock, rolling back its transaction. Returns whether there was
   * one.
   */
  async endStalledHolder(): Promise<boolean> {
    return (await this.run([END_STALLED_HOLDER]))[0]?.[0] === true;
  }

  /** Ends it at once, without waiting for a server that may never answer. */
  close(): Promise<void> {
    this.#connection?.release();
    this.#connection = undefined;
    this.isOver = true;
    return this.#pool.end({ timeout: 0 });
  }

  async #withTimeout<T>(answer: PromiseLike<T>): Promise<T> {
    const limitMs = ANSWER_MS + this.#bulkMs;
    const late = Promise.withResolvers<never>();
    const timer = setTimeout(() => late.reject(new Error(`no answer came within ${limitMs / 1000} s`)), limitMs);
    try {
      return await Promise.race([answer, late.promise]);
    } catch (error) {
      await this.close();
      throw explained(error);
    } finally {
      clearTimeout(timer);
    }
  }
}

/**
 * Turns a driver's error into a plain one. Only the message is kept, since the driver's error also contains the
 * statement's parameters.
 */
function explained(error: unknown): Error {
  const code = error instanceof Error && "code" in error ? String(error.code) : "";
  if (code === "55P03") return new LockTimeout(`another session has held its lock for ${LOCK_WAIT_MS / 1000} s`);
  return new Error(EXPLANATIONS[code] ?? (messageOf(error) || code));
}
