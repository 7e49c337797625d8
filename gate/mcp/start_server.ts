import { within } from "../../host/clock.ts";
import { Failure, messageOf } from "../../host/failure.ts";
import { endGroup, spawnGroup } from "../../host/process_group.ts";
import { agentEnv } from "../agent_env.ts";
import { LineWriter, readLines } from "./lines.ts";
import { messageIn, type Receive, type Server } from "./peer.ts";

/** How long a server has to finish once its input has ended, and again after SIGTERM. */
const GRACE_MS = 1000;

/**
 * Starts a server that speaks on its standard streams, with none of the gate's secrets in its environment.
 * @throws {Failure} `mcp_spawn`.
 */
export function startServer(argv: readonly string[], receive: Receive): Server {
  const child = spawn(argv);
  const input = child.stdin.getWriter();
  const output = child.stdout.getReader({ mode: "byob" });
  const writer = new LineWriter((bytes) => input.write(bytes).then(() => bytes.length));
  const closing = Promise.withResolvers<void>();
  let spare = new ArrayBuffer(1 << 18);
  const read = async (into: Uint8Array): Promise<number | null> => {
    const { value, done } = await output.read(new Uint8Array(spare));
    if (done) return null;
    into.set(value);
    spare = value.buffer;
    return value.length;
  };
  let fault: Error | undefined;
  const relayed = readLines(read, "server", (lines) => receive(lines.flatMap(messageIn))).catch((error) => {
    fault = error instanceof Failure ? error : new Failure("bad_request", `the server's output: ${messageOf(error)}`);
  });

  async function end(): Promise<Error | undefined> {
    await Promise.race([closing.promise, relayed, child.status]);
    writer.flushed().then(() => input.close()).catch(() => {});
    const status = await within(GRACE_MS, child.status);
    // What it started goes too, even when it has gone by itself.
    await endGroup(child, GRACE_MS);
    await within(GRACE_MS, relayed);
    output.cancel().catch(() => {});
    if (fault !== undefined || status?.success !== false) return fault;
    return new Failure("store_unavailable", `the server '${argv[0]}' ended with ${status.signal ?? status.code}`);
  }

  const ended = end();
  return {
    ended,
    send: (frame) => writer.send(frame),
    backlog: () => writer.backlog(),
    async close(): Promise<void> {
      closing.resolve();
      await ended;
    },
  };
}

function spawn(argv: readonly string[]): Deno.ChildProcess {
  try {
    return spawnGroup(argv, { clearEnv: true, env: agentEnv(), stdin: "piped", stdout: "piped", stderr: "inherit" });
  } catch (error) {
    const why = error instanceof Deno.errors.NotFound ? "there is no such program" : messageOf(error);
    throw new Failure("mcp_spawn", `cannot start '${argv[0]}': ${why}`);
  }
}
