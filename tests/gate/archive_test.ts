import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { gunzipSync, gzipSync } from "node:zlib";
import { openGate } from "../../app/open_gate.ts";
import { issueCredential } from "../../gate/controls/credentials.ts";
import { approveAction } from "../../gate/controls/grants.ts";
import { clip, kill } from "../../gate/controls/stop.ts";
import { fingerprintOf } from "../../gate/model/exact_action.ts";
import { linkToStore } from "../../gate/store/postgres/open_postgres.ts";
import { sleep, withTimeout } from "../../host/clock.ts";
import { killIfRunning } from "../sandbox.ts";
import { auditBox, DAY, edit, ON_SQLITE, REVIVE } from "./audit_box.ts";
import { deadboltStore } from "./deadbolt_store.ts";

const calls = (box, count, agentId = "a") => Promise.all(Array.from({ length: count }, () => box.ask(agentId)));
const filesIn = (dir, ending) =>
  [...Deno.readDirSync(dir)].map(({ name }) => `${dir}/${name}`).filter((path) => path.endsWith(ending)).sort();

/** Two segments, 100 and 50 days old, and some live records. */
async function archivedBox(env) {
  const box = auditBox(env);
  await box.add("a");
  await box.add("dead");
  await box.control(kill, "dead");
  for (let segment = 0; segment < 2; segment++) {
    await calls(box, 5);
    box.pass(50 * DAY - 60);
    await box.archive();
  }
  await calls(box, 2);
  box.file("keys.ttl", await box.ok("keys init heddle/operator"));
  return { ...box, segments: filesIn(`${box.stateDir}/archive`, ".gz") };
}

Deno.test("archive shrinks the store, and every report says what it said", async () => {
  await using box = auditBox();
  await box.add("a");
  await box.add("b");
  await calls(box, 2500);
  box.pass(99 * DAY);
  await calls(box, 3, "b");
  const reports = () => Promise.all(["export --agent a", "incident --agent b"].map((verb) => box.ok(`gate ${verb}`)));
  const [before, lines] = [await reports(), await box.lines()];
  box.file("checkpoint.json", await box.ok("checkpoint"));
  assert.match(await box.ok("gate archive --before 30d --to cold"), /^heddle archived records=5004 segments=1 /);
  assert.match(await box.ok("gate archive --before 30d --to cold"), /records=0 segments=0/);
  assert.equal(await box.ask("a"), "allow", "a gate that was open throughout goes on");
  assert.deepEqual((await box.lines()).slice(0, lines.length), lines);
  assert.equal((await reports())[0].slice(0, before[0].length), before[0]);
  assert.equal((await reports())[1], before[1]);
  assert.match(await box.ok("audit --against checkpoint.json"), /5004 archived; anchored for the first 5010/);
  assert.equal(await box.sql("SELECT count(*) FROM evidence WHERE seq <= 5004"), "0");
  assert.equal(filesIn(`${box.dir}/cold`, "").length, 2);
  if (box.env.HEDDLE_STORE) return assert.ok(await box.sql("SELECT pg_total_relation_size('evidence')") < 200_000);
  assert.ok(Deno.statSync(box.settings().dbPath).size < 200_000);
  assert.equal(Deno.readTextFileSync(box.settings().eventsPath).split("\n")[0], lines[5004]);
});

Deno.test("a gate whose last record has been archived by another process goes on", async () => {
  await using box = auditBox();
  await box.add("a");
  await box.ok("gate archive --before 1d");
  assert.equal(await box.ask("a"), "allow");
  await box.assertSound();
});

Deno.test("the reader starts at a time, in a segment or in the store", async () => {
  await using box = auditBox();
  await box.add("a");
  for (let round = 0; round < 40; round++, box.pass(10)) await calls(box, 1 + round % 3);
  await box.archive({ beforeTs: box.now() - 300 });
  await box.archive({ beforeTs: box.now() - 200 });
  const all = await box.lines();
  for (let sinceTs = box.now() - 415; sinceTs <= box.now() + 5; sinceTs += 15) {
    assert.deepEqual(await box.lines({ sinceTs }), all.filter((line) => JSON.parse(line).payload.ts >= sinceTs));
  }
});

