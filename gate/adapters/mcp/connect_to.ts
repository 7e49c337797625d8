import type { Connect } from "./peer.ts";
import { type ServerPlace, startServer } from "./start_server.ts";

/** The way to a server that is a command or a URL. Only a URL is sent `headers`. */
export async function connectTo(
  target: URL | readonly string[],
  headers: Headers,
  place?: ServerPlace,
): Promise<Connect> {
  if (!(target instanceof URL)) return (receive) => startServer(target, receive, place);
  return (await import("./remote_server.ts")).remoteServer(target, headers);
}
