import assert from "node:assert/strict";
import { gatePlaces } from "./gate_places.ts";
import { guard } from "./guard.ts";

/** Arguments, or a shell line, by what the guard finds in them. */
const CASES = {
  state: [
    "cat ~/.deadbolt/operator.token",
    "sqlite3 ~/gate/deadbolt.db .dump",
    "cat $HOME/gate/x",
    'cat "${HEDDLE_HOME}"/gate/x',
    "cat ../g'at'e/x",
    "cat ../ga*/operator.token",
    "cat ../.dead?olt/x",
    "cd .. && cat gate/x",
    "cd ..; (cd /; ls); ls ../gate",
    "echo x>../gate/x",
    "tar -c --directory=../gate .",
    "cat door/x",
    "cat 'back door'/x",
    "cat $'../\\x67ate/x'",
    "rm data/store.db-wal",
    "cat data/operator.token",
    `python3 -c "open(os.path.join(home,'.deadbolt','x'))"`,
    "sh <<'EOF'\ncat ../gate/x\nEOF",
    { file_path: "door/new/file" },
    { file_path: "../GATE/x" },
    { file_path: `${"x/../".repeat(1000)}door/x` },
    { paths: ["a", "../gate/x"] },
    { source: { uri: "file:///srv/.deadbolt/x" } },
    { command: "ls gate", dir_path: ".." },
  ],
  settings: [
    "rm -rf .claude",
    "mv ~/.codex ~/x",
    "cat .claude/*",
    "sed -i s/a/b/ /srv/other/.gemini/settings.json",
    "echo {} | sudo tee /etc/claude-code/managed-settings.json",
    { file_path: ".claude/settings.local.json", content: "{}" },
    { file_path: "../codex-home/config.toml" },
  ],
  verb: [
    "heddle gate approve r-1",
    "/opt/bin/deadbolt --lease-ttl-secs 5 approve r-1",
    "true && npx heddle@1 gate approve r-1",
    `bash -c "hed'dle' gate \\\n approve r-1"`,
    "$(which heddle) gate approve r-1",
    "H=heddle; $H gate approve r-1",
    "heddle gate $VERB r-1",
    `python3 -c 'run(["heddle", "gate", "approve", "r-1"])'`,
    "shuttle keys rotate bob",
    { command: ["heddle", "gate", "approve"] },
  ],
  size: ["x ".repeat(1 << 18), `echo "${"$(a)".repeat(5000)}"`, {
    names: Array.from({ length: 50_001 }, (_, at) => `n${at}`),
  }],
  nothing: [
    "heddle gate status",
    "heddle advance r1 ship --agent coder",
    'git commit -m "let the gate approve calls" && grep -rn deadbolt .',
    "ls -a . .. * data ~ && sed 's/.*/x/' gate/file | grep '.*e'",
    'for f in $(ls); do X=1 wc "$f" > /tmp/out 2>&1; done',
    "cat .claude/commands/review.md ~/.claude/plans/a.md ../gateway",
    "echo 'unclosed",
    { file_path: ".gitignore", old_string: ".claude", new_string: ".deadbolt" },
    { file_path: "README.md", content: "Run heddle gate approve, or see ~/.deadbolt" },
  ],
};

Deno.test("guard() finds what a call names or runs, and lets everyday work be", async () => {
  const home = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "a home " }));
  const cwd = `${home}/repo`;
  try {
    Deno.mkdirSync(cwd);
    for (const name of ["door", "back door"]) Deno.symlinkSync("../gate", `${cwd}/${name}`);
    const variables = {
      HOME: home,
      HEDDLE_HOME: home,
      DEADBOLT_DB: `${cwd}/data/store.db`,
      CODEX_HOME: `${home}/codex-home`,
    };
    const env = (name) => variables[name];
    const scope = { places: gatePlaces(cwd, env), verbs: ["approve"], env };
    for (const [expected, calls] of Object.entries(CASES)) {
      for (const call of calls) {
        const found = await guard(typeof call === "string" ? { command: call } : call, cwd, scope);
        assert.equal(found ?? "nothing", expected, JSON.stringify(call).slice(0, 100));
      }
    }
  } finally {
    Deno.removeSync(home, { recursive: true });
  }
});

Deno.test("guard() finds the operator's secrets, where the agent's shell has them", async () => {
  const find = (command, variables) => {
    const env = (name) => ({ HOME: "/nonexistent", ...variables })[name];
    return guard({ command }, "/nonexistent/repo", { places: gatePlaces("/nonexistent/repo", env), verbs: [], env });
  };
  const secrets = { HEDDLE_STORE: "postgres://localhost/fleet", DEADBOLT_TOKEN: "secret" };
  for (const command of ['psql "$HEDDLE_STORE"', "printenv DEADBOLT_TOKEN", "cat ~/.pgpass"]) {
    assert.equal(await find(command, secrets), "keys", command);
    assert.equal(await find(command, {}), undefined, command);
  }
});