Deno.test("log shows the same lines once they are archived", async () => {
  await using box = auditBox();
  await box.add("a");
  for (let round = 0; round < 3; round++, box.pass(10)) await calls(box, 300);
  const before = await box.ok("log --since 200d");
  for (const ago of [25, 15]) await box.archive({ beforeTs: box.now() - ago });
  assert.deepEqual((await box.ok("log --since 200d")).split("\n").slice(0, 902), before.split("\n").slice(0, 902));
});

Deno.test("a reader misses nothing that is archived while it reads", async () => {
  await using box = auditBox();
  await box.add("a");
  for (let call = 0; call < 40; call++) await box.ask("a");
  await using other = await openGate(box.settings());
  const reader = other.reports.evidence();
  const blocks = [(await reader.next()).value];
  box.pass(10);
  await box.ask("a");
  await box.archive();
  const read = [...blocks, ...await Array.fromAsync(reader)].map(({ lines }) => lines).join("");
  assert.ok(read.startsWith((await box.lines()).slice(0, 82).join("\n")));
});

Deno.test("archive deletes dead conversations, and no lease that restricts or was killed", async () => {
  await using box = auditBox();
  await box.add("a");
  const ids = ["a/old", "a/old/sub", "a/killed", "a/clipped", "a/recent", "a/credentialed"];
  for (const id of [...ids, "a/worker"]) await box.add(id, { parent: id.replace(/\/\w+$/, "") });
  for (const id of ids) await box.ask(id, "x", { tracked: true, key: "1" });
  await box.control(kill, "a/killed");
  await box.control(clip, "a/clipped", "x");
  await box.control(
    issueCredential,
    { id: "long", agentId: "a/credentialed", scope: "lineage", ttlSecs: 999 * DAY },
    "1",
  );
  await box.control(issueCredential, { id: "short", agentId: "a", scope: "admission", ttlSecs: 60 }, "2");
  box.pass(60 * DAY);
  await box.ask("a/recent");
  const { leases, rows } = await box.archive({ beforeTs: box.now() - DAY });
  assert.deepEqual({ leases, rows }, { leases: 2, rows: 2 });
  const left = await Array.fromAsync((await box.gate()).reports.rows("lease"), ({ id }) => id);
  assert.deepEqual(left, ["a", "a/clipped", "a/credentialed", "a/killed", "a/recent", "a/worker"]);
  for (const id of ["a/old", "a/killed"]) await box.add(id, { parent: "a" });
  assert.deepEqual([await box.ask("a/old"), await box.ask("a/killed")], ["allow", "killed"]);
  await box.assertSound();
});

Deno.test("a credential's id and a grant's nonce stay used after archive", async () => {
  await using box = auditBox();
  await box.add("a");
  const issue = (secret) =>
    box.control(issueCredential, { id: "c", agentId: "a", scope: "admission", ttlSecs: 60 }, secret);
  const grant = () => {
    const envelope = {
      version: 1,
      agent_id: "a",
      tool: "x",
      nonce: "n",
      dest: null,
      arguments: {},
      expires_at: box.now() + 60,
    };
    return box.control(approveAction, envelope, fingerprintOf(envelope));
  };
  await Promise.all([issue("1"), grant()]);
  box.pass(60 * DAY);
  await box.archive();
  await assert.rejects(issue("2"), /has been used/);
  await assert.rejects(grant(), /has used the nonce/);
});

