// Passwords, roles and TLS.
import assert from "node:assert/strict";
import { unlessMissing } from "../../../host/failure.ts";
import { addAgent } from "../../gate/sidecar.ts";
import { policyBox } from "../../policy/policy_box.ts";
import { PASSWORD, startPostgres } from "../../postgres_server.ts";
import { eventually, sandbox } from "../../sandbox.ts";
import { evidenceText } from "../../test_store.ts";

const SECRET = /s3cret/;

/** What a verb says on a store: "ok", or its complaint, which is never allowed to hold the password. */
async function tryStore(box, HEDDLE_STORE, env = {}) {
  const { code, stdout, stderr } = await box.run("gate status", { env: { HEDDLE_STORE, ...env } });
  assert.doesNotMatch(stdout + stderr, SECRET);
  return code === 0 ? "ok" : stderr;
}

Deno.test("the password is in no child's environment, output or evidence", async () => {
  await using box = await policyBox();
  assert.match(box.env.HEDDLE_STORE, SECRET);
  const dump = (name) => ["sh", "-c", `env > ${box.dir}/${name}.tmp && mv ${box.dir}/${name}.tmp ${box.dir}/${name}`];
  await box.apply({ a: { tools: ["*"], irreversible: ["pay"] } }, { notify: dump("notify") });
  await (await box.serve()).call("pay", {});
  await box.ok(["gate", "exec", "--agent", "a", "--tool", "sh", "--", ...dump("exec")]);
  const proxy = box.spawn(["gate", "mcp-proxy", "--agent", "a", "--", ...dump("server")]);
  for (const name of ["notify", "exec", "server"]) {
    const env = await eventually(() => unlessMissing(() => Deno.readTextFileSync(`${box.dir}/${name}`)));
    assert.match(env, /^HOME=/m);
    assert.doesNotMatch(env, SECRET, name);
  }
  await proxy.stdin.close();
  for (const verb of ["doctor", "audit --json", "checkpoint", "gate incident --agent a", "gate show"]) {
    const { stdout, stderr } = await box.run(verb);
    assert.doesNotMatch(stdout + stderr, SECRET, verb);
  }
  assert.doesNotMatch(evidenceText(box), SECRET);
});

Deno.test("a store that cannot be reached says why, and the password comes from the URL or ~/.pgpass alone", async () => {
  await using server = await startPostgres();
  await using box = sandbox();
  const bare = server.url.replace(/:[^:]*@/, "@");
  assert.match(await tryStore(box, server.url.replace("s3cret", "s3cret2")), /password authentication failed/);
  assert.match(await tryStore(box, `${server.url}2`), /database "postgres2" does not exist/);
  assert.match(await tryStore(box, decodeURIComponent(server.url)), /percent-encoded/);
  assert.match(await tryStore(box, bare, { PGPASSWORD: PASSWORD }), /password authentication failed/);
  assert.equal(await tryStore(box, `${bare}?password=${encodeURIComponent(PASSWORD)}`), "ok");
  Deno.chmodSync(box.file(".pgpass", `*:*:*:heddle:${PASSWORD}\n`), 0o600);
  assert.equal(await tryStore(box, bare), "ok");
  box.file(".pgpass", `\ufeff*:*:*:heddle:${PASSWORD}\r\n`);
  assert.match(await tryStore(box, bare), /pgpass must have it, with mode 0600, in UTF-8 with no byte order mark/);
  box.file(".pgpass", `# fleet\r\n\r\n*:*:*:heddle:${PASSWORD}\r\n`);
  assert.equal(await tryStore(box, bare), "ok");
  assert.equal(await tryStore(box, `postgres://heddle@/postgres?host=${server.dir}&port=${server.port}`), "ok");

  await server.sql("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0");
  assert.match(await tryStore(box, server.url.replace(/postgres$/, "latin")), /encoding must be UTF8/);
  await server.stop("fast");
  assert.match(
    await tryStore(box, server.url),
    /the store postgres:\/\/127.0.0.1:\d+\/postgres failed: .*ECONNREFUSED/,
  );
});

