// The console's HTTP handler: the checks that every request must pass before it reaches a route.
import type { Gate } from "../../gate/admit/gate.ts";
import { approversOf } from "../../gate/controls/approvers.ts";
import { Failure } from "../../host/failure.ts";
import { reportFailure } from "../../host/failure_log.ts";
import type { Shuttle } from "../../shuttle/shuttle.ts";
import { loadAssets } from "./assets.ts";
import type { Caller, Route } from "./route.ts";
import { screenRoutes } from "./screen_routes.ts";
import { Sessions } from "./sessions.ts";
import { signInRoutes } from "./sign_in_routes.ts";

const MAX_BODY_BYTES = 128 << 10;

const HEADERS = {
  "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
    "require-trusted-types-for 'script'; trusted-types diagram",
  "cache-control": "no-store",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
};

const STATUSES: Record<string, number> = {
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  store_unavailable: 503,
};

/** The console's routes. Each is `POST /api/NAME`, with JSON in and out. */
export type Api = ReturnType<typeof signInRoutes> & ReturnType<typeof screenRoutes>;

/** What a console serves, and where. */
export interface ConsoleParts {
  readonly gate: Gate;
  readonly shuttle: Shuttle;
  /** The origin that browsers see. */
  readonly origin: string;
  /** The loopback port. */
  readonly port: number;
  readonly stopping: AbortSignal;
}

/** Makes the function that answers the console's requests. */
export function consoleHandler(parts: ConsoleParts): (request: Request) => Promise<Response> {
  const { gate, origin, port } = parts;
  const sessions = new Sessions();
  const routes = new Map<string, Route>(
    Object.entries({ ...signInRoutes({ gate, sessions, origin }), ...screenRoutes(parts) }),
  );
  const assets = loadAssets();
  const { host: ownHost, hostname, protocol } = new URL(origin);
  // A reverse proxy may send the address that it connected to as the host. No other site can use these loopback names.
  const hosts = [ownHost, ...["localhost", "127.0.0.1", "[::1]"].map((name) => `${name}:${port}`)];
  if (protocol === "https:") hosts.push(hostname);

  /**
   * Finds who sent a request. An approver's key is looked up at each request, so removing it from the policy ends their
   * session.
   */
  async function callerOf(request: Request): Promise<Caller> {
    const token = request.headers.get("authorization")?.replace(/^Bearer /, "") ?? "";
    const { isOperator = false, person } = sessions.find(token) ?? {};
    const isListed = person !== undefined &&
      (await gate.read(approversOf))?.some(({ approver, key }) => approver === person.approver && key === person.key);
    return { token, isOperator, person: isListed ? person : undefined };
  }

  async function answer(request: Request): Promise<Response> {
    const host = request.headers.get("host")?.toLowerCase() ?? "";
    if (!hosts.includes(host)) throw new Failure("forbidden", "this console does not answer to that host name");
    const { pathname } = new URL(request.url);
    const asset = ["GET", "HEAD"].includes(request.method) ? assets.get(pathname) : undefined;
    if (asset !== undefined) {
      // Passkeys and sessions belong to one origin, so someone who typed 127.0.0.1 is redirected to localhost.
      if (ownHost === `localhost:${port}` && host !== ownHost) return Response.redirect(origin + pathname, 307);
      return new Response(asset.text, { headers: { ...HEADERS, "content-type": `${asset.type}; charset=utf-8` } });
    }
    const route = request.method === "POST" ? routes.get(/^\/api\/(\w+)$/.exec(pathname)?.[1] ?? "") : undefined;
    if (route === undefined) throw new Failure("not_found", "there is no such page");
    if (request.headers.get("origin") !== origin) throw new Failure("forbidden", `open the console at ${origin}`);
    const caller = await callerOf(request);
    if (route.access !== "anyone" && !caller.isOperator) {
      if (caller.person === undefined) throw new Failure("unauthorized", "sign in first");
      if (route.access === "operator") throw new Failure("forbidden", "only the operator can do that");
    }
    return Response.json(await route.handle(await readJson(request), caller) ?? null, { headers: HEADERS });
  }

  return (request) =>
    answer(request).catch((error) => {
      const { code, message } = reportFailure(error);
      return Response.json({ code, message }, { status: STATUSES[code] ?? 400, headers: HEADERS });
    });
}

/**
 * Reads a request's JSON body, up to the size limit. It is typed `never` to fit any route; each validates its input.
 */
async function readJson(request: Request): Promise<never> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const chunk of request.body ?? []) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw new Failure("too_large", `a request can have at most ${MAX_BODY_BYTES} bytes`);
    chunks.push(chunk);
  }
  const text = await new Blob(chunks).text();
  try {
    return JSON.parse(text) as never;
  } catch {
    throw new Failure("bad_request", "the body is not JSON");
  }
}