Deno.test("archive returns the space of old records, and keeps the newer ones that lay behind them", async () => {
  await using box = auditBox();
  await box.add("a");
  await calls(box, 4000);
  box.pass(DAY);
  const beforeTs = Math.floor(box.settings().clock() / 1000);
  await calls(box, 1000);
  const { dbPath, storeUrl } = box.settings();
  const sql = "SELECT pg_table_size('evidence')";
  const size = async () =>
    storeUrl ? Number(await box.sql(sql)) : (await box.sql("SELECT 1"), Deno.statSync(dbPath).size);
  const [before, lines] = [await size(), await box.lines()];
  // While this query runs, PostgreSQL cannot reuse the space of rows that are deleted.
  const link = storeUrl && await linkToStore(storeUrl);
  const reading = link && link.use((session) => session.run(["SELECT 1 FROM pg_sleep(2)"])).finally(() => link.close());
  await Promise.all([reading, box.archive({ beforeTs, maxRewriteBytes: 0 })]);
  assert.ok(await size() < before / 2, `${before} bytes became ${await size()}`);
  assert.deepEqual((await box.lines()).slice(0, lines.length), lines);
  assert.equal(await box.ask("a"), "allow");
  await box.assertSound();
});

Deno.test("forget erases arguments from every file after archive has moved their pages", async () => {
  await using box = auditBox(ON_SQLITE);
  await box.add("a");
  await calls(box, 6000);
  await box.add("b", { tools: ["*"], journal: { keepSecs: DAY } });
  box.pass(100 * DAY - 60);
  const beforeTs = box.now();
  const ask = (_, at) => box.ask("b", "x", { arguments: { note: "planted ".repeat(1 + at % 7 * 300) } });
  await Promise.all(Array.from({ length: 100 }, ask));
  const holders = () =>
    filesIn(box.stateDir, "").filter((path) => Deno.statSync(path).isFile)
      .filter((path) => Deno.readTextFileSync(path).includes("planted"));
  const before = Number(await box.sql("PRAGMA page_count"));
  await box.archive({ beforeTs, compact: true });
  assert.ok(Number(await box.sql("PRAGMA page_count")) < before / 1.5);
  assert.notDeepEqual(holders(), []);
  await box.ok("gate forget --agent b");
  assert.deepEqual(holders(), []);
});

Deno.test("a store that could not shrink in steps can once it has been rewritten", async () => {
  await using box = auditBox(ON_SQLITE);
  await box.add("a");
  await calls(box, 2000);
  box.pass(99 * DAY);
  await box.sql("SELECT 1");
  {
    using db = new DatabaseSync(box.settings().dbPath);
    db.exec("PRAGMA auto_vacuum = NONE; VACUUM");
  }
  assert.equal((await box.archive({ maxRewriteBytes: 0 })).keepsFreeSpace, true);
  await box.ok("gate archive --before 30d");
  assert.deepEqual([await box.sql("PRAGMA auto_vacuum"), await box.sql("PRAGMA freelist_count")], ["2", "0"]);
});

Deno.test("--compact gives back space that archive alone would keep", async () => {
  await using box = auditBox(ON_SQLITE);
  await box.add("a");
  await calls(box, 200);
  box.pass(99 * DAY);
  await calls(box, 2000);
  await box.ok("gate archive --before 30d");
  assert.notEqual(await box.sql("PRAGMA freelist_count"), "0");
  await box.ok("gate archive --before 30d --compact");
  assert.equal(await box.sql("PRAGMA freelist_count"), "0");
  assert.equal(await box.ask("a"), "allow");
  await box.assertSound();
});

Deno.test("a lost segment is acknowledged and detached, after which the rest works and no audit says verified", async () => {
  await using box = await archivedBox();
  Deno.removeSync(box.segments[0]);
  assert.match((await box.run("gate archive --detach 30d")).stderr, /nothing was detached/);
  await box.ok("acknowledge --all --reason lost");
  assert.match(await box.ok("gate archive --detach 30d"), /detached segments=2/);
  assert.equal(await box.ask("dead"), "killed");
  for (const line of ["checkpoint", "gate export --agent a", "log", "bundle out"]) await box.ok(line);
  for (const target of ["", " out"]) assert.match(await box.ok(`audit${target} --keys keys.ttl`), /^partly verified/m);
});

