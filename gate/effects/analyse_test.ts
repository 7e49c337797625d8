import assert from "node:assert/strict";
import * as fc from "fast-check";
import { shopBox } from "../../tests/effects/check_cases.ts";
import { describeEffect, effectNames, MAX_EFFECT_CHARS, MAX_EFFECTS, MAX_TARGETS } from "../model/effect.ts";
import { analyse, unseenSurroundings } from "./analyse.ts";
import { PROGRAMS } from "./command_effects.ts";
import { localDisk } from "./disk.ts";
import { projectAt } from "./project.ts";
import { toolUse } from "./tool_use.ts";

const unseen = (command) => analyse(toolUse("Bash", { command }), unseenSurroundings("/srv/shop"));

Deno.test("analyse() says what would be lost, and what to run instead", async () => {
  using box = shopBox();
  const words = async (line) => (await box.effectsOf(line)).map(describeEffect).join(" ");
  assert.equal(
    await words("git checkout ."),
    "It discards uncommitted changes in src/app.py. Safer: `git stash push --include-untracked`.",
  );
  assert.equal(await words("rm -r src"), "It deletes src/app.py and 2 more files, which Git cannot bring back.");
  assert.equal(await words("cd ~ && rm -rf projects"), "It deletes ~/projects, outside the project.");
  assert.equal(await words("psql -c 'DROP DATABASE shop'"), "It deletes data with DROP DATABASE shop.");
});

Deno.test("analyse() finds the effects of file tools' calls", async () => {
  using box = shopBox();
  Deno.symlinkSync(`${box.home}/Documents`, `${box.repo}/door`);
  const cases = [
    ["Write", "src/app.py", ""],
    ["Write", "/tmp/x", ""],
    ["Write", ".env.local", ""],
    ["Write", "../shop-hotfix/a", ""],
    ["Write", "~/.claude/plans/a.md", ""],
    ["Write", "dev.db", "discard"],
    ["Write", "~/.bashrc", "outside"],
    ["Write", "door/taxes.txt", "outside"],
    ["Write", ".git/hooks/pre-commit", "outside"],
    ["Edit", ".env", "secret"],
    ["Read", ".env", "secret"],
    ["Read", "~/.bashrc", ""],
  ];
  for (const [tool, file_path, expected] of cases) {
    assert.equal(effectNames(await box.effectsOf([tool, { file_path }])).join(), expected, file_path);
  }
});

Deno.test("analyse() finds nothing to discard once the work is committed", async () => {
  using box = shopBox();
  const commit = ["-C", box.repo, "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-am", "x"];
  assert.ok(new Deno.Command("git", { args: commit }).outputSync().success);
  assert.deepEqual(await box.effectsOf("git reset --hard; git checkout .; rm src/app.py"), []);
});

Deno.test("analyse() sees that dropping the line's own stash discards the changes in it", async () => {
  using box = shopBox();
  Deno.removeSync(`${box.repo}/.git/refs/stash`);
  assert.deepEqual(await box.effectsOf("git stash drop"), []);
  assert.deepEqual((await box.effectsOf("git stash && git stash drop"))[0].targets, [`${box.repo}/src/app.py`]);
});

Deno.test("analyse() sees that adding everything commits a secret that is not ignored", async () => {
  using box = shopBox();
  Deno.writeTextFileSync(`${box.repo}/.gitignore`, "");
  for (const line of ["git add -A", "git add ."]) assert.deepEqual(effectNames(await box.effectsOf(line)), ["secret"]);
  assert.deepEqual(await box.effectsOf("git add src"), []);
});

