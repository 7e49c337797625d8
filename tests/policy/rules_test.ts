import assert from "node:assert/strict";
import { policyBox, said } from "./policy_box.ts";

Deno.test("rules deny each reported way round other gates, and name themselves to the caller and in evidence", async () => {
  await using box = await policyBox();
  const root = `${box.dir}/root`;
  for (const dir of [root, `${root}-other`]) Deno.mkdirSync(dir);
  Deno.symlinkSync(`${root}-other`, `${root}/link`);
  const rules = [
    { id: "write", tools: ["write"], require: `within(args.v, '${root}')`, reason: "Stay in the root" },
    { id: "run", tools: ["run"], require: "commands(args.v).all(c, c[0] == 'ls')" },
    { id: "pay", tools: ["pay"], require: "args.v <= 10" },
    { id: "get", tools: ["get"], require: "host(args.v).matches('^example[.]com$')" },
  ];
  await box.apply({ a: { tools: ["*"], rules }, kid: { parent: "a", tools: ["*"] } });
  const { call } = await box.serve();
  const cases = {
    write: [`${root}/new.txt`, `${root}/../x`, `${root}-other/x`, `${root}/link/new.txt`],
    run: ["ls -l", "ls && date", "ls; date", "ls\ndate", "ls $(date)", "ls > out.txt"],
    pay: [10, 11, "11", undefined],
    get: ["https://example.com/x", "https://example.com@other.test/"],
  };
  for (const agent_id of ["a", "kid"]) {
    for (const [tool, [good, ...bad]] of Object.entries(cases)) {
      assert.equal(said(await call(tool, { v: good }, { agent_id })), "allow", tool);
      for (const v of bad) {
        const { code, rule, reason, evidence_id } = await call(tool, { v }, { agent_id });
        assert.deepEqual([code, rule], ["purpose_exceeded", tool], `${v}`);
        if (tool === "write") assert.equal(reason, "Stay in the root");
        const { payload } = box.evidence().find(({ cid }) => cid === evidence_id);
        assert.deepEqual([payload.rule, payload.reason], [rule, reason]);
      }
    }
  }
  for (const value of ["new.txt", "out.txt", "other.test"]) assert.deepEqual(box.filesHolding(value), []);
});

Deno.test("rules hold on DeadBolt's routes, and a new policy holds from the next call", async () => {
  const rules = [
    { id: "small", tools: ["pay"], require: "args.n <= 10" },
    { id: "ask", tools: ["wire"], review: "true" },
    { id: "rate", tools: ["mail"], limit: { calls: 1, per: "1h" } },
  ];
  await using box = await policyBox({ a: { tools: ["*"], rules } });
  const { post, call } = await box.serve();
  const admit = (route, tool) => post(route, { agent_id: "a", tool });
  const denied = (code) => ({ decision: "deny", code });
  await box.gate("approve", "--agent", "a", "--tool", "wire");
  assert.equal(said(await admit("/admit", "mail")), "allow");
  for (const route of ["/admit", "/admit-mcp"]) {
    assert.deepEqual(await admit(route, "pay"), denied("purpose_exceeded"));
    assert.deepEqual(await admit(route, "wire"), denied("needs_human"));
    assert.deepEqual(await admit(route, "mail"), denied("rate_limited"));
  }
  assert.equal(box.evidence().at(-1).payload.rule, "rate");

  const expires_at = Math.floor(Date.now() / 1000) + 600;
  const action = { version: 1, agent_id: "a", tool: "pay", dest: null, arguments: { n: 11 }, nonce: "n1", expires_at };
  const file = box.file("action.json", action);
  const [, fingerprint] = /fingerprint=(\S+)/.exec(await box.gate("action", "inspect", "--file", file));
  await box.gate("action", "approve", "--file", file, "--fingerprint", fingerprint);
  for (const route of ["/admit-action", "/admit-mcp-action"]) {
    assert.deepEqual(await post(route, action), denied("purpose_exceeded"));
  }
  await box.apply({ a: { tools: ["*"], rules: [{ id: "no-mail", tools: ["mail"], deny: "true" }] } });
  assert.equal(said(await post("/admit-action", action)), "allow");
  assert.equal((await call("mail")).rule, "no-mail");
});

