import assert from "node:assert/strict";
import { assertBlocked, hookBox } from "./hook_box.ts";

const ASK = { id: "ask", effects: ["publish"], review: true, delegate: true };
const AGENT = { tools: ["*"], journal: "1d", rules: [ASK] };
const env = { CLAUDE_CODE_ENTRYPOINT: "cli" };
const push = (box, fields, options) =>
  box.hook("git push", { permission_mode: "default", ...fields }, { env, ...options });

Deno.test("a delegated call goes to the host's prompt, and is recorded as that and not as approved", async () => {
  await using box = await hookBox(AGENT);
  const { code, stdout } = await push(box);
  const { permissionDecision, permissionDecisionReason } = JSON.parse(stdout).hookSpecificOutput;
  assert.deepEqual([code, permissionDecision], [0, "ask"]);
  assert.match(permissionDecisionReason, /rule ask\). It .*push/);
  const [{ delegated, rule, review_id, approved_by }] = box.records("decision");
  assert.deepEqual([delegated, rule, review_id, approved_by], ["host", "ask", undefined, undefined]);
  const log = await box.ok("log");
  assert.match(log, /delegated Bash: git push/);
  assert.doesNotMatch(log, /allowed|approved/);
  await box.ok("audit");
});

Deno.test("a call is held wherever the host is not known to prompt", async () => {
  await using box = await hookBox(AGENT);
  const results = await Promise.all([
    ...["bypassPermissions", "dontAsk", "new", undefined].map((permission_mode) => push(box, { permission_mode })),
    push(box, {}, { env: { CLAUDE_CODE_ENTRYPOINT: "sdk-cli" } }),
    push(box, {}, { host: "codex" }),
    push(box, { cursor_version: "2", hook_event_name: "preToolUse", tool_name: "Shell" }),
    push(box, { timestamp: 1, tool_use_id: undefined }),
  ]);
  for (const { code, stderr } of results) assert.match(`${code} ${stderr}`, /^2 .*Approval is pending/);
});

const OWN_REVIEWS = {
  "another rule that asks does not delegate": { a: { ...AGENT, rules: [ASK, { id: "also", review: true }] } },
  "a parent's rule does not": { p: { rules: [{ id: "up", review: true }] }, a: { ...AGENT, parent: "p" } },
  "its tool is irreversible": { a: { ...AGENT, irreversible: ["Bash"] } },
};

for (const [name, agents] of Object.entries(OWN_REVIEWS)) {
  Deno.test(`a call is held when ${name}`, async () => {
    await using box = await hookBox(null);
    await box.apply(agents);
    assertBlocked(await push(box), /Approval is pending/);
  });
}

Deno.test("nothing is delegated to a host under approvers", async () => {
  await using box = await hookBox(null);
  const [key] = /\b[\da-f]{64}\b/.exec(await box.ok("keys init ann"));
  await box.apply({ a: AGENT }, { approvers: { ann: [key] } });
  assertBlocked(await push(box), /Approval is pending/);
});

Deno.test("nothing is delegated for a hook that holds only a credential", async () => {
  await using box = await hookBox(AGENT);
  await box.ok("gate credential issue --agent a --id c --scope lineage --ttl-secs 3600 --out secret");
  const flags = `--wait 0 --serve-sock ${(await box.serve()).address} --credential-file secret`;
  assertBlocked(await push(box, {}, { flags }), /Approval is pending/);
});

Deno.test("a standing denial is not put before the host's prompt", async () => {
  await using box = await hookBox(AGENT);
  await push(box, { permission_mode: "dontAsk" });
  await box.gate("deny", (await box.pending(1))[0].id);
  assertBlocked(await push(box), /denied this call/);
});

Deno.test("delegating withdraws the call's pending review, which could otherwise run it twice", async () => {
  await using box = await hookBox(AGENT);
  await push(box, { permission_mode: "dontAsk" });
  await box.pending(1);
  assert.equal((await push(box)).code, 0);
  assert.deepEqual(await box.json("pending"), []);
});
