import assert from "node:assert/strict";
import { testGate } from "../../tests/gate/test_gate.ts";
import { MAX_AGENT_PIN_CHARS, MAX_AGENT_PINS, pinTools } from "./pins.ts";

function sighting(server, count) {
  const tools = Array.from({ length: count }, (_, n) => ({ name: `${server}-${n}`, description: "" }));
  return { agentId: "a", server, tools, isFirstPage: true, isLastPage: true };
}

Deno.test("pinTools() reads no row for each pair of a known server and a new tool", async () => {
  await using t = await testGate();
  await t.add("a");
  const [servers, tools] = [100, 1000];
  await Promise.all(Array.from({ length: servers }, (_, n) => t.gate.pinTools(sighting(`auto:${n}`, 1))));
  const reads = await t.gate.read((ledger) => {
    let count = 0;
    const get = ledger.get.bind(ledger);
    ledger.get = (kind, id) => (count++, get(kind, id));
    pinTools(ledger, sighting("auto:new", tools));
    return count;
  });
  assert.ok(reads < 5 * (servers + tools), `${reads} reads`);
});

Deno.test("pinTools() bounds the tools and the text of all an agent's servers together", async () => {
  for (
    const totals of [{ toolCount: MAX_AGENT_PINS - 1, chars: 0 }, { toolCount: 0, chars: MAX_AGENT_PIN_CHARS - 50 }]
  ) {
    await using t = await testGate();
    await t.add("a");
    await t.run((ledger) => ledger.put("pinnedServer", { id: "a big", agentId: "a", isComplete: true, ...totals }));
    await t.gate.pinTools(sighting("one", 1));
    await assert.rejects(t.gate.pinTools(sighting("two", 1)), /agent 'a' would have more than/);
    await t.gate.pinTools(sighting("one", 1));
  }
});

Deno.test("pinTools() reads few of an agent's pins to find the server that a new one replaces", async () => {
  await using t = await testGate();
  await t.add("a");
  const listing = (server, description) => ({
    ...sighting(server, 0),
    tools: Array.from({ length: 1000 }, (_, n) => ({ name: `tool ${n}`, description })),
  });
  for (let n = 0; n < 10; n++) await t.gate.pinTools(listing(`s${n}`, `text ${n}`));
  const { reads, replaces } = await t.gate.read((ledger) => {
    let reads = 0;
    const get = ledger.get.bind(ledger);
    ledger.get = (kind, id) => (reads++, get(kind, id));
    pinTools(ledger, listing("auto:new", "text 7"));
    return { reads, replaces: get("pinnedServer", "a auto:new").replaces };
  });
  assert.equal(replaces, "a s7");
  assert.ok(reads < 5000, `${reads} reads`);
});