Deno.test("budgets and rates hold exactly over three processes, descendants, a crash and a new apply", async () => {
  const rules = [
    { id: "price", tools: ["pay"], cost: "args.cents / 100" },
    { id: "rate", tools: ["mail"], limit: { calls: 25, per: "1h" } },
  ];
  const agents = { a: { tools: ["*"], spend_cap: 3.05, rules }, kid: { parent: "a" } };
  await using box = await policyBox(agents);
  const sidecars = await Promise.all([box.serve(), box.serve(), box.serve()]);
  const storm = async (tool) => {
    const calls = Array.from(
      { length: 90 },
      (_, index) => sidecars[index % 3].call(tool, { cents: 10 }, { agent_id: index % 2 ? "a" : "kid" }),
    );
    const groups = Object.groupBy(await Promise.all(calls), said);
    return Object.fromEntries(Object.entries(groups).map(([code, verdicts]) => [code, verdicts.length]));
  };
  assert.deepEqual(await Promise.all([storm("pay"), storm("mail")]), [
    { allow: 30, spend_cap: 60 },
    { allow: 25, rate_limited: 65 },
  ]);
  for (const { child } of sidecars) child.kill("SIGKILL");
  await box.apply({ ...agents, other: {} });
  const { call } = await box.serve();
  assert.equal((await call("mail")).rule, "rate");
  for (const cents of [6, -100]) assert.equal((await call("pay", { cents })).rule, "price");
  assert.equal(said(await call("pay", { cents: 5 })), "allow");
  assert.equal(said(await call("pay", { cents: 1 })), "spend_cap");
});

Deno.test("calls --unknown lists what was admitted and never reported, after a crash", async () => {
  await using box = await policyBox({ a: { tools: ["t"] } });
  const { child, call, post } = await box.serve();
  const [done, lost] = [await call("t"), await call("t"), await call("denied")];
  assert.deepEqual(await post(`/calls/${done.call_id}/outcome`, { outcome: "error" }), { ok: true });
  child.kill("SIGKILL");
  const listed = async (...flags) => (await box.json("calls", ...flags)).map((call) => [call.call_id, call.outcome]);
  assert.deepEqual(await listed("--unknown"), [[lost.call_id, "unknown"]]);
  assert.deepEqual(await listed(), [[done.call_id, "error"], [lost.call_id, "unknown"]]);
  await box.gate("outcome", lost.call_id, "ok");
  assert.deepEqual(await listed("--unknown"), []);
  assert.match((await box.run(["gate", "outcome", lost.call_id, "error"])).stderr, /not_found/);
});

Deno.test("a pattern holds on a process's first call, and on the first that reaches it", async () => {
  const rules = [
    { id: "named", tools: ["t"], require: "args.v == 'plain' || [args.v].exists(v, v.matches('^ok'))" },
    { id: "asked", tools: ["t"], review: "args.v.contains('!') && args.v.matches('!$')" },
  ];
  await using box = await policyBox({ a: { tools: ["t"], rules } });
  const cases = { plain: "allow", "ok!?": "allow", "ok!": "needs_human", other: "purpose_exceeded" };
  const { call } = await box.serve();
  for (const [v, verdict] of Object.entries(cases)) {
    const { stdout } = await box.run(["gate", "check", "--agent=a", "--tool=t", `--args={"v":"${v}"}`, "--json"]);
    assert.equal(JSON.parse(stdout).code, verdict === "allow" ? "ok" : verdict, v);
    assert.equal(said(await call("t", { v })), verdict, v);
  }
});
