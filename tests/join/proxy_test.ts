import assert from "node:assert/strict";
import { denied, proxyBox, testBothWays, tool } from "../mcp/proxy_box.ts";
import { SHIP } from "./join_box.ts";

testBothWays("the proxy follows the run's state, and lets a call under way finish", async (route) => {
  await using box = await proxyBox(undefined, route);
  await box.ok(["define", box.file("ship.json", SHIP)]);
  await box.ok("start ship r1 --agent a");
  await box.gate("bind", "--agent", "a", "--run", "r1");
  const { client, server, call, initialize, list, refused } = await box.start();
  const tools = [tool("read"), tool("deploy")];
  await initialize();
  assert.deepEqual(await list(tools), ["read"]);
  await call(1, "read");
  assert.equal((await server.next()).id, 1);

  await box.ok("advance r1 --step hold --agent a");
  assert.equal((await client.next()).method, "notifications/tools/list_changed");
  assert.deepEqual(await list(tools), []);
  const { result } = await refused("tools/call", { name: "read" });
  assert.match(result.content[0].text, /needs run 'r1' in state 'draft' or 'reviewed'; it is in 'held'.*stays in that/);
  assert.equal(denied(await refused("resources/read", { uri: "file:///notes" })), "purpose_exceeded");
  await server.send({ id: 1, result: { content: [] } });
  assert.deepEqual((await client.next()).result, { content: [] });
});
