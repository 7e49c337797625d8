import { Failure } from "../../../host/failure.ts";
import { defaultDir, type Env, expandHome, IS_WINDOWS, processEnv } from "../../../host/paths.ts";

/** Where a sidecar listens: a Unix socket, or a loopback port. */
export type Address = { path: string } | { host: "127.0.0.1" | "::1"; port: number };

/** The address that `serve` takes when it is given none. */
export function defaultAddress(env: Env = processEnv): string {
  return IS_WINDOWS ? "127.0.0.1:9782" : `${defaultDir("gate", env)}/deadbolt.sock`;
}

/**
 * Reads a socket path, `127.0.0.1:PORT` or `[::1]:PORT`, with or without `http://`.
 * @throws {Failure} `bind_refused` for any other host: the sidecar speaks plain HTTP.
 */
export function parseAddress(text: string): Address {
  const [, host, port] = /^(?:http:\/\/)?(127\.0\.0\.1|\[::1\]|::1):(\d{1,5})\/?$/.exec(text) ?? [];
  if (host !== undefined && Number(port) <= 65_535) {
    return { host: host === "127.0.0.1" ? host : "::1", port: Number(port) };
  }
  const isPath = /[/\\]/.test(text) ? !text.includes("://") : text !== "" && !/:|0\.0\.0\.0/.test(text);
  if (isPath && IS_WINDOWS) {
    throw new Failure("bind_refused", `'${text}' is a socket path, which Windows cannot use; give 127.0.0.1:PORT`);
  }
  if (isPath) return { path: expandHome(text) };
  throw new Failure("bind_refused", `'${text}' is not a socket path, 127.0.0.1:PORT or [::1]:PORT`);
}

/** Formats an address as {@link parseAddress} reads it. */
export function formatAddress(address: Address): string {
  if ("path" in address) return address.path;
  return `${address.host === "::1" ? "[::1]" : address.host}:${address.port}`;
}
