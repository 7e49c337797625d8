import assert from "node:assert/strict";
import { capture } from "../../tools/project.ts";
import { ROOT, sandbox } from "../sandbox.ts";
import { addAgent, startSidecar } from "./sidecar.ts";

const linesOf = (text) => text.trim().split("\n").map((line) => JSON.parse(line));

async function stopAndRead(sidecar) {
  await sidecar.stop();
  return await new Response(sidecar.child.stderr).text();
}

Deno.test("a sidecar logs an outage once, then its end", async () => {
  await using box = sandbox({ HEDDLE_STORE: "" });
  await addAgent(box, "a");
  const sidecar = await startSidecar(box);
  const call = async () =>
    (await sidecar.post("/calls", { agent_id: "a", tool: "t", arguments: { x: "private" } })).body;
  const events = `${box.dir}/.deadbolt/deadbolt-events.jsonl`;
  Deno.writeTextFileSync(events, "not evidence\n", { append: true });
  for (let n = 0; n < 20; n++) assert.equal((await call()).code, "store_unavailable");
  Deno.removeSync(events);
  assert.equal((await call()).decision, "allow");

  const log = await stopAndRead(sidecar);
  assert.deepEqual(linesOf(log).map(({ event }) => event), ["store_failed", "store_recovered"]);
  assert.match(linesOf(log)[0].message, /does not end with evidence/);
  assert.doesNotMatch(log, /private/);
});

Deno.test("a sidecar logs a refused credential without the secret or the caller's path", async () => {
  await using box = sandbox();
  await addAgent(box, "a");
  const sidecar = await startSidecar(box);
  const body = { agent_id: "a", tool: "t" };
  for (let n = 0; n < 20; n++) {
    await sidecar.post("/calls?key=private", body, { "X-Deadbolt-Admission": `private-${n}` });
    await sidecar.post(`/private-${n}`, body, { "X-Deadbolt-Token": "private" });
  }
  const log = await stopAndRead(sidecar);
  assert.deepEqual(linesOf(log).map(({ event, route }) => `${event} ${route}`), [
    "credential_refused POST /calls",
    "credential_refused unknown",
  ]);
  assert.doesNotMatch(log, /private/);
});

Deno.test("a bug denies the call, and is logged with its stack but not its message", async () => {
  const script = `
    import { testGate } from "${ROOT}/tests/gate/test_gate.ts";
    await using t = await testGate();
    await t.add("a");
    const faulty = { agentId: "a", tool: "t", get dest() { return undefined["private"]; } };
    console.log(JSON.stringify(await t.gate.admit(faulty)));`;
  const { stdout, stderr } = await capture([Deno.execPath(), "eval", "--quiet", script], { cwd: ROOT });
  const [{ code, reason }, [{ event, error, stack }, ...more]] = [JSON.parse(stdout), linesOf(stderr)];
  assert.deepEqual([code, event, error, more], ["store_unavailable", "bug", "TypeError", []]);
  assert.match(reason, /a bug in Heddle/);
  assert.match(stack.join(), /destinationsOf/);
  assert.doesNotMatch(stdout + stderr, /private/);
});
