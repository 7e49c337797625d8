import type { Connect } from "./peer.ts";
import { type ServerPlace, startServer } from "./start_server.ts";

/** Returns the function that starts a server's command, or connects to its URL. `headers` are sent only to a URL. */
export async function connectTo(
  target: URL | readonly string[],
  headers: Headers,
  place?: ServerPlace,
): Promise<Connect> {
  if (!(target instanceof URL)) return (receive) => startServer(target, receive, place);
  return (await import("./remote_server.ts")).remoteServer(target, headers);
}
