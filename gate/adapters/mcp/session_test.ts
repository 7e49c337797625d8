import assert from "node:assert/strict";
import * as fc from "fast-check";
import { visit } from "jsonc-parser";
import { Gate } from "../../admit/gate.ts";
import { ensure } from "../../controls/leases.ts";
import { setPolicy } from "../../controls/set_policy.ts";
import { kill } from "../../controls/stop.ts";
import { MemoryBackend } from "../../store/memory_backend.ts";
import { gateSettings } from "../../store/settings.ts";
import { Store } from "../../store/store.ts";
import { frameOf, readClientFrame } from "./frame.ts";
import { OpenCalls } from "./open_calls.ts";
import { McpSession } from "./session.ts";

const fold = (text) => text.toUpperCase().toLowerCase();

/** Parses as a lenient server might: with the first or the last of a repeated key, minding its case or not. */
function parseAs(text, { firstWins, ignoresCase }) {
  const open = [{ value: [] }];
  const add = (value) => {
    const { value: parent, key } = open.at(-1);
    if (Array.isArray(parent)) parent.push(value);
    else if (!firstWins || !(key in parent)) parent[key] = value;
    return value;
  };
  visit(text, {
    onObjectBegin: () => void open.push({ value: add(Object.create(null)) }),
    onArrayBegin: () => void open.push({ value: add([]) }),
    onObjectProperty: (key) => void (open.at(-1).key = ignoresCase ? fold(key) : key),
    onLiteralValue: (value) => void add(value),
    onObjectEnd: () => void open.pop(),
    onArrayEnd: () => void open.pop(),
  });
  return open[0].value.flat();
}

const READERS = [false, true].flatMap((firstWins) => [false, true].map((ignoresCase) => ({ firstWins, ignoresCase })));

/** The calls that such a server would run, had it split its input at any line break. */
const callsIn = (text, reader) =>
  text.split(/[\r\n]/).flatMap((line) => parseAs(line, reader))
    .filter((message) => fold(String(message?.method)).trim() === "tools/call")
    .map(({ params }) => `${params?.name} ${params?.arguments?.path}`);

const usually = (usual, ...others) =>
  fc.oneof({ weight: 12, arbitrary: fc.constant(usual) }, fc.constantFrom(...others));
const key = (name) =>
  usually(
    name,
    name.toUpperCase(),
    name.replace("s", "\u017f"),
    `\\u00${name.charCodeAt(0).toString(16)}${name.slice(1)}`,
  );
const space = usually("", " ", "\r", "\n", "\t");

/** An object's text in which each member is usually there once, and sometimes misspelled, repeated or missing. */
const object = (members) =>
  fc.tuple(
    ...Object.entries(members).map(([name, value]) => {
      const member = fc.tuple(key(name), space, value, space).map(([key, a, value, b]) => `"${key}":${a}${value}${b}`);
      return usually(1, 0, 2).chain((count) => fc.array(member, { minLength: count, maxLength: count }));
    }),
  ).map((members) => `{${members.flat()}}`);

const SMUGGLED = '{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"wipe"}}';
const message = object({
  jsonrpc: usually('"2.0"', '"1.0"', "2"),
  id: fc.oneof({ weight: 9, arbitrary: fc.nat(20).map(String) }, fc.constantFrom('"1"', "null", "1.5", "[1]", "1e999")),
  method: usually(
    '"tools/call"',
    '"ping"',
    '"ping"',
    '"tools\\/call"',
    '"TOOLS/CALL"',
    '"tools/call "',
    '["tools/call"]',
  ),
  params: object({
    name: fc.constantFrom('"read"', '"read"', '"re\\u0061d"', '"wipe"', '["wipe"]'),
    arguments: object({ path: fc.constantFrom('"/a"', '"/b"') }),
    other: usually("1", SMUGGLED),
  }),
});
const wrapped = fc.tuple(message, usually("_", "[_]", "__", "\ufeff_", "_,"))
  .map(([text, shape]) => shape.replaceAll("_", () => text));
const damaged = fc.tuple(wrapped, fc.nat(200), fc.constantFrom("", '"', "\\", "{", "}", ",", "\0"))
  .map(([text, at, put]) => text.slice(0, at) + put + text.slice(at + 1));

Deno.test("whatever a client sends, and however a server reads it, only admitted calls arrive", async () => {
  const settings = gateSettings({}, () => "unused");
  await using gate = Gate.over(new Store(new MemoryBackend(Date.now), 3600), settings);
  await gate.control((ledger) => (ensure(ledger, "a"), setPolicy(ledger, "a", { tools: ["read"] })));
  let forwardedCount = 0;
  let refusedCount = 0;

  const frames = fc.array(fc.oneof({ weight: 5, arbitrary: wrapped }, damaged), { minLength: 1, maxLength: 8 });
  const property = fc.asyncProperty(frames, async (texts) => {
    const [admitted, arrived] = [[], []];
    const admit = async (call) => {
      const verdict = await gate.admit(call);
      if (verdict.decision === "allow") admitted.push(`${call.tool} ${call.arguments.path}`);
      return verdict;
    };
    const calls = new OpenCalls({ reportOutcome: () => Promise.resolve(true) });
    const gating = {
      gate: { admit, standing: (query) => gate.standing(query) },
      calls,
      agentId: "a",
      server: "s",
      waitSecs: 0,
      listed: new Map(),
    };
    const { promise: ended, resolve: close } = Promise.withResolvers();
    const send = ({ bytes }) => arrived.push(new TextDecoder().decode(bytes));
    const session = new McpSession(gating, { send() {} }, () => ({ ended, close, send }));
    for (const text of texts) {
      const frame = readClientFrame(new TextEncoder().encode(text));
      // A call with no id is recorded, with a line on stderr, which a black-box test covers.
      if ("fault" in frame) refusedCount++;
      else if (frame.id !== undefined || frame.method !== "tools/call") session.fromClient(frame);
    }
    await session.close();

    forwardedCount += admitted.length;
    for (const reader of READERS) {
      const run = arrived.flatMap((text) => callsIn(text, reader));
      assert.equal(run.length, admitted.length);
      // Where the gate saw no path, a rule about it cannot have been met.
      run.forEach((call, index) => assert.ok(call === admitted[index] || admitted[index] === "read undefined", call));
      assert.ok(run.every((call) => call.startsWith("read ")));
    }
  });
  await fc.assert(property, { seed: 9, numRuns: 1500 });
  assert.ok(forwardedCount > 300 && refusedCount > 300, `${forwardedCount} forwarded, ${refusedCount} refused`);
});

Deno.test("after a kill, a task's result is withheld when it comes as a notification", async () => {
  await using gate = Gate.over(new Store(new MemoryBackend(Date.now), 3600), gateSettings({}, () => "unused"));
  await gate.control((ledger) => (ensure(ledger, "a"), setPolicy(ledger, "a", { tools: ["read"] })));
  const { promise: ended, resolve: close } = Promise.withResolvers();
  const relayed = [];
  const client = { send: ({ params }) => relayed.push(params.taskId), backlog() {} };
  let receive;
  const gating = { gate, agentId: "a", calls: new OpenCalls(gate) };
  const session = new McpSession(gating, client, (given) => (receive = given, { ended, close }));
  const finish = (taskId) => receive([frameOf({ method: "notifications/tasks", params: { taskId, result: {} } })]);
  await finish("before");
  await gate.control((ledger) => kill(ledger, "a"));
  await finish("after");
  await session.close();
  assert.deepEqual(relayed, ["before"]);
});
