// Authenticates each request, then routes it. In that order, an unauthenticated caller cannot discover any route except
// those that are open to anyone.
import { Buffer } from "node:buffer";
import { Failure } from "../../../host/failure.ts";
import { logRefusedCredential, reportFailure } from "../../../host/failure_log.ts";
import type { Gate } from "../../admit/gate.ts";
import { bearerOf, hasFormOf } from "../../controls/credentials.ts";
import { type Handler, MAX_REQUEST_BYTES, refusal, type Reply, type Request, type RequestHead } from "./http.ts";
import type { Route, Routes } from "./route.ts";

/** The kinds of secret that a caller can present. */
type SecretKind = "token" | "admission" | "supervisor" | "monitor";

const DEADBOLT_HEADERS = new Map<string, SecretKind>([
  ["x-deadbolt-token", "token"],
  ["x-deadbolt-admission", "admission"],
  ["x-deadbolt-supervisor", "supervisor"],
]);

/** A sender that may use the route that it asks for. */
interface Caller {
  run(request: Request): Promise<Reply>;
  /** Returns the owner whose share of memory the request uses. */
  owner(): string | Promise<string>;
}

/** What a sidecar serves, and to whom. */
export interface HandlerOptions {
  routes: Routes;
  /** The operator's secret. Without one, anyone who reaches the socket is the operator until a credential is issued. */
  token: string | undefined;
}

/** Serves a gate's routes. */
export function gateHandler(gate: Gate, options: HandlerOptions): Handler {
  const routes = new Map(Object.entries(options.routes));
  // Header values are decoded as Latin-1. Converting the token to that form once avoids converting each request.
  const token = options.token === undefined ? undefined : Buffer.from(options.token).toString("latin1");
  const operator = gate.asOperator(token === undefined ? "anonymous" : "token");
  const unauthenticated = gate.asBearer(bearerOf("", []));

  /** The hashes of the monitor credentials that passed their last check. */
  const monitors = new Set<string>();

  /** Checks a monitor credential. While the store is down, its last result is used, since metrics matter most then. */
  async function checkMonitor(secret: string): Promise<void> {
    const bearer = bearerOf(secret, ["monitor"]);
    await gate.asBearer(bearer).credentialAgent().then(() => monitors.add(bearer.secretHash), (error) => {
      if (!(error instanceof Failure && error.code === "store_unavailable")) monitors.delete(bearer.secretHash);
      if (!monitors.has(bearer.secretHash)) throw error;
    });
  }

  function find({ method, target }: RequestHead): { route: Route | undefined; pathId: string } {
    const plain = routes.get(`${method} ${target}`);
    if (plain !== undefined) return { route: plain, pathId: "" };
    const path = target.replace(/^http:\/\/[^/]*|\?.*/g, "");
    const parts = path.split("/");
    const route = routes.get(`${method} ${path}`) ?? routes.get(`${method} ${parts.toSpliced(2, 1, "{id}").join("/")}`);
    return { route, pathId: parts[2] ?? "" };
  }

  /**
   * Authenticates a request as far as its headers allow. A credential is checked later, in the request's transaction.
   */
  async function identify(head: RequestHead): Promise<Caller> {
    const { route, pathId } = find(head);
    if (route?.access === "anyone") {
      return {
        run: (request) => route.handle(unauthenticated, request, { operator: false, pathId }),
        owner: () => "anyone",
      };
    }
    const [kind, secret] = secretOf(head);
    if (kind === "monitor") {
      if (route?.access !== "monitor") {
        throw new Failure("forbidden", "a credential of that kind cannot use this route");
      }
      await checkMonitor(secret);
      return {
        run: (request) => route.handle(unauthenticated, request, { operator: false, pathId }),
        owner: () => "monitor",
      };
    }
    if (kind === "admission" || kind === "supervisor") {
      const supervisor = kind === "supervisor";
      if (route === undefined || route.access === "operator" || !admitsCredential(route, { supervisor, secret })) {
        throw new Failure("forbidden", "a credential of that kind cannot use this route");
      }
      const view = gate.asBearer(bearerOf(secret, supervisor ? ["supervisor"] : ["admission", "lineage"]));
      return {
        run: (request) => route.handle(view, request, { operator: false, pathId }),
        owner: async () => `root ${await view.credentialRoot()}`,
      };
    }
    const known = token === undefined
      ? kind === undefined && !await gate.read((ledger) => ledger.gate.credentialIssued)
      : equals(token, secret);
    if (!known) {
      throw new Failure("unauthorized", "send the operator's token or a credential, as Authorization: Bearer");
    }
    if (route === undefined || route.access === "supervisor") throw new Failure("not_found", "there is no such route");
    return { run: (request) => route.handle(operator, request, { operator: true, pathId }), owner: () => "operator" };
  }

  /** Logs a reply that refuses the caller's secret. The path is not logged, since a caller may put anything in it. */
  function logIfRefused(head: RequestHead, reply: Reply): Reply {
    if (reply.status !== 401 && reply.status !== 403) return reply;
    const { route } = find(head);
    logRefusedCredential(routes.keys().find((name) => routes.get(name) === route) ?? "unknown", reply.reason ?? "");
    return reply;
  }

  return {
    maxBytes: (head) => find(head).route?.maxBytes ?? MAX_REQUEST_BYTES,
    senderOf: ({ headers }) => headers.find((_, at) => at % 2 === 1 && isSecretHeader(headers[at - 1] ?? "")) ?? "",
    screen: (head) =>
      identify(head).then((caller) => caller.owner()).catch((error) => logIfRefused(head, refuse(error))),
    handle: (request) =>
      identify(request).then((caller) => caller.run(request)).then(
        (reply) => logIfRefused(request, reply),
        (error) => logIfRefused(request, refuse(error)),
      ),
  };
}

