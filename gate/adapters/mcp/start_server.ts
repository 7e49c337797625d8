import { spawn } from "node:child_process";
import { withTimeout } from "../../../host/clock.ts";
import { Failure, messageOf } from "../../../host/failure.ts";
import { guardGroup } from "../../../host/guard_group.ts";
import { IS_WINDOWS } from "../../../host/paths.ts";
import { endGroup } from "../../../host/process_group.ts";
import { agentEnv } from "../agent_env.ts";
import { LineWriter, readStreamLines } from "./lines.ts";
import { messageIn, type Receive, type Server } from "./peer.ts";

/** How long a server has to finish once its input has ended, and again after SIGTERM. */
const GRACE_MS = 1000;

/** A server's directory, and variables beyond this process's own. */
export interface ServerPlace {
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string>>;
}

/**
 * Starts a server that speaks on its standard streams, with none of the gate's secrets in its environment.
 * Node's streams relay a message in less than half the time that the runtime's own take.
 * @throws {Failure} `mcp_spawn`.
 */
export function startServer(
  [program = "", ...args]: readonly string[],
  receive: Receive,
  place: ServerPlace = {},
): Server {
  const [cwd, env] = [place.cwd, { ...agentEnv(), ...place.env }];
  const child = spawn(program, args, { cwd, env, detached: !IS_WINDOWS, stdio: ["pipe", "pipe", "inherit"] });
  const { pid } = child.on("error", () => {});
  if (pid === undefined) {
    throw new Failure("mcp_spawn", `cannot start '${program}': there is no such program, or it may not be run`);
  }
  const status = new Promise<string | number | null>((resolve) =>
    child.on("exit", (code, signal) => resolve(signal ?? code))
  );
  // Some hosts kill the proxy outright, half a second after asking it to stop.
  const guard = guardGroup(pid, { graceMs: GRACE_MS });
  const writer = new LineWriter(child.stdin);
  const closing = Promise.withResolvers<void>();
  let fault: Error | undefined;
  const relayed = readStreamLines(child.stdout, "server", (lines) => receive(lines.flatMap(messageIn))).catch(
    (error) => {
      fault = error instanceof Failure ? error : new Failure("bad_request", `the server's output: ${messageOf(error)}`);
      child.stdout.destroy();
    },
  );

  const ended = Promise.race([closing.promise, relayed, status]).then(async () => {
    writer.flushed().then(() => child.stdin.end());
    const ownStatus = await withTimeout(GRACE_MS, status);
    // End the processes that the server started, even if the server itself has exited.
    await endGroup({ pid, status }, GRACE_MS);
    await guard[Symbol.asyncDispose]();
    await withTimeout(GRACE_MS, relayed);
    child.stdout.destroy();
    if (fault !== undefined || !ownStatus) return fault;
    return new Failure("store_unavailable", `the server '${program}' ended with ${ownStatus}`);
  });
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
