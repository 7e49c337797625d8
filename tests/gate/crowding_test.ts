// One caller's large requests must not get another root's refused.
import assert from "node:assert/strict";
import { MAX_JSON_VALUES, measureJson, outlineOf } from "../../seal/json.ts";
import { eventually, sandbox } from "../sandbox.ts";
import { addAgent, parseReply, requestText, startSidecar } from "./sidecar.ts";

const MB = 1 << 20;
const encoder = new TextEncoder();

/** A sidecar, and the headers of each of the roots `a` and `b`, whose `pay` needs a person. */
async function twoRoots(box) {
  const headers = {};
  for (const id of ["a", "b"]) {
    await addAgent(box, id, "--tools * --irreversible pay");
    await box.ok(`gate credential issue --agent ${id} --id ${id} --ttl-secs 600 --out ${id}.secret`);
    headers[id] = { Authorization: `Bearer ${Deno.readTextFileSync(`${box.dir}/${id}.secret`).trim()}` };
  }
  return { sidecar: await startSidecar(box), headers };
}

/** Sends the head of a 16 MB call and the start of its body, and no more. */
async function stall({ address }, authorization) {
  const connection = await Deno.connect({ hostname: "127.0.0.1", port: +address.split(":")[1] });
  const head = requestText("POST", "/calls", { headers: [`Authorization: ${authorization}`] });
  await connection.write(encoder.encode(`${head.replace("Length: 0", `Length: ${16 * MB}`)}{"agent_id":`));
  return connection;
}

const call = (agent_id, tool, bytes, more) => ({ agent_id, tool, arguments: { text: "x".repeat(bytes) }, ...more });

Deno.test("a large upload with a wrong secret is refused before its body is read", async () => {
  await using box = sandbox();
  const { sidecar } = await twoRoots(box);
  for (const secret of ["wrong", `dbw1-${"0".repeat(64)}`]) {
    const connection = await stall(sidecar, `Bearer ${secret}`);
    assert.equal(parseReply(await new Response(connection.readable).text()).status, 401);
  }
});

Deno.test("one root's stalled uploads do not hold up another's large call", async () => {
  await using box = sandbox();
  const { sidecar, headers } = await twoRoots(box);
  using stalled = new DisposableStack();
  for (let n = 0; n < 40; n++) stalled.use(await stall(sidecar, headers.a.Authorization));
  assert.equal((await sidecar.post("/calls", call("b", "x", 15 * MB), headers.b)).body.decision, "allow");
  stalled.dispose();
  assert.equal((await sidecar.post("/calls", call("a", "x", 15 * MB), headers.a)).body.decision, "allow");
});

Deno.test("one root's large held calls leave room for another's, and those that do not fit are told to ask again", async () => {
  await using box = sandbox();
  const { sidecar, headers } = await twoRoots(box);
  const hold = (id) => sidecar.post("/calls", call(id, "pay", 15 * MB, { wait_secs: 60 }), headers[id]);
  const answers = [];
  const held = Array.from({ length: 9 }, () => hold("a").then(({ body }) => answers.push(body)));
  await eventually(() => answers.length === 8, 60_000);
  assert.deepEqual(new Set(answers.map(({ review_state }) => review_state)), new Set(["pending"]));

  const other = hold("b");
  const [id] = await eventually(async () => /r-\w+/.exec(await box.ok("gate pending --agent b --json")));
  await box.ok(`gate approve ${id}`);
  assert.equal((await other).body.decision, "allow");
  await box.ok("gate kill --agent a");
  await Promise.all(held);
  assert.equal(answers.at(-1).code, "killed");
});

Deno.test("a call with too many values is refused, and one at the limit is not", async () => {
  await using box = sandbox();
  const { sidecar, headers } = await twoRoots(box);
  const post = (list) => sidecar.post("/calls", { agent_id: "a", tool: "x", arguments: { list } }, headers.a);
  const { status, reason } = await post(Array(MAX_JSON_VALUES / 4).fill([[[[0]]]]));
  assert.deepEqual([status, reason], [400, "JSON has more values than the limit of 300000"]);
  assert.equal((await post(Array(MAX_JSON_VALUES - 5).fill(0))).body.decision, "allow");
});

Deno.test("measureJson() counts values outside strings", () => {
  assert.deepEqual(measureJson('{"a,[":[1,2,{"b":"}:,"}]}'), { keys: 2, values: 6 });
});

Deno.test("outlineOf() keeps only the top level", () => {
  assert.equal(outlineOf('{"p":{"a":["]"]},"id":"[","q":[[1]]}'), '{"p":{},"id":"[","q":[]}');
});
