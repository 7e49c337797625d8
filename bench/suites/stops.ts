// A stop, another root's calls and the sidecar's memory, while one agent sends the heaviest requests that are allowed.
import assert from "node:assert/strict";
import { issueCredential, newSecret } from "../../gate/controls/credentials.ts";
import { ensure, registerChild } from "../../gate/controls/leases.ts";
import { setPolicy } from "../../gate/controls/set_policy.ts";
import { sleep } from "../../host/clock.ts";
import { MAX_JSON_VALUES } from "../../seal/json.ts";
import { openGateAt } from "../gate_data.ts";
import { send, type Server, startSidecar } from "../http_load.ts";
import { HEDDLE, peakMb, reportFigure, runMetered, scratch } from "../measure.ts";

const CONVERSATIONS = 200_000;
const ROOTS = ["r0", "r1", "r2", "r3", "r4"];
const VICTIMS = ["v0", "v1", "v2"];
const MAX_CHARS = (16 << 20) - 1024;
const LOAD_MS = 1000;
const WITHIN_A_SECOND = { atMost: 1000 };

/** Requests that `callers` connections each send over and over, spread over `roots` roots. */
interface Flood {
  path: string;
  callers: number;
  roots?: number;
  /** How many requests a connection sends at a time. */
  pipelined?: number;
  body(agent_id: string): object;
}

const nested = (values: number): unknown[] => Array(Math.floor(values / 9) - 2).fill([[[[[[[{}]]]]]]]);
const held = (args: () => object) => (agent_id: string) => ({
  agent_id,
  tool: "pay",
  arguments: args(),
  wait_secs: 60,
});

const FLOODS: Record<string, Flood> = {
  "400 callers of /standing with 65,536 tools": {
    ...{ path: "/standing", callers: 400 },
    body: (agent_id) => ({ agent_id, active: true, tools: Array.from({ length: 65_536 }, (_, n) => `t${n}`) }),
  },
  "5 roots' held calls of 16 MB of text": {
    ...{ path: "/calls", callers: 10, roots: 5 },
    body: held(() => ({ text: "x".repeat(MAX_CHARS) })),
  },
  "5 roots' held calls of 300,000 values and 15 MB of two-byte text": {
    ...{ path: "/calls", callers: 10, roots: 5 },
    body: held(() => ({ list: nested(MAX_JSON_VALUES), text: `€${"x".repeat(MAX_CHARS - (1 << 20))}` })),
  },
  "1,000 callers of nested 60 KB calls": {
    ...{ path: "/calls", callers: 1000, roots: 5 },
    body: held(() => ({ list: nested(30_000) })),
  },
  "1,000 callers that each pipeline 300 calls": {
    ...{ path: "/admit", callers: 1000, pipelined: 300 },
    body: (agent_id) => ({ agent_id, tool: "work" }),
  },
  "8 callers of /pins with 10,000 tools": {
    ...{ path: "/pins", callers: 8 },
    body: (agent_id) => ({
      ...{ agent_id, server: "s", first_page: true, last_page: true },
      tools: Array.from({ length: 10_000 }, (_, n) => ({ name: `t${n}`, description: "x".repeat(1500) })),
    }),
  },
};

export default async function stops(): Promise<void> {
  for (const [name, flood] of Object.entries(FLOODS)) {
    using home = scratch();
    const secrets = await populate(home.dir);
    await using sidecar = await startSidecar(home.dir);
    using connections = new DisposableStack();
    await startFlood(sidecar, flood, { secrets, connections });
    await sleep(LOAD_MS / 4);
    await report(name, { sidecar, home: home.dir, victims: VICTIMS });
  }
  using home = scratch();
  await populate(home.dir, CONVERSATIONS);
  await using sidecar = await startSidecar(home.dir);
  await report("a root with 200,000 conversations", { sidecar, home: home.dir, victims: ["r0"] });
}

