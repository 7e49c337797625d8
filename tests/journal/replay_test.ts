import assert from "node:assert/strict";
import { hookBox } from "../hooks/hook_box.ts";
import { policyBox } from "../policy/policy_box.ts";

const big = (cents) => ({ id: "big", tools: ["pay"], review: `args.cents > ${cents}` });
const agents = (...rules) => ({ a: { tools: ["*"], journal: "30d", rules }, off: { tools: ["*"] } });

Deno.test("--replay lists the verdicts that a file would change, by rule, and counts what it cannot judge", async () => {
  await using box = await policyBox(agents(big(5000), { id: "no-ping", tools: ["ping"], deny: "true" }));
  const { call } = await box.serve();
  for (const cents of [50, 200, 9000, 9000]) await call("pay", { cents, password: "unread" });
  await call("Bash", { command: "API_TOKEN=x make" });
  for (const tool of ["ping", "read", "read", "read"]) await call(tool);
  await call("pay", { cents: 200 }, { agent_id: "off" });
  const before = box.evidence();
  const file = box.write(agents(
    big(100),
    { id: "pace", tools: ["read"], limit: { calls: 1, per: "1h" } },
    { id: "no-make", tools: ["Bash"], deny: "args.command.contains('make')" },
  ));
  const { replay } = await box.json("apply", file, "--dry-run", "--replay", "7d");
  assert.deepEqual(replay.changes.map(({ rule, from, to, count }) => `${rule} ${from} ${to} ${count}`), [
    "pace allow deny 2",
    "big allow review 1",
    "no-ping deny allow 1",
  ]);
  assert.deepEqual([replay.judged, replay.unjudged.masked_or_cut, replay.unjudged.no_entry], [7, 1, 1]);
  const text = await box.gate("apply", file, "--dry-run", "--replay", "7d");
  assert.match(text, /^rule big: 1 call now allowed would be held for a person\n.* a pay: cents=200 /m);
  assert.match(text, /^1 call not judged: masked or cut/m);
  assert.deepEqual(box.evidence(), before);
});

Deno.test("--replay judges a conversation's masked call by the effects that it had", async () => {
  const agent = { tools: ["*"], journal: "30d" };
  await using box = await hookBox(agent);
  for (const command of ["API_TOKEN=x terraform destroy", "ls"]) await box.allowed(command);
  const file = box.write({ a: { ...agent, rules: [{ id: "ask", effects: ["destroy"], review: true }] } });
  assert.match(
    await box.gate("apply", file, "--dry-run", "--replay", "1h"),
    /replayed 2 calls: 1 would change\nrule ask: /,
  );
});

Deno.test("--replay shows the calls that pass once a program is taken out of a rule", async () => {
  const rule = { id: "never", effects: ["publish"], deny: "true" };
  const agent = (more) => ({ tools: ["*"], journal: "30d", rules: [{ ...rule, ...more }] });
  const programs = [{ run: "shipit", effect: "publish", does: "deploys" }];
  await using box = await policyBox({ a: agent({ programs }) });
  const { call } = await box.serve();
  for (const command of ["shipit", "shipit; git push"]) await call("Bash", { command });
  const { replay } = await box.json("apply", box.write({ a: agent() }), "--dry-run", "--replay", "1h");
  assert.deepEqual(replay.changes.map(({ from, to, count }) => [from, to, count]), [["deny", "allow", 1]]);
});

Deno.test("--dry-run shows the old and new text of a changed rule", async () => {
  await using box = await policyBox(agents(big(5000)));
  const text = await box.gate("apply", box.write(agents(big(100))), "--dry-run");
  assert.ok(
    text.includes("  rule big: changed\n    - review: args.cents > 5000\n    + review: args.cents > 100\n"),
    text,
  );
});

Deno.test("--exit-code fails only on a difference, and never applies", async () => {
  await using box = await policyBox(agents(big(5000)));
  const exit = async (cents, ...flags) =>
    (await box.run(["gate", "apply", box.write(agents(big(cents))), ...flags])).code;
  assert.equal(await exit(100, "--exit-code"), 2);
  assert.equal(await exit(100, "--dry-run", "--exit-code"), 3);
  assert.equal(await exit(5000, "--dry-run", "--exit-code"), 0);
});
