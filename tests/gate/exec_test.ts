import assert from "node:assert/strict";
import { exec as execThrough } from "../../gate/adapters/exec.ts";
import { reportSpend } from "../../gate/controls/spend.ts";
import { pause } from "../../gate/controls/stop.ts";
import { eventually, sandbox } from "../sandbox.ts";
import { addAgent, readUntil, startSidecar, TOKEN } from "./sidecar.ts";
import { testGate } from "./test_gate.ts";

const exec = (
  script,
  ...flags
) => ["gate", "exec", "--agent", "a", "--tool", "run", ...flags, "--", "sh", "-c", script];
const NO_CORE = ["sh", "-c", 'ulimit -c 0; exec "$@"', "sh"];
const stateOf = (pid) =>
  new TextDecoder().decode(new Deno.Command("ps", { args: ["-o", "stat=", "-p", pid] }).outputSync().stdout).trim();
const isRunning = (pid) => /^[^Z]/.test(stateOf(pid));

Deno.test("exec passes on the streams and the exit code, and none of the gate's variables", async () => {
  await using box = sandbox({ DEADBOLT_TOKEN: TOKEN, MINE: "kept" });
  await addAgent(box, "a");
  const result = await box.run(exec('cat; echo "$MINE$DEADBOLT_TOKEN"; exit 7'), { input: "in " });
  assert.deepEqual(result, { code: 7, stdout: "in kept\n", stderr: "" });
});

Deno.test("exec runs nothing on a denial, an unusable store or a stopped sidecar, and says why", async () => {
  await using box = sandbox({ DEADBOLT_TOKEN: TOKEN });
  await addAgent(box, "a", "--tools other");
  const sidecar = await startSidecar(box);
  await sidecar.stop();
  const cases = [
    [[], {}, /purpose_exceeded: did not run 'sh': 'run' is not among the tools/],
    [
      [],
      { DEADBOLT_DB: `${box.file("plain", "")}/gate.db`, HEDDLE_STORE: "" },
      /store_unavailable: cannot open the store/,
    ],
    [["--serve-sock", sidecar.address], {}, /store_unavailable: .*no answer from the sidecar/],
  ];
  for (const [flags, env, message] of cases) {
    const { code, stdout, stderr } = await box.run(exec("echo ran", ...flags), { env });
    assert.deepEqual([code, stdout], [1, ""]);
    assert.match(stderr, message);
  }
});

Deno.test("a kill ends the command's whole group, even a grandchild that ignores SIGTERM", async () => {
  await using box = sandbox();
  await addAgent(box, "a");
  const child = box.spawn(exec("trap '' TERM; sleep 600 & echo $!; wait"));
  const [, grandchild] = await readUntil(child.stdout, /(\d+)\n/);
  assert.ok(isRunning(grandchild));
  await box.ok("gate kill --agent a");
  assert.match(await new Response(child.stderr).text(), /killed: ended 'sh'/);
  assert.equal((await child.status).code, 1);
  await eventually(() => !isRunning(grandchild));
});

Deno.test("a command whose own cost reached the cap may finish, but not past a pause or more spend", async () => {
  const cases = [
    [1, () => {}, undefined],
    [1, (ledger) => pause(ledger, "a"), "spend_cap"],
    [0, (ledger) => reportSpend(ledger, "a", 2), "spend_cap"],
  ];
  for (const [usd, control, code] of cases) {
    await using t = await testGate();
    await t.add("a", { tools: ["*"], spendCapUsd: 1, rules: [{ id: "price", cost: `${usd}` }] });
    const withdraw = new AbortController();
    let looks = 0;
    const gate = {
      admit: (call) => t.gate.admit(call),
      reportOutcome: (id, outcome) => t.gate.reportOutcome(id, outcome),
      async standing(query) {
        if (++looks === 2) await t.run(control);
        if (looks === 4) withdraw.abort();
        return await t.gate.standing(query);
      },
    };
    const command = { agentId: "a", tool: "run", argv: ["sleep", "600"] };
    const { denial } = await execThrough(gate, command, { signal: withdraw.signal });
    assert.deepEqual([denial?.code, looks], [code, code === undefined ? 4 : 2]);
  }
});

/** Starts a command that ignores SIGTERM, and gives its wrapper and its pid. */
async function startStubborn(box) {
  await addAgent(box, "a");
  const child = box.spawn(exec("trap '' TERM; sleep 0.3; echo $$; exec sleep 60"), { under: NO_CORE });
  return [child, (await readUntil(child.stdout, /(\d+)\n/))[1]];
}

for (const signal of ["SIGKILL", "SIGQUIT"]) {
  Deno.test(`a command ends when its wrapper dies of ${signal}`, async () => {
    await using box = sandbox();
    // A run in a shell's background ignores SIGQUIT. Children inherit that, but not a listener.
    const listener = () => {};
    Deno.addSignalListener("SIGQUIT", listener);
    const [child, pid] = await startStubborn(box).finally(() => Deno.removeSignalListener("SIGQUIT", listener));
    child.kill(signal);
    await eventually(() => !isRunning(pid));
  });
}

Deno.test("a command is suspended while its wrapper is, and a kill meanwhile ends it on resuming", async () => {
  await using box = sandbox();
  const [child, pid] = await startStubborn(box);
  // The system drops SIGTSTP in an orphaned group, which a test runner's may be. The effect is the same.
  child.kill("SIGSTOP");
  await eventually(() => stateOf(pid).startsWith("T"));
  child.kill("SIGCONT");
  await eventually(() => stateOf(pid).startsWith("S"));
  child.kill("SIGSTOP");
  await eventually(() => stateOf(pid).startsWith("T"));
  await box.ok("gate kill --agent a");
  child.kill("SIGCONT");
  assert.equal((await child.status).code, 1);
  assert.ok(!isRunning(pid));
});
