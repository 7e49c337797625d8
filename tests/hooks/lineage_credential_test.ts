import assert from "node:assert/strict";
import { CALL_ROUTES } from "../../gate/adapters/sidecar/call_routes.ts";
import { DEADBOLT_ROUTES } from "../../gate/adapters/sidecar/deadbolt_routes.ts";
import { startSidecar, TOKEN } from "../gate/sidecar.ts";
import { assertBlocked, hookBox } from "./hook_box.ts";

async function withSidecar() {
  const box = await hookBox(null);
  await box.apply({ a: { tools: ["*"], irreversible: ["Deploy"] }, b: { tools: ["*"] } });
  await box.ok("gate credential issue --agent a --id a-1 --scope lineage --ttl-secs 31536000 --out secret");
  const sidecar = await startSidecar(box, { bind: `${box.dir}/gate.sock` });
  const secret = Deno.readTextFileSync(`${box.dir}/secret`);
  const post = (path, body) => sidecar.post(path, body, { "X-Deadbolt-Admission": secret });
  return { ...box, sidecar, secret, post };
}

Deno.test("a lineage credential reaches no control, under any header", async () => {
  await using box = await withSidecar();
  const open = /^POST \/(admit(-mcp)?(-action)?|register_child|standing|pins|calls(\/\{id\}\/outcome)?)$/;
  const controls = Object.keys({ ...DEADBOLT_ROUTES, ...CALL_ROUTES }).filter((route) => !open.test(route));
  assert.ok(controls.includes("POST /policy") && controls.includes("POST /renew"));
  const recorded = box.evidence().length;
  for (const route of [...controls, "POST /approve", "POST /resume"]) {
    const [method, path] = route.split(" ");
    for (const header of ["X-Deadbolt-Admission", "X-Deadbolt-Token", "X-Deadbolt-Supervisor"]) {
      const headers = { [header]: box.secret };
      const reply =
        await (method === "GET" ? box.sidecar.get(path, headers) : box.sidecar.post(path, { agent_id: "a" }, headers));
      assert.ok([401, 403].includes(reply.status), `${route} with ${header}: ${reply.status}`);
    }
  }
  assert.equal(box.evidence().length, recorded);
});

Deno.test("a lineage credential works only under its own agent", async () => {
  await using box = await withSidecar();
  const { body: { call_id } } = await box.sidecar.post("/calls", { agent_id: "b", tool: "Bash" });
  const refused = [
    ["/calls", { agent_id: "b", tool: "Bash" }],
    ["/admit", { agent_id: "b", tool: "Bash" }],
    ["/standing", { agent_id: "b", active: true }],
    [`/calls/${call_id}/outcome`, { outcome: "ok" }],
    ["/register_child", { parent: "b", child: "a/x" }],
    ["/register_child", { parent: "a/unknown", child: "a/x" }],
  ];
  for (const [path, body] of refused) assert.equal((await box.post(path, body)).status, 401, path);
  assert.equal((await box.post("/register_child", { parent: "a", child: "release-bot" })).body.code, "forbidden");
  assert.deepEqual((await box.post("/register_child", { parent: "a", child: "a/x" })).body, { live: true });
  assert.deepEqual((await box.json("status")).agents.map(({ agent_id }) => agent_id), ["a", "a/x", "b"]);
});

Deno.test("a hook behind a sidecar admits, holds, guards and reports, until its credential is revoked", async () => {
  await using box = await withSidecar();
  const flags = `--serve-sock ${box.sidecar.address} --credential-file secret`;
  // The operator's token in the environment must not stand in for the credential.
  const via = { flags, env: { DEADBOLT_TOKEN: TOKEN } };
  await box.allowed("ls", { agent_id: "x" }, via);
  await box.allowed("ls", { agent_id: "x", hook_event_name: "PostToolUse" }, via);
  assert.deepEqual(box.records("call_outcome").map(({ agent_id, actor }) => [agent_id, actor]), [[
    "a/s1/x",
    "credential:a-1",
  ]]);
  assertBlocked(await box.hook("cat secret", {}, via), /gate:guard:keys/);
  assert.equal(box.records("decision").at(-1).rule, "gate:guard:keys");

  const held = box.hook("go", { tool_name: "Deploy" }, via);
  await box.gate("approve", (await box.pending(1))[0].id);
  assert.equal((await held).code, 0);

  await box.ok(`gate hook install --host codex --agent a ${flags}`);
  await box.apply({ a: { tools: ["*"], idle: "5m" } });
  assert.match((await box.run(`gate hook install --host codex --agent a ${flags}`)).stderr, /after 300 s/);

  await box.ok("gate credential revoke --id a-1");
  assertBlocked(await box.hook("ls", {}, via), /unauthorized/);
  await box.sidecar.stop();
  assertBlocked(await box.hook("ls", {}, via), /no answer from the sidecar/);
  box.file("secret", TOKEN);
  assertBlocked(await box.hook("ls", {}, via), /holds no lineage credential/);
});

Deno.test("a socket for any user is never anonymous, nor where others could swap it", async () => {
  await using box = await hookBox(null);
  assert.equal((await box.run("gate serve --any-user --legacy-unauthenticated-unix")).code, 2);
  assert.match((await box.run("gate serve --any-user")).stderr, /mode 755/);
  Deno.mkdirSync(`${box.dir}/open`);
  Deno.chmodSync(`${box.dir}/open`, 0o777);
  assert.match((await box.run("gate serve --any-user --bind open/gate.sock")).stderr, /mode 755/);
});

Deno.test("a lineage credential signs no step, reads no run, and pins for no agent but its own", async () => {
  await using box = await withSidecar();
  await box.post("/register_child", { parent: "a", child: "a/x" });
  const page = { server: "s", tools: [{ name: "read" }], first_page: true, last_page: true };
  assert.equal((await box.post("/runs/advance", { run: "r1", step: "ship" })).status, 403);
  assert.equal((await box.post("/runs/status", { run: "r1" })).status, 403);
  assert.equal((await box.post("/pins", { agent_id: "a/x", ...page })).status, 403);
  assert.equal((await box.post("/pins", { agent_id: "a", ...page })).status, 200);
  assert.deepEqual(box.records("pin_set").map(({ agent_id }) => agent_id), ["a"]);
});
