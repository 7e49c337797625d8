// The OAuth tokens that `gate login` has obtained, in one private file for each remote server.
import type { AuthorizationServerMetadata, OAuthClientInformationMixed } from "@modelcontextprotocol/client";
import { Failure, messageOf, unlessMissing } from "../../../host/failure.ts";
import { lockFile } from "../../../host/file_lock.ts";
import { defaultDir, parentOf } from "../../../host/paths.ts";
import { makePrivateDir, writePrivate } from "../../../host/private_files.ts";
import { sha256Hex } from "../../../seal/sha256.ts";

/** A token is refreshed this long before it expires. */
const EARLY_MS = 30_000;
/** How long an authorization server may take to answer. */
const ANSWER_MS = 30_000;

/** A stored login. Its refresh token is sent only to the authorization server that is named here. */
export interface Login {
  readonly server: string;
  readonly authorizationServerUrl: string;
  readonly metadata?: AuthorizationServerMetadata;
  readonly resource?: string;
  readonly client: OAuthClientInformationMixed;
  readonly accessToken: string;
  readonly refreshToken?: string;
  readonly refreshAtMs?: number;
}

/** Returns the path of a server's login file. It is in the gate's state directory, which the guard protects. */
export function loginFile(server: URL): string {
  return `${defaultDir("gate")}/logins/${sha256Hex(server.href.replace(/\/$/, "")).slice(0, 32)}.json`;
}

/** Converts a token response to the fields of a login. */
export function tokenFields(
  tokens: { access_token: string; refresh_token?: string; expires_in?: number },
): Pick<Login, "accessToken" | "refreshToken" | "refreshAtMs"> {
  const lifeMs = (tokens.expires_in ?? 0) * 1000;
  const refreshAtMs = lifeMs > 0 ? Date.now() + Math.max(lifeMs - EARLY_MS, lifeMs / 2) : undefined;
  return { accessToken: tokens.access_token, refreshToken: tokens.refresh_token, refreshAtMs };
}

/** Replaces a server's login, or deletes it. Returns whether there was one. */
export async function storeLogin(server: URL, login: Login | undefined): Promise<boolean> {
  const path = loginFile(server);
  makePrivateDir(parentOf(path));
  using _lock = await lockFile(`${path}.lock`);
  const existed = unlessMissing(() => Deno.lstatSync(path)) !== undefined;
  if (login !== undefined) writePrivate(path, JSON.stringify(login), { replace: true });
  else if (existed) Deno.removeSync(path);
  return existed;
}

/** `fetch` for requests to an authorization server, with a time limit. */
export function fetchWithTimeout(url: string | URL, init?: RequestInit): Promise<Response> {
  return fetch(url, { ...init, signal: AbortSignal.timeout(ANSWER_MS) });
}

/** Provides the access token for one server, if the user has logged in to it. */
export class AccessTokens {
  readonly #server: URL;
  #refreshing: Promise<string | undefined> | undefined;

  constructor(server: URL) {
    this.#server = server;
  }

  /**
   * Returns the access token. It is refreshed first if it is about to expire, or is the one that the server has
   * `rejected`. The file is read each time, so a new login or a logout needs no restart.
   * @throws {Failure} `unauthorized` when the token has been rejected and cannot be refreshed.
   */
  async get(rejected?: string): Promise<string | undefined> {
    const login = this.#read();
    if (login?.refreshToken === undefined) return login?.accessToken;
    const isRejected = login.accessToken === rejected;
    if (!isRejected && Date.now() < (login.refreshAtMs ?? Infinity)) return login.accessToken;
    try {
      return await (this.#refreshing ??= this.#refresh(login.accessToken).finally(() => this.#refreshing = undefined));
    } catch (error) {
      if (!isRejected) return login.accessToken;
      throw new Failure("unauthorized", `its login could not be refreshed (${messageOf(error)})`);
    }
  }

  /**
   * Refreshes the access token. A refresh token may work only once, so of several proxies one refreshes and the others
   * read its result.
   */
  async #refresh(staleToken: string): Promise<string | undefined> {
    const path = loginFile(this.#server);
    using _lock = await lockFile(`${path}.lock`);
    const login = this.#read();
    if (login?.accessToken !== staleToken || login.refreshToken === undefined) return login?.accessToken;
    const { refreshAuthorization } = await import("@modelcontextprotocol/client");
    const { metadata, resource, refreshToken, client: clientInformation } = login;
    const options = { metadata, resource, refreshToken, clientInformation, fetchFn: fetchWithTimeout };
    const tokens = await refreshAuthorization(login.authorizationServerUrl, options);
    writePrivate(path, JSON.stringify({ ...login, ...tokenFields(tokens) }), { replace: true });
    return tokens.access_token;
  }

  #read(): Login | undefined {
    // Without a home there is no login, and a proxy that asks a sidecar needs none.
    if (!["HEDDLE_HOME", "HOME", "USERPROFILE"].some((name) => Deno.env.get(name))) return undefined;
    const path = loginFile(this.#server);
    try {
      return unlessMissing(() => JSON.parse(Deno.readTextFileSync(path)));
    } catch {
      // The parser's message would quote the tokens.
      throw new Failure("unauthorized", `its login in '${path}' cannot be read`);
    }
  }
}