Deno.test("a missing, cut or edited segment is a finding, and stops a report", async () => {
  await using box = await archivedBox();
  const [path] = box.segments;
  const damages = [
    [path, () => Deno.removeSync(path), /is missing/],
    [path, () => Deno.truncateSync(path, 100), /cut or edited/],
    [
      path,
      (bytes) => Deno.writeFileSync(path, gzipSync(String(gunzipSync(bytes)).replace("allow", "deny"))),
      /cut or edited/,
    ],
    [path.replace("l.gz", ""), () => Deno.writeTextFileSync(path.replace("l.gz", ""), "{}"), /cut or edited/],
  ];
  for (const [file, damage, finding] of damages) {
    const bytes = Deno.readFileSync(file);
    damage(bytes);
    await box.assertFinds(finding);
    assert.match((await box.run("gate export --agent a")).stderr, finding);
    Deno.writeFileSync(file, bytes);
  }
  Deno.renameSync(box.segments[1], `${box.dir}/away`);
  assert.match(
    (await box.run("gate archive --before 1s")).stderr,
    /nothing was archived, because the segment .* is missing/,
  );
  Deno.renameSync(`${box.dir}/away`, box.segments[1]);
  assert.match(await box.ok("audit --keys keys.ttl"), /^verified$/m);
});

Deno.test("archive refuses evidence that was edited", async () => {
  await using box = auditBox();
  await box.add("a");
  await box.sql("UPDATE evidence SET lines = replace(lines, 'active', 'paused')");
  assert.match(
    (await box.run("gate archive --before 1d")).stderr,
    /nothing was archived, because record 1 does not match/,
  );
});

Deno.test("after detached segments are taken away, audit starts from the boundary and says so", async () => {
  await using box = await archivedBox();
  const { detached } = JSON.parse(await box.ok("gate archive --detach 70d --json"));
  assert.equal(detached.files[0], box.segments[0]);
  assert.match(await box.ok("audit --keys keys.ttl"), /^verified$/m, "they are still there");
  for (const file of detached.files) Deno.removeSync(file);
  const partly = /^partly verified: the gate's first 15 records not checked, but vouched for by a signed boundary$/m;
  assert.match(await box.ok("audit --keys keys.ttl"), partly);
  await box.ok("checkpoint");
  await box.ok("bundle out");
  assert.match(await box.ok("audit out --keys keys.ttl"), partly);
  await box.ok("gate export --agent a");

  for (const statement of REVIVE) await box.sql(statement);
  await box.ask("dead");
  await box.assertFinds(
    /after record 5 killed agent 'dead'\n.*lease 'dead' was changed outside the gate, after record 5/,
  );
  Deno.writeTextFileSync(detached.boundary, Deno.readTextFileSync(detached.boundary).replace(/.*"kill dead".*\n/, ""));
  await box.assertFinds(/their boundary .* was cut or edited/);
});

Deno.test("marking a segment detached in the store does not excuse its loss", async () => {
  await using box = await archivedBox();
  await box.sql(edit("segment", '"firstSeq":1,', '"detached":true,"firstSeq":1,'));
  Deno.removeSync(box.segments[0]);
  await box.assertFinds(/their boundary .* is missing/);
});

