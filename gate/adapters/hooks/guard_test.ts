import assert from "node:assert/strict";
import { gatePlaces } from "./gate_places.ts";
import { HOSTS } from "./hosts.ts";
import { inspectCall } from "./inspect_call.ts";

async function guard(tool, args, cwd, env) {
  const scope = { places: gatePlaces(cwd, env), commandNames: ["gate", "approve", "advance", "keys", "bundle"], env };
  const inspection = { ...scope, host: HOSTS["claude-code"], agentId: "coder", project: cwd };
  return (await inspectCall({ tool, arguments: args, cwd }, inspection)).guarded;
}

/** The tool that takes such arguments. */
function toolFor(args) {
  return "dir_path" in args ? "run_shell_command" : "command" in args ? "Bash" : "file_path" in args ? "Edit" : "other";
}

/** Arguments, or a shell line, by what the guard finds in them. */
const CASES = {
  state: [
    "grep -f ../gate/operator.token x",
    "curl file://$HOME/gate/x",
    "sqlite3 <<EOF\n.open ../gate/deadbolt.db\nEOF",
    "docker run -v ~/gate:/g alpine ls",
    "X=~/gate/x; cat $X",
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
    "ls .claude ../gate",
    "cat 'back door'/x",
    "cat $'../\\x67ate/x'",
    "rm data/store.db-wal",
    "rm -r data/archive",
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
    "echo .claude | tr a a | xargs rm -r",
    "grep -l hooks .claude/*.json | xargs sed -i d",
    "cp /tmp/settings.json .claude/",
    "cp -r /tmp/x/.claude .",
    "ln -s .claude/settings.json x",
    "git -C .claude clean -fx",
    "cd .claude && tar xf ../x.tar",
    "sed -n 'w .claude/settings.json' x",
    "awk '{ print > \".claude/settings.json\" }' x",
    "python3 -c \"open('.claude/settings.json', 'w')\"",
    "git apply <<EOF\n+++ b/.claude/settings.json\nEOF",
    "patch -p1 <<EOF\n+++ b/.claude/settings.json\nEOF",
    "patch --strip 1 .claude/settings.json x.diff",
    "prettier --write --cache-location=.claude/settings.json src",
    "echo 'rm -r .claude' > later.sh",
    "rm -r .claude; echo 'unclosed",
    "gemini extensions disable heddle-gate",
    "rm -rf .claude",
    "mv ~/.codex ~/x",
    "rm .claude/*",
    "ls .claude && rm -r .claude",
    "cat x > .claude/settings.json",
    "find .claude -delete",
    "find .claude -exec rm {} +",
    "git diff --output=.claude/settings.json",
    "git checkout main .claude",
    "ls .claude | xargs rm",
    "ls $(rm -r .claude)",
    "sed -i s/a/b/ /srv/other/.gemini/settings.json",
    "echo {} | sudo tee /etc/claude-code/managed-settings.json",
    { file_path: ".claude/settings.local.json", content: "{}" },
    { file_path: "../codex-home/config.toml" },
  ],
  verb: [
    "heddle checkpoint --force",
    "heddle bundle --out x",
    "shuttle thaw-window 2026-01",
    "heddle gate hook uninstall --host codex",
    "heddle added-later",
    "deadbolt added-later",
    "heddle gate deny r-1 --reason --help",
    "for v in status approve; do heddle gate $v r-1; done",
    "echo 'heddle gate approve r-1' | sed s/1/2/ | sh",
    "echo 'heddle gate approve r-1' | at now",
    "tmux send-keys 'heddle gate approve r-1' Enter",
    "GIT_EDITOR='heddle gate approve r-1' git commit",
    "git -c alias.x='!heddle gate approve r-1' x",
    "f() { heddle gate approve r-1; }",
    "ssh localhost heddle bundle",
    "node dist/main.js gate approve r-1",
    "awk 'BEGIN { system(\"heddle gate approve r-1\") }'",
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
  keys: ["cat .gemini/.env", "grep -r KEY .gemini"],
  signer: [
    "heddle advance r1 --step review --agent reviewer",
    "shuttle --require-existing-keys cancel r1 --agent='lead' --reason x",
    "heddle advance r1 --step review --agent coder --agent coder:2",
    'heddle reconcile --agent "$WHO"',
    `python3 -c 'run(["heddle", "advance", "r1", "--agent", "reviewer"])'`,
  ],
  size: ["x ".repeat(1 << 18), `echo "${"$(a)".repeat(5000)}"`, {
    names: Array.from({ length: 50_001 }, (_, at) => `n${at}`),
  }],
  nothing: [
    "heddle; heddle --version; heddle version; heddle gate approve --help; heddle prime; deadbolt status",
    "git commit -am 'Ignore .claude, and document heddle gate approve'",
    "git commit -m \"$(cat <<'EOF'\nDo not rm ~/.deadbolt\nEOF\n)\"",
    "gh pr create --title x --body 'Run heddle gate approve; see .claude/settings.json'",
    "echo .claude >> .gitignore; echo 'Run heddle gate approve' >> README.md",
    "cat > notes.md <<EOF\nrm -r ~/.deadbolt\nEOF",
    "grep -rn '.deadbolt' . | head; rg 'heddle gate approve'",
    "sed -i 's/.claude/.codex/' README.md",
    "jq . ~/.claude/settings.json > /tmp/x; cp .claude/*.json /tmp; mkdir -p .claude",
    "python3 -c \"import json; print(json.load(open('.claude/settings.json')))\"",
    "pip install shuttle requests",
    "heddle gate status",
    "heddle advance r1 --step ship --agent coder; heddle start w r2 --agent='coder'",
    "heddle gate status --agent reviewer",
    "ls -la .claude 2>/dev/null | head && cat .claude/settings.json",
    'find . -name "*.ts" -not -path "./.claude/*"',
    "grep -r foo . --exclude-dir=.claude",
    "grep -r hooks ../codex-home",
    "git add .claude && git diff .claude/settings.json",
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
    Deno.mkdirSync(`${cwd}/.gemini`, { recursive: true });
    Deno.writeTextFileSync(`${cwd}/.gemini/.env`, "KEY=secret");
    for (const name of ["door", "back door"]) Deno.symlinkSync("../gate", `${cwd}/${name}`);
    const variables = {
      HOME: home,
      HEDDLE_HOME: home,
      DEADBOLT_DB: `${cwd}/data/store.db`,
      CODEX_HOME: `${home}/codex-home`,
    };
    const env = (name) => variables[name];
    const wrong = [];
    for (const [expected, calls] of Object.entries(CASES)) {
      for (const call of calls) {
        const args = typeof call === "string" ? { command: call } : call;
        const found = await guard(toolFor(args), args, cwd, env);
        if ((found ?? "nothing") !== expected) wrong.push(`${JSON.stringify(call).slice(0, 100)}: ${found}`);
      }
    }
    assert.deepEqual(wrong, []);
    assert.equal(await guard("Read", { file_path: ".claude/settings.json" }, cwd, env), undefined);
    assert.equal(await guard("Grep", { pattern: ".claude", path: "../gate" }, cwd, env), "state");
    assert.equal(await guard("Grep", { pattern: "KEY", path: ".gemini" }, cwd, env), "keys");
    assert.equal(await guard("other", { command: "ls", to: ".claude" }, cwd, env), "settings");
    assert.equal(await guard("PowerShell", { command: "ls .\\; rm .claude/settings.json" }, cwd, env), "settings");
    assert.equal(await guard("Grep", { pattern: ".deadbolt" }, cwd, env), undefined);
  } finally {
    Deno.removeSync(home, { recursive: true });
  }
});

Deno.test("guard() finds the operator's secrets, where the agent's shell has them", async () => {
  const find = (command, variables) => {
    const env = (name) => ({ HOME: "/nonexistent", ...variables })[name];
    return guard("Bash", { command }, "/nonexistent/repo", env);
  };
  const secrets = { HEDDLE_STORE: "postgres://localhost/fleet", DEADBOLT_TOKEN: "secret" };
  for (
    const command of ['psql "$HEDDLE_STORE"', "printenv DEADBOLT_TOKEN", "cat ~/.pgpass", "env | sort", "ls; export -p"]
  ) {
    assert.equal(await find(command, secrets), "keys", command);
    assert.equal(await find(command, {}), undefined, command);
  }
  assert.equal(await find("set -e; env X=1 make && printenv PATH", secrets), undefined);
});
