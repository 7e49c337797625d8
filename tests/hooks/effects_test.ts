import assert from "node:assert/strict";
import { makeShop } from "../effects/shop.ts";
import { assertBlocked, hookBox } from "./hook_box.ts";

const ASK = { id: "ask", effects: ["discard", "outside", "publish"], review: true };

/** A gate with these rules, whose agent works in a shop. */
async function shopGate(...rules) {
  const box = await hookBox({ tools: ["*"], rules });
  const repo = makeShop(Deno.realPathSync(box.dir));
  const check = (command) =>
    box.run(["gate", "check", "--agent", "a", "--tool", "Bash", "--cwd", repo, "--args", JSON.stringify({ command })]);
  return { ...box, repo, check, shell: (command, fields) => box.hook(command, { cwd: repo, ...fields }) };
}

Deno.test("a stop says what would happen, which stays out of evidence", async () => {
  await using box = await shopGate(ASK);
  assertBlocked(
    await box.shell("git checkout ."),
    /It discards uncommitted changes in src\/app\.py\. Safer: `git stash/,
  );
  assert.doesNotMatch(JSON.stringify(box.evidence()), /app\.py|code\/shop/);
});

Deno.test("a conversation keeps the project that it began in", async () => {
  await using box = await shopGate(ASK);
  const other = `${box.repo}/../other`;
  await box.allowed("echo x >> ../README.md", { cwd: `${box.repo}/src` });
  assertBlocked(await box.shell("echo x >> notes.txt", { cwd: other }), /outside the project/);
  assertBlocked(await box.shell("echo y >> notes.txt", { cwd: other, agent_id: "sub" }), /outside the project/);
  await box.allowed("echo x >> notes.txt", { cwd: other, session_id: "s2" });
});

Deno.test("a conversation keeps its project through a sidecar", async () => {
  await using box = await shopGate(ASK);
  await box.ok("gate credential issue --agent a --id c --scope lineage --ttl-secs 3600 --out secret");
  const via = { flags: `--wait 0 --serve-sock ${(await box.serve()).address} --credential-file secret` };
  const cwd = `${box.repo}/../other`;
  await box.allowed("echo x >> ../README.md", { cwd: `${box.repo}/src` }, via);
  assertBlocked(await box.hook("echo x >> notes.txt", { cwd }, via), /outside the project/);
  assertBlocked(await box.hook("echo y >> notes.txt", { cwd, agent_id: "sub" }, via), /outside the project/);
  await box.allowed("echo x >> notes.txt", { cwd, session_id: "s2" }, via);
});

Deno.test("gate check gives the hook's verdict, with the effects", async () => {
  await using box = await shopGate(ASK);
  assert.match(
    (await box.check("rm -r src")).stdout,
    /^deny needs_human by ask.*\n {2}discard: It deletes src\/app\.py/,
  );
  assert.match((await box.check("heddle checkpoint --force")).stdout, /^deny purpose_exceeded by gate:guard:verb/);
  assert.equal((await box.check("rm -r data")).stdout, "allow\n");
});

Deno.test("a policy's own programs count, through wrappers too", async () => {
  const programs = [{ run: "shipit deploy", unless: "--check", effect: "publish", does: "deploys the shop" }];
  await using box = await shopGate({ ...ASK, programs });
  assertBlocked(await box.shell("timeout 60 ./bin/shipit -e prod deploy"), /It deploys the shop/);
  await box.allowed("shipit deploy --check");
});

Deno.test("an expression can read effects, and a limit can select by them", async () => {
  await using box = await shopGate(
    { id: "not-main", deny: "'publish' in effects && args.command.contains('main')" },
    { id: "one-push", effects: ["publish"], limit: { calls: 1, per: "1h" } },
  );
  assertBlocked(await box.shell("git push origin main"), /not-main/);
  await box.allowed("git push origin fix");
  await box.allowed("git log main");
  assertBlocked(await box.shell("git push origin other"), /one-push/);
});

Deno.test("a call that comes without effects is still judged by them", async () => {
  await using box = await shopGate(ASK);
  const args = JSON.stringify({ command: "git push" });
  const { stdout } = await box.run(["gate", "check", "--agent", "a", "--tool", "Bash", "--mcp", "--args", args]);
  assert.match(stdout, /^deny needs_human by ask/);
});

Deno.test("doctor suggests the rule on effects to those who have the earlier starter", async () => {
  const earlier = { id: "git-risky", review: "args.command.contains('push')" };
  await using before = await hookBox({ tools: ["*"], rules: [earlier] });
  assert.match((await before.run("doctor")).stdout, /"effects":\["discard"/);
  await using after = await hookBox({ tools: ["*"], rules: [earlier, ASK] });
  assert.doesNotMatch((await after.run("doctor")).stdout, /"effects"/);
});
