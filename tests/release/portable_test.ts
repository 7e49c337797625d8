// What a release runs on Windows too: no signals, Unix sockets, modes or shell.
import assert from "node:assert/strict";
import { addAgent, startSidecar } from "../gate/sidecar.ts";
import { sandbox } from "../sandbox.ts";
import { TICKET } from "../shuttle/fixtures.ts";

Deno.test("a kill from the command line stops a running sidecar's agent, and a backup can be restored", async () => {
  await using box = sandbox({ HEDDLE_STORE: undefined });
  await addAgent(box, "worker", "--tools read");
  await box.ok(["gate", "backup", `${box.dir}/saved.db`]);
  const sidecar = await startSidecar(box);
  assert.equal(await sidecar.admit("worker", "read"), "allow");
  assert.equal(await sidecar.admit("worker", "write"), "purpose_exceeded");
  await box.ok("kill --agent worker", { as: "deadbolt" });
  assert.equal(await sidecar.admit("worker", "read"), "killed");
  await sidecar.stop("SIGKILL");
  await box.ok(["gate", "restore", `${box.dir}/saved.db`]);
  assert.match(await box.ok("gate status --agent worker"), /killed/);
});

// On Windows, within() refuses every path.
Deno.test("a rule keeps a call within a directory", { ignore: Deno.build.os === "windows" }, async () => {
  await using box = sandbox();
  Deno.mkdirSync(`${box.dir}/repo`);
  const call = (path, expect) => ({ agent: "coder", tool: "write", args: { path: `${box.dir}/${path}` }, expect });
  const rules = [{ id: "stay", require: `within(args.path, ${JSON.stringify(`${box.dir}/repo`)})` }];
  const tests = [call("repo/new/file", "allow"), call("repo/../secret", "purpose_exceeded")];
  await box.ok(["gate", "apply", box.file("policy.jsonc", { agents: { coder: { tools: ["write"], rules } }, tests })]);
});

Deno.test("a run is signed, exported, queried and audited, and the doctor is content", async () => {
  await using box = sandbox();
  await box.ok(["define", box.file("ticket.json", TICKET)], { as: "shuttle" });
  await box.ok("start ticket r1 --agent alice");
  for (const step of ["claim", "finish"]) await box.ok(`advance r1 --step ${step} --agent alice`);
  await box.ok(["keys", "register", box.file("keys.json", await box.ok("keys list --json"))]);
  await box.ok("export");
  await box.ok("verify r1");
  assert.match(await box.ok(["query", "SELECT ?s WHERE { ?s ?p ?o }"]), /r1/);
  box.file("checkpoints.jsonl", await box.ok("checkpoint"));
  assert.match(await box.ok("audit --against checkpoints.jsonl"), /anchored to its end/);
  assert.doesNotMatch(await box.ok("doctor"), /WARN/);
});
