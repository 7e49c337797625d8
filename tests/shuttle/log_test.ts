import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { advanceRun, cancelRun } from "../../shuttle/runs/move_run.ts";
import { readRun } from "../../shuttle/runs/read_run.ts";
import { VerifiedRuns } from "../../shuttle/runs/verified_runs.ts";
import { eventually } from "../sandbox.ts";
import { fileLogBox, TICKET, unsealed } from "./fixtures.ts";

const note = (box, run = "r") => advanceRun(box.open(), { run, step: "note", agent: "alice" });

function tornFiles({ stateDir }) {
  const names = [...Deno.readDirSync(stateDir)].map(({ name }) => name).filter((name) => name.includes(".torn-"));
  return names.map((name) => Deno.readTextFileSync(`${stateDir}/${name}`));
}

Deno.test("a torn last line stops no reader, and the next write keeps its bytes aside", async () => {
  await using box = await fileLogBox(TICKET);
  await box.play("ticket", "r", "claim");
  const whole = box.text();
  const torn = box.lines().at(-1).slice(0, 120);
  box.append(torn);
  assert.equal(await box.ok("status"), "r\tticket\tclaimed\topen\n");
  assert.equal(box.text(), whole + torn);
  await box.ok("advance r --step finish --agent alice");
  assert.deepEqual(box.records().map(({ type }) => type), ["define", "start", "transition", "transition"]);
  assert.deepEqual(tornFiles(box), [torn]);
});

Deno.test("a last record without its newline counts, and is not glued to the next", async () => {
  await using box = await fileLogBox(TICKET);
  await box.play("ticket", "r", "claim");
  Deno.writeTextFileSync(box.logPath, box.text().trimEnd());
  assert.equal((await note(box)).run.transitions, 2);
  assert.equal(box.records().length, 4);
  assert.deepEqual(tornFiles(box), []);
});

Deno.test("two records that shuttle left on one line both count", async () => {
  await using box = await fileLogBox(TICKET);
  box.append(JSON.stringify(unsealed.start("r")), unsealed.step("r", "claim", "open", "claimed"));
  await note(box);
  assert.deepEqual((await box.ok("history r")).match(/^\d+/gm), ["1", "2", "3"]);
});

Deno.test("a log that an editor saved with a byte order mark, CRLF and blank lines reads the same", async () => {
  await using box = await fileLogBox(TICKET);
  await box.play("ticket", "r", "claim");
  const head = box.shuttle.log.head();
  Deno.writeTextFileSync(box.logPath, `\ufeff${box.text().replaceAll("\n", "\r\n\r\n")}`);
  await note(box);
  assert.equal((await readRun(box.shuttle, "r")).transitions, 2);
  assert.ok(box.shuttle.log.passesThrough(head));
  assert.equal((await box.run("audit")).code, 0);
});

Deno.test("the index follows what other programs append, and can be deleted or spoilt at any time", async () => {
  await using box = await fileLogBox(TICKET);
  await box.play("ticket", "r", "claim");
  box.append(unsealed.start("other"));
  const listing = "other\tticket\topen\topen\nr\tticket\tclaimed\topen\n";
  assert.equal(await box.ok("status"), listing);
  box.forgetIndex();
  assert.equal(await box.ok("status"), listing);
  await advanceRun(box.shuttle, { run: "r", step: "note", agent: "alice" });
  box.forgetIndex();
  Deno.writeTextFileSync(`${box.stateDir}/runs.index`, "not a database ".repeat(100));
  assert.equal(await box.ok("status"), listing);
});

Deno.test("an index of a later version is refused by name", async () => {
  await using box = await fileLogBox(TICKET);
  {
    using db = new DatabaseSync(`${box.stateDir}/runs.index`);
    db.exec("PRAGMA user_version = 2");
  }
  await box.refuses("status", /runs.index is index version 2/);
});

Deno.test("each kind of damage that shuttle leaves is named, blocks no other run, and ends with cancel", async () => {
  await using box = await fileLogBox(TICKET);
  await box.play("ticket", "good", "claim");
  const claim = (run) => unsealed.step(run, "claim", "open", "claimed");
  box.append(unsealed.start("raced"), claim("raced"), claim("raced"), claim("orphan"));
  box.append(unsealed.start("monthless", { at: "yesterday" }), unsealed.start("lost", { definition: "gone" }));
  box.append(unsealed.start("garbled"), `${JSON.stringify(claim("garbled")).slice(0, 60)}\n`);
  const damaged = ["garbled", "lost", "monthless", "orphan", "raced"];

  const { code, stdout, stderr } = await box.run("status");
  assert.equal(code, 2);
  assert.match(stdout, /^good\tticket\tclaimed\topen$/m);
  assert.deepEqual(stdout.match(/^\w+(?=\t.*\tdamaged)/gm), damaged);
  assert.deepEqual(stderr.match(/(?<=run ')\w+(?=' is damaged at record \d+: )/g), damaged);
  await box.refuses("advance raced --step note --agent alice", /run 'raced' is damaged at record 5.*`cancel` ends it/);
  await note(box, "good");

  for (const run of damaged) await cancelRun(box.shuttle, { run, agent: "alice", reason: "damaged" });
  box.forgetIndex();
  assert.equal(await box.ok("status --open"), "good\tticket\tclaimed\topen\n");
});

