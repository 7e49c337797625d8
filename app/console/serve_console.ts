import type { Gate } from "../../gate/admit/gate.ts";
import { originFile } from "../../gate/reviews/console_address.ts";
import { requirePrivateState } from "../../gate/store/private_state.ts";
import { Failure, messageOf } from "../../host/failure.ts";
import { startServiceLog } from "../../host/failure_log.ts";
import { writePrivate } from "../../host/private_files.ts";
import { openShuttle } from "../open_shuttle.ts";
import { consoleHandler } from "./handler.ts";

/**
 * Serves the console on loopback until it is disposed of, and notes its origin for `notify` and `approver invite`.
 * @throws {Failure} `bind_refused`.
 */
export async function serveConsole(
  gate: Gate,
  options: { port: number; origin?: string },
): Promise<{ origin: string; port: number } & AsyncDisposable> {
  startServiceLog();
  await using undo = new AsyncDisposableStack();
  const shuttle = undo.use(openShuttle());
  const stop = new AbortController();
  function listen(hostname: string, port: number): number {
    const server = Deno.serve({ hostname, port, onListen() {} }, (request) => handle(request));
    undo.defer(() => {
      stop.abort();
      return server.shutdown();
    });
    return server.addr.port;
  }
  let { port } = options;
  for (const address of ["127.0.0.1", "::1"]) {
    try {
      port = listen(address, port);
    } catch (error) {
      // A browser tries ::1 first for `localhost`, so no other program may listen there. A host may have no IPv6.
      const isTaken = error instanceof Deno.errors.AddrInUse;
      if (address === "::1" && !isTaken) continue;
      const why = isTaken
        ? "it is in use. If a console is running there, `heddle console --link` signs you in"
        : messageOf(error);
      throw new Failure("bind_refused", `cannot listen on port ${port}: ${why}; --port chooses another`);
    }
  }
  const { origin = new URL(`http://localhost:${port}`).origin } = options;
  const handle = consoleHandler({ gate, shuttle, origin, port, stopping: stop.signal });
  requirePrivateState([originFile()]);
  writePrivate(originFile(), origin, { replace: true });
  const parts = undo.move();
  return { origin, port, [Symbol.asyncDispose]: () => parts.disposeAsync() };
}
