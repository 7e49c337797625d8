// HEDDLE_TEST_POSTGRES names a disposable database. With it, each test's gate gets a fresh schema there, not a file.
import { findPostgres } from "./postgres_server.ts";

const SERVER = Deno.env.get("HEDDLE_TEST_POSTGRES");

/** The URL of a store that nothing has used, or `undefined` when tests run on SQLite. */
export function freshStoreUrl(server = SERVER) {
  if (!server) return undefined;
  return `${server}${server.includes("?") ? "&" : "?"}schema=t${crypto.randomUUID().replaceAll("-", "")}`;
}

/** Runs SQL in a store's schema behind the gate's back, and gives the bare result. */
export function queryStore(storeUrl, sql) {
  const [, server, schema] = /^(.*)[?&]schema=(\w+)$/.exec(storeUrl);
  // An argument can be only so long.
  const file = Deno.makeTempFileSync();
  Deno.writeTextFileSync(file, `SET search_path = ${schema}; ${sql}`);
  const options = { args: ["-XAtq", "-vON_ERROR_STOP=1", "-f", file, server], clearEnv: true };
  const { success, stdout, stderr } = new Deno.Command(`${findPostgres()}/psql`, options).outputSync();
  Deno.removeSync(file);
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout).trim();
}

/** The lines of all the evidence of a sandbox's gate, on either store. */
export function evidenceText({ dir, env }) {
  if (!env.HEDDLE_STORE) return Deno.readTextFileSync(`${dir}/.deadbolt/deadbolt-events.jsonl`);
  return `${queryStore(env.HEDDLE_STORE, "SELECT string_agg(lines, '' ORDER BY seq) FROM evidence")}\n`;
}

/** The names of the files, or on PostgreSQL the tables, in which a sandbox's gate keeps `text`. */
export function placesHolding({ dir, env }, text) {
  if (env.HEDDLE_STORE) {
    const holds = (table) => queryStore(env.HEDDLE_STORE, `TABLE ${table}`).includes(text);
    return ["state", "changes", "evidence", "journal"].filter(holds);
  }
  const state = `${dir}/.deadbolt`;
  const holds = (name) => new TextDecoder("latin1").decode(Deno.readFileSync(`${state}/${name}`)).includes(text);
  return [...Deno.readDirSync(state)].filter(({ isFile, name }) => isFile && holds(name)).map(({ name }) => name);
}