Deno.test("an old run with a name that cannot be signed is listed on one line, and can be cancelled", async () => {
  await using box = await fileLogBox(TICKET);
  box.append(unsealed.start("a|b\tc\n"));
  assert.equal(await box.ok("status"), "a|b\\u0009c\\u000a\tticket\topen\topen\n");
  await box.refuses(
    ["advance", "a|b\tc\n", "--step", "claim", "--agent", "alice"],
    /contains '\|', so it cannot be signed/,
  );
  await box.ok(["cancel", "a|b\tc\n", "--agent", "alice", "--reason", "bad name"]);
  assert.equal(await box.ok("status --open"), "");
});

Deno.test("an edit of the same size is seen even in the instant after a write", async () => {
  await using box = await fileLogBox(TICKET);
  await box.play("ticket", "r");
  box.rewrite((lines) => lines.with(1, lines[1].replace("alice", "carol")));
  assert.equal(box.shuttle.log.isCurrent(), false);
});

Deno.test("a log that spans many reads, with a record longer than one, is indexed whole", async () => {
  await using box = await fileLogBox(TICKET);
  const padded = (run, chars) => unsealed.start(run, { pad: "x".repeat(chars) });
  box.append(...Array.from({ length: 1200 }, (_, at) => padded(`r${at}`, at === 700 ? 600_000 : 300)));
  assert.equal((await box.ok("status")).match(/\topen\n/g).length, 1200);
});

Deno.test("a line that is not JSON and names no run is reported by its number, and keeps its place", async () => {
  await using box = await fileLogBox(TICKET);
  box.append("\n<<<<<<< HEAD\n");
  await box.play("ticket", "r");
  const { code, stdout, stderr } = await box.run("status");
  assert.deepEqual([code, stdout], [2, "r\tticket\topen\topen\n"]);
  assert.match(stderr, /runs.jsonl:3 is not JSON/);
  box.rewrite((lines) => lines.with(1, '{"type": "void"}'));
  assert.match(await box.ok("history r"), /^2\t/);
});

Deno.test("a run whose end was cut off is damaged until the log is put back", async () => {
  await using box = await fileLogBox(TICKET);
  await box.play("ticket", "other");
  await box.play("ticket", "r", "claim", "finish");
  const whole = box.text();
  box.rewrite((lines) => lines.slice(0, -1));
  await box.refuses("advance r --step note --agent alice", /only 2 of its 3 records are left/);
  await box.ok("status other");
  box.rewrite((lines) => lines.slice(0, 2));
  await box.refuses("start ticket r --agent alice", /already exists/);
  Deno.writeTextFileSync(box.logPath, whole);
  assert.equal(await box.ok("status r"), "r\tticket\tdone\tterminal\t2 events\n");
  await box.ok("audit");
});

Deno.test("an edit that keeps the log's size and time is seen by the very next status", async () => {
  await using box = await fileLogBox(TICKET);
  await box.play("ticket", "r", "claim", "note");
  await box.ok("status");
  const { atime, mtime, ctime } = Deno.statSync(box.logPath);
  // The runtime tells ctime to the second.
  await eventually(() => Date.now() > ctime.getTime() + 1100);
  box.rewrite((lines) => lines.with(2, lines[2].replace("alice", "carol")));
  Deno.utimeSync(box.logPath, atime, mtime);
  assert.equal((await box.run("status")).stdout, "r\tticket\tdamaged\topen\n");
});

Deno.test("VerifiedRuns sees each write of another process at once, and a shortened run with no index", async () => {
  await using box = await fileLogBox(TICKET);
  await box.play("ticket", "r");
  const { log } = box.open();
  const runs = new VerifiedRuns(log);
  const read = (id) => log.refresh().then(() => runs.cached("", id) ?? runs.read("", id, (run) => run));
  assert.equal(await read("r"), await read("r"));
  assert.equal(await read("nope"), undefined);
  await box.ok("advance r --step claim --agent alice");
  assert.equal((await read("r")).state, "claimed");
  box.rewrite((lines) => lines.slice(0, -1));
  box.forgetIndex();
  assert.match((await read("r")).damage.reason, /only 1 of its 2 records/);
});

Deno.test("entries() resumes from a remembered place with the same seqs and heads", async () => {
  await using box = await fileLogBox(TICKET);
  await box.play("ticket", "r", "claim", "note");
  const all = [...box.shuttle.log.entries()];
  assert.deepEqual(all.map(({ text }) => text), box.lines());
  assert.deepEqual([...box.shuttle.log.entries(2)], all.slice(2));
  assert.deepEqual(box.shuttle.log.head(), { records: 4, head: all[3].head });
});

Deno.test("an object where a record should have text damages that run alone", async () => {
  await using box = await fileLogBox(TICKET);
  await box.play("ticket", "hit");
  await box.play("ticket", "spared");
  box.rewrite((lines) => lines.with(1, lines[1].replace('"state": "open"', '"state": {"toString": 0}')));
  assert.match((await box.run("status")).stdout, /^hit\t.*damaged.*\nspared\tticket\topen/);
  assert.match((await box.run("audit")).stdout, /FINDING.*'hit'.*lacks a field/);
  await box.ok("cancel hit --agent alice --reason broken");
});
