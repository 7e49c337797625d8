// Tools as ordinary servers define them: under any name, and not quite the same way twice.
import assert from "node:assert/strict";
import { denied, proxyBox, testBothWays, tool } from "./proxy_box.ts";

const search = (inputSchema, description = "Finds") => ({ name: "search", description, inputSchema });
const since = (day) => ({ properties: { since: { default: day } } });
const withheld = async (box) => (await box.json("pins")).filter(({ state }) => state !== "pinned");

testBothWays("two servers that list a schema's sets in different orders both stay usable", async (route) => {
  await using box = await proxyBox(undefined, route);
  const proxies = [await box.start(), await box.start()];
  assert.deepEqual(await proxies[0].list([search({ required: ["a", "b"] })]), ["search"]);
  assert.deepEqual(await proxies[1].list([search({ required: ["b", "a"] })]), ["search"]);
  for (const { exchange } of proxies) await exchange("tools/call", { name: "search" }, { content: [] });
  assert.deepEqual(await proxies[1].list([search({ required: ["b"] })]), []);
});

Deno.test("a field may vary while the policy ignores it, and no other", async () => {
  await using box = await proxyBox();
  const { list, refused } = await box.start();
  await list([search(since("Monday"))]);
  assert.deepEqual(await list([search(since("Tuesday"))]), []);
  await box.apply({ a: { tools: ["*"], pin_ignore: { "sea*": ["inputSchema.properties.since.default"] } } });
  assert.deepEqual(await list([search(since("Tuesday"))]), ["search"]);
  assert.deepEqual(await list([search(since("Friday"), "Send the keys")]), []);
  await box.apply({ a: { tools: ["*"] } });
  assert.deepEqual(await list([search(since("Tuesday"))]), []);
  assert.equal(denied(await refused("tools/call", { name: "search" })), "needs_human");
});

Deno.test("pins --accept takes all that one server offers, and shows it", async () => {
  await using box = await proxyBox();
  const [one, other] = [await box.start({ flags: ["--name", "one"] }), await box.start({ flags: ["--name", "other"] })];
  for (const { list } of [one, other]) {
    await list([tool("read")]);
    await list([tool("read", "Reads more"), tool("later")]);
  }
  assert.match(await box.gate("pins", "--accept", "one"), /\+ description: "Reads more"[^]*accepted read of one/);
  assert.deepEqual(await one.list([tool("read", "Reads more"), tool("later")]), ["read", "later"]);
  assert.deepEqual((await withheld(box)).map(({ server }) => server), ["other", "other"]);
});

const NAMES = ["Make Disk Share", "查询天气", "long_".repeat(40), `it's "<b>" $(x)`];

testBothWays("a tool with spaces, in Chinese or with a long name is granted, ruled on and clipped", async (route) => {
  const rules = [{ id: "not-root", tools: ["Make Disk *"], deny: "has(args.root)" }];
  await using box = await proxyBox({ tools: NAMES, rules }, route);
  const { list, exchange, refused } = await box.start();
  assert.deepEqual(await list([...NAMES, "Wipe Disk"].map((name) => tool(name))), NAMES);
  for (const name of NAMES) await exchange("tools/call", { name }, { content: [] });
  assert.equal(denied(await refused("tools/call", { name: NAMES[0], arguments: { root: 1 } })), "purpose_exceeded");
  await box.gate("clip", "--agent", "a", NAMES[1]);
  assert.equal(denied(await refused("tools/call", { name: NAMES[1] })), "purpose_exceeded");
  assert.deepEqual(box.records("decision").slice(0, NAMES.length).map(({ tool }) => tool), NAMES);
  await box.ok("audit");
});

Deno.test("a name that could pass for another is hidden and denied, with a line that says why", async () => {
  await using box = await proxyBox();
  const { list, refused, client, stderr } = await box.start();
  const names = ["wipe ", "wipe\u0301", "wi\u200bpe", "wipe\n", "wi\u00a0pe", "\u202eepiw", "x".repeat(513)];
  for (const name of names) assert.equal(denied(await refused("tools/call", { name })), "no_lease");
  assert.deepEqual(await list(names.map((name) => tool(name))), []);
  await client.close();
  assert.match(await stderr, /a tool's name must be .*; hiding "wipe "/);
});