Deno.test("a role that owns only its schema can run a gate, and pg_dump's copy of that audits", async () => {
  await using server = await startPostgres(["default_transaction_isolation = serializable"]);
  await server.sql("CREATE ROLE fleet LOGIN PASSWORD 'p'; CREATE SCHEMA heddle AUTHORIZATION fleet");
  const url = `postgres://fleet:p@127.0.0.1:${server.port}/postgres`;
  await using box = sandbox({ HEDDLE_STORE: url });
  await addAgent(box, "a");
  box.file("checkpoint.json", await box.ok("checkpoint"));
  await server.run("pg_dump", "--schema=heddle", "--format=custom", "--file=dump", url);
  await server.sql("DROP SCHEMA heddle CASCADE");
  assert.match(Object.values(await box.run("audit --against checkpoint.json")).join(), /^1,.*is gone/s);
  await server.run("pg_restore", `--dbname=${server.url}`, "dump");
  await box.ok("audit --against checkpoint.json");
  await box.ok("gate kill --agent a");
});

/** Makes NAME.crt and NAME.key for a subject, signed by an authority or else by itself. */
function certify(dir, name, { subject, by }) {
  const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=${subject}`
    .concat(` -keyout ${name}.key -out ${name}.crt`)
    .concat(
      by
        ? ` -CA ${by}.crt -CAkey ${by}.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:${subject}`
        : "",
    );
  assert.ok(new Deno.Command("openssl", { args: args.split(" "), cwd: dir }).outputSync().success);
}

Deno.test("TLS settings in the URL are honoured", async () => {
  await using server = await startPostgres();
  await using box = sandbox();
  const by = (host, query) =>
    tryStore(box, `${server.url.replace("127.0.0.1", host)}?${query}`, {
      PGSSLMODE: "disable",
      NODE_TLS_REJECT_UNAUTHORIZED: "0",
    });
  assert.match(await by("localhost", "sslmode=require"), /offers no TLS/);

  for (const name of ["ca", "stranger"]) certify(box.dir, name, { subject: name });
  certify(box.dir, "server", { subject: "localhost", by: "ca" });
  certify(box.dir, "client", { subject: "heddle", by: "ca" });
  for (const name of ["server.crt", "server.key", "ca.crt"]) {
    server.writeFile(`data/${name}`, Deno.readTextFileSync(`${box.dir}/${name}`));
  }
  await server.sql("CREATE DATABASE mutual");
  server.writeFile("data/postgresql.auto.conf", "ssl = on\nssl_ca_file = 'ca.crt'\n");
  server.writeFile("data/pg_hba.conf", "hostssl mutual all all cert\nhostssl postgres all all scram-sha-256\n");
  await server.stop("fast");
  await server.start();

  const untrusted = /certificate|UnknownIssuer/i;
  const cases = [
    ["localhost", "sslmode=disable", /no encryption/],
    ["localhost", "", /^ok$/],
    ["localhost", "sslmode=require&channel_binding=require", /^ok$/],
    ["localhost", "sslmode=require&sslrootcert=stranger.crt", untrusted],
    ["localhost", "sslmode=verify-full", untrusted],
    ["localhost", "sslrootcert=system", untrusted],
    ["localhost", "sslmode=verify-full&sslrootcert=stranger.crt", untrusted],
    ["localhost", "sslmode=verify-full&sslrootcert=ca.crt", /^ok$/],
    ["127.0.0.1", "sslmode=verify-full&sslrootcert=ca.crt", /altnames|not valid for/i],
    ["127.0.0.1", "sslrootcert=ca.crt", /altnames|not valid for/i],
    ["127.0.0.1", "sslmode=verify-ca&sslrootcert=ca.crt", /^ok$/],
    ["127.0.0.1", "sslmode=verify-ca&sslrootcert=stranger.crt", untrusted],
    ["localhost", "sslrootcert=absent.crt", /absent.crt/],
  ];
  for (const [host, query, expected] of cases) assert.match(await by(host, query), expected, `${host} ${query}`);
  const mutual = `postgres://heddle@localhost:${server.port}/mutual?sslrootcert=ca.crt`;
  assert.match(await tryStore(box, mutual), /client certificate/);
  assert.equal(await tryStore(box, `${mutual}&sslcert=client.crt&sslkey=client.key`), "ok");
});