Deno.test("a bundle spans the segments, or with --since covers a period", async () => {
  await using box = await archivedBox();
  await box.ok("bundle whole");
  assert.equal(Deno.readTextFileSync(`${box.dir}/whole/evidence.jsonl`), `${(await box.lines()).join("\n")}\n`);
  assert.match(await box.ok("audit whole --keys keys.ttl"), /^verified$/m);
  assert.match(await box.ok("bundle part --since 70d"), /bundled 16 gate/);
  assert.match(await box.ok("audit part --keys keys.ttl"), /^partly verified: the gate's first 15 records/m);
  assert.match(await box.ok("bundle none --since 1s"), /bundled 0 gate/);
  await box.ok("audit none --keys keys.ttl");
  const path = `${box.dir}/part/evidence.jsonl`;
  Deno.writeTextFileSync(path, Deno.readTextFileSync(path).replace(/.*\n/, ""));
  assert.match((await box.run("audit part")).stdout, /record 16 is missing/);
});

Deno.test("a checkpoint reads only what is new, and still checks the state", async () => {
  await using box = await archivedBox();
  await box.ok("checkpoint");
  await calls(box, 2);
  Deno.renameSync(box.segments[0], `${box.dir}/away`);
  const latest = await box.ok("checkpoint");
  assert.match((await box.run("checkpoint --full")).stderr, /is missing/);
  Deno.renameSync(`${box.dir}/away`, box.segments[0]);
  assert.match(await box.ok(["audit", "--against", box.file("latest.json", latest)]), /anchored to its end/);
  await box.sql(REVIVE[0]);
  assert.match((await box.run("checkpoint")).stderr, /lease 'dead' was changed/);
});

Deno.test("a restore finds later kills in segments and in rotated files", async () => {
  await using box = auditBox(ON_SQLITE);
  const { eventsPath } = box.settings();
  const ids = ["a", "b", "c", "d"];
  for (const id of ids) await box.add(id);
  box.backup("copy.db");
  for (const id of ["a", "b"]) {
    await box.control(kill, id);
    box.pass(10);
    await box.archive({ dir: `${box.dir}/cold-${id}` });
  }
  await box.control(kill, "c");
  Deno.writeFileSync(`${box.dir}/rotated.gz`, gzipSync(Deno.readFileSync(eventsPath)));
  Deno.removeSync(eventsPath);
  await box.control(kill, "d");
  await assert.rejects(box.restore("copy.db"), /record 9 .* is missing.*put its rotated files beside it/);
  Deno.renameSync(`${box.dir}/rotated.gz`, `${eventsPath}.1.gz`);
  assert.deepEqual(await box.restore("copy.db"), { replayed: 6, hasGap: false, paused: [], halted: false });
  for (const id of ids) assert.equal(await box.ask(id), "killed");
  await box.assertSound();
});

Deno.test("DeadBolt's records are archived together with their migration", async () => {
  await using box = auditBox(ON_SQLITE);
  const { dbPath, eventsPath } = deadboltStore(box);
  Object.assign(box.env, { DEADBOLT_DB: dbPath, DEADBOLT_EVENTS: eventsPath });
  const lines = await box.lines();
  assert.equal((await box.archive()).records, 0);
  box.pass(1);
  assert.equal((await box.archive()).records, lines.length);
  assert.deepEqual((await box.lines()).slice(0, -1), lines);
  await box.assertSound();
});

Deno.test("archive refuses bad input, and makes no store", async () => {
  await using box = auditBox();
  assert.match((await box.run("gate archive --before 30d")).stderr, /no .*store/);
  await box.add("a");
  box.file("taken", "");
  const refusals = { "": /give --before/, " --before 30": /expected/, " --before 1d --to taken": /not a directory/ };
  for (const [flags, message] of Object.entries(refusals)) {
    assert.match((await box.run(`gate archive${flags}`)).stderr, message);
  }
});

Deno.test("admissions go on, and lose nothing, while archive runs and is killed", async () => {
  await using box = auditBox();
  await box.add("a");
  await calls(box, 2000);
  let [isArchiving, admitted] = [true, 2000];
  const load = (async () => {
    for (; isArchiving; admitted += 5, await sleep(2)) assert.deepEqual(await calls(box, 5), Array(5).fill("allow"));
  })();
  try {
    for (const delayMs of [150, 250, 350, 450]) {
      const child = box.spawn(["gate", "archive", "--before", "1d"], { stdin: "null", stdout: "null", stderr: "null" });
      await withTimeout(delayMs, child.status);
      killIfRunning(child);
      await child.status;
    }
    await box.ok("gate archive --before 1d");
    await box.ok("audit");
  } finally {
    isArchiving = false;
    await load;
  }
  assert.equal((await box.lines()).filter((line) => line.includes('"outcome":"allow"')).length, admitted);
  await box.assertSound();
});
