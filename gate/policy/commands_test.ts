import assert from "node:assert/strict";
import * as fc from "fast-check";
import { commands } from "./commands.ts";

const names = (line) => commands(line).map((words) => words[0]);

Deno.test("commands() finds a second command wherever it stands", () => {
  const lines = [
    ...["&&", "||", ";", "&", "|", "|&", "\n", "# note\n"].map((joint) => `ls ${joint} date`),
    ...["$(date)", "`date`", '"$(date)"', '"a`date`"', "a$(date)b", "<(date)", ">(date)", "<<< $(date)"].map((word) =>
      `ls ${word}`
    ),
    "ls <<END\n$(date)\nEND",
    "ls <<'END'\nx\nEND\ndate",
    "ls <<END\nx \\\nEND\n'\nEND\ndate #'",
    "(ls; { date; })",
    "if ls; then date; fi",
    "while ls; do date; done",
    "ls; ! time date",
    "ls; \\\ndate",
    "ls; 'da'\"te\"",
  ];
  for (const line of lines) assert.deepEqual(names(line), ["ls", "date"], line);
  assert.deepEqual(names("ls $(ls `date`)"), ["ls", "ls", "date"]);
});

Deno.test("commands() gives words as the program receives them", () => {
  const cases = [
    ["ls -l 'a b' \"c;d\" e\\ f '$(date)' \\* '~' # && date", ["ls", "-l", "a b", "c;d", "e f", "$(date)", "*", "~"]],
    ["git diff HEAD~1 --format=%H 2>&1 >/dev/null", ["git", "diff", "HEAD~1", "--format=%H"]],
    ["cat <<'END'\n$(date)\nEND", ["cat"]],
    ["[ -f x ]", ["[", "-f", "x", "]"]],
  ];
  for (const [line, words] of cases) assert.deepEqual(commands(line), [words], line);
});

Deno.test("commands() throws on redirects, assignments and what only running would show", () => {
  const kinds = [
    [/redirects/, "ls > f", "ls >> f", "ls >| f", "ls 2> f", "ls &> f", "ls &>> f", "ls >& f", "ls < f", "ls <> f"],
    [/redirects/, "> f", "(ls) > f", "ls $(ls > f)", "ls > /dev/null/../f", "ls > >(ls)", "ls &>/dev/null date"],
    [/sets a variable/, "A=1 ls", "A=1", "A+=1; ls", "A=(1)", "export A=1"],
    [/without running/, "$A", "ls $A", 'ls "${A:=x}"', "ls $((1))", "ls *", "l?", "ls [ab]", "ls {a,b}", "ls @(a)"],
    [/without running/, "ls $'\\x41'", 'ls $"a"', "ls {fd}>&1", "ls <<END\n$A\nEND", "ls $[1]"],
    [/without running/, "ls() { date; }", "for A in a; do ls; done", "[[ -f a ]]", "((A=1))", "coproc ls"],
    [/command's name/, "$(echo ls)", '"`echo ls`" -l'],
    [/has ~/, "ls ~", "ls ~/x", "~/ls", "ls a=~/x", "ls a=b:~/x"],
    [/not valid Bash/, "ls '", 'ls "', "ls $(", "ls `", "ls &&", "ls )", "ls $(ls ;; )", "ls <<END\nx"],
    [/control character/, "ls\rdate", "ls \0", "ls \x1b[2J"],
    [/backslash/, 'ls "$\\\n(date)"', "ls $\\\nA", "ls ''\\"],
    [/between backticks/, "ls `ls \\`date\\``"],
    [/too many/, "ls $(".repeat(50_000), `ls ${"<<a ".repeat(50_000)}`],
    [/not valid Bash/, `${"( ".repeat(5000)}ls${" )".repeat(5000)}`],
    [/longer than/, "ls ".repeat(100_000)],
  ];
  for (const [message, ...lines] of kinds) {
    for (const line of lines) assert.throws(() => commands(line), message, line.slice(0, 60));
  }
});

Deno.test("commands() misses no command that Bash runs, and reads its words alike", {
  ignore: Deno.build.os !== "linux",
}, async () => {
  const pieces = [
    "a",
    "b",
    " a",
    " b",
    " ",
    " ",
    ";",
    "&&",
    "|",
    "\n",
    "'",
    '"',
    "\\",
    " \\\n",
    "#",
    "$",
    "$(",
    ")",
    "`",
  ];
  const rare = ["(", "{ ", " }", "{", "}", ",", "=", "~", "!", "<<a\n", "<<'a'\n", "\na\n", "<<<", "2>&1", "[", "]"];
  const piece = fc.oneof({ arbitrary: fc.constantFrom(...pieces), weight: 3 }, fc.constantFrom(...rare));
  const tails = await fc.sample(fc.array(piece, { maxLength: 9, size: "max" }), { seed: 1, numRuns: 1500 });
  const accepted = tails.flatMap((tail) => {
    const line = `a ${tail.join("")}`;
    try {
      return [{ line, found: commands(line) }];
    } catch {
      return [];
    }
  });
  assert.ok(accepted.length > 300);

  // With no PATH, Bash hands every command to this function, which only reports it.
  const script = `exec 3>&1 >/dev/null; PATH=/nowhere
    command_not_found_handle() { local IFS=$'\\5'; printf '%s\\2' "\${*//$'\\n'/$'\\4'}" >&3; }
    for line; do eval "$line"; wait; printf '\\3' >&3; done`;
  const args = ["-c", script, "bash", ...accepted.map(({ line }) => line)];
  const runs = new TextDecoder().decode(new Deno.Command("bash", { args }).outputSync().stdout).split("\x03");
  assert.equal(runs.length, accepted.length + 1);
  assert.ok(runs.filter(Boolean).length > 300);
  for (const [index, { line, found }] of accepted.entries()) {
    for (const run of runs[index].split("\x02").slice(0, -1)) {
      const ran = run.replaceAll("\x04", "\n").split("\x05");
      const fits = (words) => Object.keys(words).every((at) => words[at] === ran[at]);
      assert.ok(found.some(fits), `${JSON.stringify(line)} ran ${JSON.stringify(ran)}`);
    }
  }
});