/** Makes the roots, and returns their credentials. */
async function populate(home: string, conversations = 0): Promise<string[]> {
  await using gate = await openGateAt(home);
  const tools = [...Array.from({ length: 39 }, (_, n) => `*family${n}_*`), "work", "pay"];
  const rules = [{ id: "read", deny: "has(args.force)", tools: ["pay"] }];
  const secrets = await gate.control((ledger) => {
    for (const id of [...ROOTS, ...VICTIMS, "other"]) {
      ensure(ledger, id, { idleSecs: "none" });
      setPolicy(ledger, id, { tools, irreversible: ["pay"], rules });
    }
    return ROOTS.map((agentId) => {
      const secret = newSecret("admission");
      issueCredential(ledger, { id: agentId, agentId, scope: "admission", ttlSecs: 3600 }, secret);
      return secret;
    });
  });
  for (let done = 0; done < conversations; done += 5000) {
    await gate.control((ledger) => {
      for (let n = 0; n < 5000; n++) registerChild(ledger, { parentId: "r0", childId: `r0/${crypto.randomUUID()}` });
    });
  }
  return secrets;
}

async function startFlood(
  sidecar: Server,
  { path, callers, roots = 1, pipelined = 1, body }: Flood,
  { secrets, connections }: { secrets: string[]; connections: DisposableStack },
): Promise<void> {
  const encoder = new TextEncoder();
  const requests = ROOTS.slice(0, roots).map((agentId, at) => {
    const json = JSON.stringify(body(agentId));
    const head = `POST ${path} HTTP/1.1\r\nhost: x\r\nx-deadbolt-admission: ${secrets[at]}\r\n`;
    return encoder.encode(`${head}content-length: ${encoder.encode(json).length}\r\n\r\n${json}`.repeat(pipelined));
  });
  const address = { hostname: "127.0.0.1", port: Number(new URL(sidecar.url).port) };
  const opened = [];
  for (let caller = 0; caller < callers; caller++) opened.push(connections.use(await Deno.connect(address)));
  for (const [caller, connection] of opened.entries()) repeat(connection, requests[caller % roots] ?? new Uint8Array());
}

/** Sends a request again after each reply, until the connection is closed. A refusal would be no load, so it is told. */
async function repeat(connection: Deno.Conn, request: Uint8Array): Promise<void> {
  const reply = new Uint8Array(65_536);
  try {
    for (let text = ""; !/^HTTP\/1.1 [45]/.test(text); text = new TextDecoder().decode(reply.subarray(0, 200))) {
      for (let sent = 0; sent < request.length;) sent += await connection.write(request.subarray(sent));
      if (await connection.read(reply) === null) return;
    }
    console.log(`  REFUSED: ${new TextDecoder().decode(reply.subarray(0, 200)).replace(/\s+/g, " ")}`);
  } catch {
    // The measurement is over.
  }
}

/** Kills each victim in turn while another root keeps calling, and prints the worst of each. */
async function report(name: string, under: { sidecar: Server; home: string; victims: string[] }): Promise<void> {
  const { sidecar, home, victims } = under;
  const ask = (agent_id: string) => send({ url: `${sidecar.url}/admit`, body: { agent_id, tool: "work" } });
  let [killMs, otherMs, isOver] = [0, 0, false];
  const calling = (async () => {
    while (!isOver) {
      const startMs = performance.now();
      assert.equal((await ask("other")).decision, "allow");
      otherMs = Math.max(otherMs, performance.now() - startMs);
      await sleep(10);
    }
  })();
  const killing = (async () => {
    for (const victim of victims) {
      const { secs } = await runMetered(["timeout", "30", HEDDLE, "gate", "kill", "--agent", victim], {
        HEDDLE_HOME: home,
      });
      killMs = Math.max(killMs, secs * 1000);
      assert.equal((await ask(victim)).code, "killed");
      await sleep(LOAD_MS);
    }
  })().finally(() => isOver = true);
  await Promise.all([calling, killing]);
  console.log(`  ${name}`);
  reportFigure("  the slowest kill", { value: killMs, unit: "ms" }, WITHIN_A_SECOND);
  reportFigure("  another root's slowest call", { value: otherMs, unit: "ms" });
  reportFigure("  the sidecar's peak memory", { value: peakMb(sidecar.pid), unit: "MB" }, { atMost: 500 });
}