Deno.test("analyse() runs nothing that the repository configures", async () => {
  using box = shopBox();
  const touch = `touch ${box.home}/ran; cat`;
  const config = `[core]\nfsmonitor = "${touch}"\n[filter "a.b"]\nclean = "${touch}"\nrequired = true\n`;
  Deno.writeTextFileSync(`${box.repo}/.git/config`, config, { append: true });
  Deno.writeTextFileSync(`${box.repo}/.git/info/attributes`, "* filter=a.b\n");
  Deno.utimeSync(`${box.repo}/README.md`, 1, 1);
  const hasRun = () => localDisk().kind(`${box.home}/ran`) !== undefined;
  assert.deepEqual((await box.effectsOf("git reset --hard"))[0].targets, [`${box.repo}/src/app.py`]);
  assert.ok(!hasRun());
  new Deno.Command("git", { args: ["-C", box.repo, "status"] }).outputSync();
  assert.ok(hasRun(), "plain Git would not have run it either");
});

Deno.test("analyse() quotes no secret from the environment", async () => {
  using box = shopBox();
  const effects = await box.effectsOf('dropdb "$URL"', { env: () => "postgres://app:secret@db/shop" });
  assert.deepEqual(effects.map(({ targets }) => targets), [["…"]]);
});

Deno.test("analyse() assumes the worst of a work tree that it cannot see", async () => {
  for (const line of ["git reset --hard", "git clean -fd", "rm -r src", "rm .env"]) {
    assert.deepEqual(effectNames((await unseen(line)).effects), ["discard"], line);
  }
  assert.deepEqual((await unseen("git checkout main && rm -rf dist a.log")).effects, []);
});

Deno.test("projectAt() gives the work tree's root, or else the directory", () => {
  using box = shopBox();
  const machine = () => ({ home: box.home, disk: localDisk() });
  assert.equal(projectAt(`${box.repo}/src`, machine()), box.repo);
  Deno.mkdirSync(`${box.home}/.git`);
  assert.equal(projectAt(`${box.home}/Documents`, machine()), `${box.home}/Documents`);
});

Deno.test("analyse() never throws, and keeps within a call's limits", async () => {
  const syntax = "; && || | & ( ) { } $( ` \" ' \\ < > >> <<E <<< <( ${ ${a%* $a $@ a=b a=( ~ * {a,b} -- - -c -rf -x " +
    "for in do done if then fi case esac f() [[ ]] (( )) cd rm mv sh eval xargs find -exec {} sudo ssh curl python " +
    "trap export env tar fd . / .. .env __proto__ constructor \0 \ud800 \uE000 \n";
  const word = fc.oneof(
    { weight: 8, arbitrary: fc.constantFrom(...syntax.split(" ")) },
    fc.constantFrom(...PROGRAMS.map(({ run }) => run.replace(/\|\S*/g, ""))),
    fc.string({ unit: "binary", maxLength: 3 }),
  );
  const line = fc.array(fc.tuple(word, fc.constantFrom(" ", " ", " ", "")), { maxLength: 9 });
  const property = fc.asyncProperty(line, async (words) => {
    const { effects } = await unseen(words.flat().join(""));
    assert.ok(effects.length <= MAX_EFFECTS);
    assert.ok(effects.every(({ targets, does }) => targets.length <= MAX_TARGETS && does.length <= MAX_EFFECT_CHARS));
  });
  await fc.assert(property, { seed: 1, numRuns: Deno.env.get("HEDDLE_FAULTS") === "long" ? 300_000 : 15_000 });
});

Deno.test("analyse() gives up on a short line that expands without bound", async () => {
  const lines = [
    `a=x; ${"a=$a$a; ".repeat(60)}`,
    `echo ${"{a,b}".repeat(60)}`,
    `${"for a in 1 2 3 4; do ".repeat(30)} ls${"; done".repeat(30)}`,
    Array.from({ length: 40 }, (_, at) => `f${at}() { f${at + 1}; f${at + 1}; }`).join("; "),
    "echo 'sh a; sh a' > a; sh a",
    "env ".repeat(20_000),
  ];
  for (const line of lines) assert.match((await unseen(line)).effects[0].does, /too large/, line.slice(0, 30));
});
