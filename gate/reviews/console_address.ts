// The console's address. The console is optional, so other processes read its address from a file and never contact it.
import { Failure } from "../../host/failure.ts";
import { defaultDir, processEnv } from "../../host/paths.ts";

/** The directory of the console's address and links. The guard keeps agents out of it. */
export function consoleDir(): string {
  return `${defaultDir("gate")}/console`;
}

/** The file in which a console notes its origin when it starts. */
export function originFile(): string {
  return `${consoleDir()}/origin`;
}

/** The origin in `HEDDLE_CONSOLE`, or else that of the last console which was started on this state directory. */
export function consoleOrigin(): string | undefined {
  try {
    return (processEnv("HEDDLE_CONSOLE") ?? Deno.readTextFileSync(originFile())).trim().replace(/\/$/, "");
  } catch {
    // A service may have no home that it can read, and its notices must still go out.
    return undefined;
  }
}

/**
 * Parses an origin, and checks that browsers allow passkeys on it.
 * @throws {Failure} `bad_request`.
 */
export function parseOrigin(text: string): string {
  const url = URL.parse(text);
  const refuse = (why: string): Failure => new Failure("bad_request", `the console's origin '${text}' ${why}`);
  if (url?.protocol !== "https:" && !(url?.protocol === "http:" && url.hostname === "localhost")) {
    throw refuse("must start with https:// or http://localhost, since passkeys work nowhere else");
  }
  if (/^[\d.]+$|^\[/.test(url.hostname)) {
    throw refuse("must have a host name, since passkeys do not work on an IP address");
  }
  if (url.href !== `${url.origin}/`) throw refuse(`must have no path or user; use ${url.origin}`);
  return url.origin;
}
