import { once } from "node:events";
import { createServer, type Server } from "node:net";
import { Failure, messageOf, unlessMissing } from "../../../host/failure.ts";
import { reportFailure } from "../../../host/failure_log.ts";
import { parentOf } from "../../../host/paths.ts";
import { makePrivateDir } from "../../../host/private_files.ts";
import { type Address, formatAddress } from "./address.ts";
import { Connection, type Shared } from "./connection.ts";
import type { Handler } from "./http.ts";
import { Rooms } from "./room.ts";

const MAX_CONNECTIONS = 4096;
const TICK_MS = 250;
/** How long a stopping sidecar waits for its last replies to leave. */
const DRAIN_MS = 3000;
/** The longest socket path that every supported system takes. */
const MAX_SOCKET_PATH_BYTES = Deno.build.os === "linux" ? 107 : 103;

/** A sidecar that is listening. */
export interface Listener {
  /** The bound address, with the port that the system chose if 0 was requested. */
  readonly address: Address;
  /** Takes no more connections, answers the requests that have come, and closes. */
  drain(): Promise<void>;
}

/**
 * Serves a handler at an address. A socket has mode 0600 from the start, or 0666 with `anyUser`.
 * @throws {Failure} `bind_refused`.
 */
export async function listen(address: Address, handler: Handler, { anyUser = false } = {}): Promise<Listener> {
  const shared: Shared = { handler, rooms: new Rooms(), nowMs: 0 };
  const connections = new Set<Connection>();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    // Pause queued work. The runtime accepts one connection per event loop turn, so long turns would starve the
    // connections behind this one.
    shared.rooms.ordinary.rest();
    // At the limit, close the oldest idle connection to make room for the new one.
    if (connections.size >= MAX_CONNECTIONS) {
      const oldest = connections.values().find((connection) => connection.isIdle);
      if (oldest === undefined) return void socket.destroy();
      connections.delete(oldest);
      oldest.destroy();
    }
    const connection = new Connection(socket, shared);
    connections.add(connection);
    socket.on("close", () => connections.delete(connection));
  });
  await bind(server, address, anyUser);
  // A failed accept, as when descriptors run out, costs one caller a denial and must not end the sidecar.
  server.on("error", reportFailure);
  const ticker = setInterval(() => {
    shared.nowMs += TICK_MS;
    for (const connection of connections) connection.checkTime();
  }, TICK_MS);
  const bound = server.address();
  return {
    address: "path" in address || typeof bound !== "object" ? address : { ...address, port: bound?.port ?? 0 },
    async drain(): Promise<void> {
      clearInterval(ticker);
      const closed = new Promise((resolve) => server.close(resolve));
      for (const connection of connections) connection.isIdle ? connection.destroy() : connection.finish();
      const timer = setTimeout(() => connections.forEach((connection) => connection.destroy()), DRAIN_MS);
      await closed;
      clearTimeout(timer);
    },
  };
}

async function bind(server: Server, address: Address, anyUser: boolean): Promise<void> {
  let umask: number | undefined;
  try {
    if ("path" in address) {
      if (anyUser) openDirectory(parentOf(address.path));
      await clearSocketPath(address.path);
      umask = Deno.umask(anyUser ? 0o111 : 0o177);
    }
    await once(server.listen({ ...address, backlog: MAX_CONNECTIONS }), "listening");
  } catch (error) {
    throw new Failure("bind_refused", `cannot listen on '${formatAddress(address)}': ${messageOf(error)}`);
  } finally {
    if (umask !== undefined) Deno.umask(umask);
  }
}

/**
 * Prepares the directory of a socket that other users reach. Others must be able to pass through the directory, and not
 * to put a socket of their own there.
 */
function openDirectory(dir: string): void {
  if (unlessMissing(() => Deno.statSync(dir)) === undefined) {
    Deno.mkdirSync(dir);
    Deno.chmodSync(dir, 0o755);
  }
  const mode = Deno.statSync(dir).mode ?? 0;
  if (mode & 0o022 || !(mode & 0o011)) {
    throw new Error("other users must be able to enter its directory but not write there; use one of mode 755 or 750");
  }
}

/** Prepares the path for a new socket. It removes a stale socket, and throws if anything else is there. */
async function clearSocketPath(path: string): Promise<void> {
  if (new TextEncoder().encode(path).length > MAX_SOCKET_PATH_BYTES) {
    throw new Error(`a socket's path can have at most ${MAX_SOCKET_PATH_BYTES} bytes`);
  }
  makePrivateDir(parentOf(path));
  const info = unlessMissing(() => Deno.lstatSync(path));
  if (info === undefined) return;
  if (!info.isSocket) throw new Error("something other than a socket is there");
  try {
    (await Deno.connect({ transport: "unix", path })).close();
  } catch (error) {
    if (error instanceof Deno.errors.ConnectionRefused) return Deno.removeSync(path);
    throw error;
  }
  throw new Error("another sidecar is listening there");
}
