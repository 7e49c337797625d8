// A PostgreSQL cluster of our own, in a temporary directory and on a free loopback port, for tests and benchmarks.
import { unlessMissing } from "../host/failure.ts";
import { parentOf } from "../host/paths.ts";

const DEBIAN_DIR = "/usr/lib/postgresql";
/** PostgreSQL refuses to run as root, which CI may be. */
export const NOBODY = { uid: 65_534, gid: 65_534 };

/** It holds characters that a URL has to encode. */
export const PASSWORD = "s3cret/p@ss#word";

/** The directory of PostgreSQL's programs, which Debian keeps off PATH. */
export function findPostgres(): string | undefined {
  const versions = unlessMissing(() => [...Deno.readDirSync(DEBIAN_DIR)].map(({ name }) => Number(name))) ?? [];
  const dirs = [...Deno.env.get("PATH")?.split(":") ?? [], `${DEBIAN_DIR}/${Math.max(...versions)}/bin`];
  const [initdb] = dirs.flatMap((dir) => unlessMissing(() => Deno.realPathSync(`${dir}/initdb`)) ?? []);
  return initdb && parentOf(initdb);
}

/** A running cluster. Disposing of it stops and deletes it. */
export interface PostgresServer extends AsyncDisposable {
  dir: string;
  port: number;
  url: string;
  /** Runs one of PostgreSQL's programs as the cluster's owner, and gives its output. */
  run(program: string, ...args: string[]): Promise<string>;
  /** Runs SQL, and gives the bare result. */
  sql(text: string): Promise<string>;
  /** Writes a file that only the cluster's owner can read. */
  writeFile(name: string, text: string): void;
  start(): Promise<unknown>;
  /** `immediate` is a crash: the next start has to recover. */
  stop(mode: "fast" | "immediate"): Promise<unknown>;
}

/** Makes and starts a cluster that asks for a password, with any more lines for its configuration. */
export async function startPostgres(settings: string[] = []): Promise<PostgresServer> {
  const bin = findPostgres();
  if (bin === undefined) throw new Error("PostgreSQL is not installed (apt-get install postgresql)");
  const dir = Deno.makeTempDirSync({ prefix: "heddle-postgres-" });
  const owner = Deno.uid() === 0 ? NOBODY : undefined;
  const own = (path: string): void => owner && Deno.chownSync(path, owner.uid, owner.gid);
  const port = freePort();
  const url = `postgres://heddle:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}/postgres`;

  async function run(program: string, ...args: string[]): Promise<string> {
    const options = { args, cwd: dir, clearEnv: true, ...owner };
    const { success, stdout, stderr } = await new Deno.Command(`${bin}/${program}`, options).output();
    if (!success) throw new Error(`${program} failed: ${new TextDecoder().decode(stderr)}`);
    return new TextDecoder().decode(stdout).trim();
  }
  const server: PostgresServer = {
    ...{ dir, port, url, run },
    sql: (text) => run("psql", "-XAtq", "-c", text, url),
    writeFile(name, text): void {
      Deno.writeTextFileSync(`${dir}/${name}`, text, { mode: 0o600 });
      own(`${dir}/${name}`);
    },
    start: () => run("pg_ctl", "-D", "data", "-l", "log", "-w", "start"),
    stop: (mode) => run("pg_ctl", "-D", "data", "-m", mode, "-w", "stop"),
    async [Symbol.asyncDispose](): Promise<void> {
      if (unlessMissing(() => Deno.statSync(`${dir}/data/postmaster.pid`))) await server.stop("immediate");
      Deno.removeSync(dir, { recursive: true });
    },
  };
  own(dir);
  server.writeFile("password", PASSWORD);
  await run("initdb", ..."-D data -U heddle -A scram-sha-256 --pwfile password -E UTF8 --no-sync".split(" "));
  const network = ["listen_addresses = '127.0.0.1'", `port = ${port}`, `unix_socket_directories = '${dir}'`];
  Deno.writeTextFileSync(`${dir}/data/postgresql.conf`, `${[...network, ...settings].join("\n")}\n`, { append: true });
  await server.start();
  return server;
}

/** A loopback port that nothing listens on now. */
export function freePort(): number {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

// As a program, it runs a command with HEDDLE_TEST_POSTGRES naming a fresh cluster.
if (import.meta.main) {
  await using server = await startPostgres(["max_connections = 300"]);
  const [program = "", ...args] = Deno.args;
  const command = new Deno.Command(program, { args, env: { HEDDLE_TEST_POSTGRES: server.url } });
  Deno.exitCode = (await command.spawn().status).code;
}