function isSecretHeader(name: string): boolean {
  return name === "authorization" || DEADBOLT_HEADERS.has(name);
}

function refuse(error: unknown): Reply {
  const { code, message } = reportFailure(error);
  return refusal(code, message);
}

/**
 * Returns the caller's secret. If one of DeadBolt's headers is present, `Authorization` is ignored, since it may be for
 * a proxy.
 */
function secretOf({ headers }: RequestHead): [kind: SecretKind | undefined, secret: string] {
  const named: [SecretKind, string][] = [];
  const bearers: [SecretKind, string][] = [];
  for (let at = 0; at < headers.length; at += 2) {
    const [name, value] = [headers[at] ?? "", headers[at + 1] ?? ""];
    const kind = DEADBOLT_HEADERS.get(name);
    if (kind !== undefined) named.push([kind, value]);
    else if (name === "authorization") bearers.push(withKind(value.replace(/^Bearer +/i, "")));
  }
  const found = named.length > 0 ? named : bearers;
  if (found.length > 1) throw new Failure("unauthorized", "send only one token or credential, in one header");
  return found[0] ?? [undefined, ""];
}

/** Returns a bearer secret with its kind, judging by its format. Any other format can only be the operator's token. */
function withKind(secret: string): [SecretKind, string] {
  if (hasFormOf("admission", secret) || hasFormOf("lineage", secret)) return ["admission", secret];
  if (hasFormOf("monitor", secret)) return ["monitor", secret];
  return [hasFormOf("supervisor", secret) ? "supervisor" : "token", secret];
}

function admitsCredential({ access }: Route, { supervisor, secret }: { supervisor: boolean; secret: string }): boolean {
  if (supervisor) return access === "supervisor";
  return access === "agent" || access === (hasFormOf("lineage", secret) ? "lineage" : "admission");
}

/** Compares in constant time. Making the buffers that `timingSafeEqual` needs would take a twentieth of each request. */
function equals(expected: string, given: string): boolean {
  if (expected.length !== given.length) return false;
  let difference = 0;
  for (let at = 0; at < given.length; at++) difference |= expected.charCodeAt(at) ^ given.charCodeAt(at);
  return difference === 0;
}
