// OAuth's authorization code flow for a remote MCP server. The official SDK speaks the protocol.
import {
  auth,
  extractWWWAuthenticateParams,
  type OAuthClientInformationMixed,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
} from "@modelcontextprotocol/client";
import { withTimeout } from "../../../host/clock.ts";
import { Failure, messageOf } from "../../../host/failure.ts";
import { randomHex } from "../../../seal/sha256.ts";
import { frameOf } from "./frame.ts";
import { fetchWithTimeout, type Login, tokenFields } from "./logins.ts";
import { fetchSameOrigin, MCP_HEADERS } from "./remote_endpoint.ts";

const WAIT_MINUTES = 10;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** How to log in. */
export interface LoginOptions {
  /** A client that was registered by hand. Without one, a new client registers itself. */
  readonly client?: OAuthClientInformationMixed;
  readonly scope?: string;
  /** The loopback port to which the browser comes back, or 0 for any. */
  readonly port: number;
  /** Shows the user the page on which to log in. */
  open(page: URL): void;
}

/**
 * Has the user log in to a server in a browser, and returns the tokens.
 * @throws {Failure} `unauthorized` when that fails, `bad_request` for a server that is not on HTTPS.
 */
export async function logIn(server: URL, options: LoginOptions): Promise<Login> {
  requireSecure(server);
  const state = randomHex(16);
  await using callback = listenForCallback(options.port, state);
  let client = options.client;
  let [verifier, resource] = ["", undefined as string | undefined];
  let discovered: OAuthDiscoveryState | undefined;
  let tokens: ReturnType<typeof tokenFields> | undefined;
  const provider: OAuthClientProvider = {
    redirectUrl: callback.url,
    clientMetadata: {
      client_name: "Heddle",
      redirect_uris: [callback.url],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    state: () => state,
    clientInformation: () => client,
    saveClientInformation: (registered) => void (client = registered),
    tokens: () => undefined,
    saveTokens: (given) => void (tokens = tokenFields(given)),
    codeVerifier: () => verifier,
    saveCodeVerifier: (made) => void (verifier = made),
    discoveryState: () => discovered,
    saveDiscoveryState: (found) => void (discovered = found),
    saveResourceUrl: (url) => void (resource = url),
    redirectToAuthorization: (page) => options.open(requireSecure(page)),
  };
  try {
    const { resourceMetadataUrl, scope } = await challengeOf(server);
    const request = {
      serverUrl: server,
      resourceMetadataUrl,
      scope: options.scope ?? scope,
      fetchFn: fetchWithTimeout,
    };
    await auth(provider, request);
    const answer = await withTimeout(WAIT_MINUTES * 60_000, callback.answer);
    if (answer === undefined) throw new Error(`nobody logged in within ${WAIT_MINUTES} minutes`);
    const authorizationCode = answer.get("code");
    if (authorizationCode === null) throw new Error(`the server answered '${answer.get("error")}'`);
    await auth(provider, { ...request, authorizationCode, iss: answer.get("iss") ?? undefined });
    if (tokens === undefined || client === undefined || discovered === undefined) throw new Error("no token was given");
  } catch (error) {
    const advice = client === undefined && discovered?.authorizationServerMetadata !== undefined
      ? "; register a client with the service, and give its --client-id"
      : "";
    throw new Failure("unauthorized", `cannot log in to ${server.host}: ${messageOf(error)}${advice}`);
  }
  const { authorizationServerUrl, authorizationServerMetadata: metadata } = discovered;
  return { server: server.href, authorizationServerUrl, metadata, resource, client, ...tokens };
}

/** Sends a request with no token, and returns the parameters of the server's `WWW-Authenticate` challenge. */
async function challengeOf(server: URL): Promise<{ resourceMetadataUrl?: URL; scope?: string }> {
  const body = frameOf({ id: 0, method: "ping" }).text;
  const response = await fetchSameOrigin(server, { method: "POST", headers: MCP_HEADERS, body }, fetchWithTimeout);
  await response.body?.cancel();
  return extractWWWAuthenticateParams(response);
}

/**
 * Listens for the OAuth redirect. Any local program or web page can reach the port, so only a request that has our
 * `state` counts.
 */
function listenForCallback(
  port: number,
  state: string,
): { url: string; answer: Promise<URLSearchParams> } & AsyncDisposable {
  const { promise: answer, resolve } = Promise.withResolvers<URLSearchParams>();
  try {
    const listener = Deno.serve({ hostname: "127.0.0.1", port, onListen() {} }, (request) => {
      const { searchParams } = new URL(request.url);
      if (searchParams.get("state") !== state) return new Response("This is not Heddle's login.\n", { status: 400 });
      resolve(searchParams);
      return new Response("You can close this page. The terminal shows the result.\n");
    });
    // A browser may hold open a connection that it never uses.
    const close = async (): Promise<void> => void await withTimeout(500, listener.shutdown());
    return { url: `http://127.0.0.1:${listener.addr.port}/callback`, answer, [Symbol.asyncDispose]: close };
  } catch (error) {
    throw new Failure("bind_refused", `cannot listen on 127.0.0.1:${port}: ${messageOf(error)}`);
  }
}

function requireSecure(url: URL): URL {
  if (url.protocol === "https:" || (url.protocol === "http:" && LOOPBACK.test(url.hostname))) return url;
  throw new Failure(
    "bad_request",
    `'${url.protocol}//${url.host}' is not on HTTPS, so a login would travel in the clear`,
  );
}
