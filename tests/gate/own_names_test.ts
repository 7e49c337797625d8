// Heddle's own spellings of DeadBolt's headers and variables.
import assert from "node:assert/strict";
import { capture } from "../../tools/project.ts";
import { ROOT, sandbox } from "../sandbox.ts";
import { addAgent, startSidecar, TOKEN } from "./sidecar.ts";

async function issue(box, words) {
  await box.ok(`gate ${words} --id ${crypto.randomUUID()} --out secret`);
  const secret = Deno.readTextFileSync(`${box.dir}/secret`).trim();
  Deno.removeSync(`${box.dir}/secret`);
  return secret;
}

Deno.test("a bearer reaches exactly what its kind of secret does", async () => {
  await using box = sandbox();
  await box.ok("gate supervise --agent a --lease-ttl-secs 3600");
  const sidecar = await startSidecar(box, { env: { DEADBOLT_TOKEN: undefined, HEDDLE_TOKEN: TOKEN } });
  const reaches = [
    [TOKEN, [200, 200, 404]],
    [await issue(box, "credential issue --agent a"), [200, 403, 403]],
    [await issue(box, "credential issue --agent a --scope lineage"), [200, 403, 403]],
    [await issue(box, "supervisor issue --agent a"), [403, 403, 200]],
    ["wrong", [401, 401, 401]],
    ["", [401, 401, 401]],
  ];
  for (const [secret, statuses] of reaches) {
    const ask = async (path) =>
      (await sidecar.post(path, { agent_id: "a" }, { Authorization: `Bearer ${secret}` })).status;
    assert.deepEqual([await ask("/standing"), await ask("/policy"), await ask("/renew")], statuses);
  }
});

Deno.test("the program and the TypeScript client prefer a credential to the token, under either name", async () => {
  await using box = sandbox();
  for (const agent of ["a", "b"]) await addAgent(box, agent);
  const { address } = await startSidecar(box);
  const secret = await issue(box, "credential issue --agent a");
  const script = `const { admit } = await import("${ROOT}/clients/typescript/mod.ts");
    for (const agent of ["a", "b"]) console.log((await admit(agent, "t")).decision);`;
  for (const [credential, token] of [["HEDDLE", "DEADBOLT"], ["DEADBOLT", "HEDDLE"]]) {
    const env = { HEDDLE_SOCK: address, [`${credential}_ADMISSION_TOKEN`]: secret, [`${token}_TOKEN`]: TOKEN };
    assert.equal((await capture([Deno.execPath(), "eval", script], { env })).stdout, "allow\ndeny\n");
    const exec = (agent) => box.run(`gate exec --agent ${agent} --tool t --serve-sock ${address} -- env`, { env });
    const { code, stdout } = await exec("a");
    assert.equal(code, 0);
    assert.doesNotMatch(stdout, /_TOKEN=|_SOCK=/);
    assert.match((await exec("b")).stderr, /unauthorized/);
  }
});

Deno.test("HEDDLE_DB and HEDDLE_EVENTS name the same store as DeadBolt's variables do", async () => {
  await using box = sandbox({ HEDDLE_STORE: "" });
  const under = (prefix) => ({ env: { [`${prefix}_DB`]: "s/gate.db", [`${prefix}_EVENTS`]: "s/events.jsonl" } });
  await box.ok("gate ensure --agent a", under("HEDDLE"));
  assert.match(await box.ok("gate status", under("DEADBOLT")), /\ba\b/);
});
