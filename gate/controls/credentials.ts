import { Failure } from "../../host/failure.ts";
import { randomHex, sha256Hex } from "../../seal/sha256.ts";
import type { ChildRequest } from "../model/call.ts";
import type { Row } from "../model/rows.ts";
import { requireToken } from "../model/token.ts";
import { hasLapsed } from "../store/has_lapsed.ts";
import type { Ledger } from "../store/ledger.ts";
import { lineageOf, requireLease } from "../store/lineage.ts";
import { requireSupervisedRoot } from "./leases.ts";

/**
 * What a credential can do. `admission`: admit and report outcomes, for one agent. `lineage`: the same, and register
 * descendants, for an agent and all under it. `supervisor`: renew one supervised root. `monitor`: read metrics.
 */
export type CredentialScope = Row<"credential">["scope"];

const DAY_SECS = 86_400;
const SCOPES = {
  admission: { prefix: "dbw1-", maxSecs: DAY_SECS, evidence: "credential" },
  lineage: { prefix: "hdl1-", maxSecs: 3660 * DAY_SECS, evidence: "credential" },
  supervisor: { prefix: "dbs1-", maxSecs: DAY_SECS, evidence: "supervisor_credential" },
  monitor: { prefix: "hdm1-", maxSecs: 3660 * DAY_SECS, evidence: "credential" },
} as const;

/** The agent id stored in a `monitor` credential, which belongs to no agent. */
export const MONITOR = "heddle/monitor";

/** A secret that a caller presented, and the scopes that the request accepts. */
export interface Bearer {
  readonly secretHash: string;
  readonly scopes: readonly CredentialScope[];
}

/** A new credential. */
export interface CredentialRequest {
  id: string;
  agentId: string;
  scope: CredentialScope;
  ttlSecs: number;
}

/** Makes a secret. Only its hash is ever stored. */
export function newSecret(scope: CredentialScope): string {
  return SCOPES[scope].prefix + randomHex(32);
}

/** Whether a secret has the format of a scope's secrets. It does not check that the secret is valid. */
export function hasFormOf(scope: CredentialScope, secret: string): boolean {
  return secret.startsWith(SCOPES[scope].prefix) && /^.{5}[0-9a-f]{64}$/.test(secret);
}

/** Builds a {@link Bearer} from a secret. */
export function bearerOf(secret: string, scopes: readonly CredentialScope[]): Bearer {
  return { secretHash: sha256Hex(secret), scopes };
}

/**
 * Validates a request as far as possible without the store, before its secret is written anywhere.
 * @throws {Failure} `not_found` for a bad id, `bad_request` for a bad lifetime.
 */
export function checkCredentialRequest({ id, agentId, scope, ttlSecs }: CredentialRequest): void {
  requireToken("credential id", id);
  requireToken("agent id", agentId);
  const { maxSecs } = SCOPES[scope];
  if (!Number.isInteger(ttlSecs) || ttlSecs < 1 || ttlSecs > maxSecs) {
    throw new Failure("bad_request", `a credential of scope ${scope} may last from 1 to ${maxSecs} s`);
  }
}

/**
 * Stores a credential for a secret. Returns its expiry, which is independent of the lease's.
 * @throws {Failure} `not_found`, `killed`, or `bad_request` for a lease that has expired or an id that has been used.
 */
export function issueCredential(ledger: Ledger, request: CredentialRequest, secret: string): number {
  const { id, agentId, scope } = request;
  checkCredentialRequest(request);
  if (scope === "supervisor") requireSupervisedRoot(requireLease(ledger, agentId));
  if (scope !== "monitor") requireLease(ledger, agentId, "live");
  if (ledger.get("credential", id) !== undefined) {
    throw new Failure("bad_request", `the credential id '${id}' has been used; choose a new one`);
  }
  const expiresAt = ledger.now + request.ttlSecs;
  ledger.put("credential", { id, agentId, scope, secretHash: sha256Hex(secret), expiresAt });
  ledger.put("gate", { ...ledger.gate, credentialIssued: true });
  ledger.record(`${SCOPES[scope].evidence}_issue`, {
    agent_id: agentId,
    credential_id: id,
    expires_at: expiresAt,
    scope,
  });
  return expiresAt;
}

/**
 * Revokes a credential of one of the given scopes, from the next request on.
 * @throws {Failure} `not_found`.
 */
export function revokeCredential(ledger: Ledger, id: string, scopes: readonly CredentialScope[]): void {
  requireToken("credential id", id);
  const credential = ledger.get("credential", id);
  if (credential === undefined || !scopes.includes(credential.scope)) {
    throw new Failure("not_found", `there is no ${scopes.join(" or ")} credential '${id}'`);
  }
  const { agentId, scope, revokedAt = ledger.now } = credential;
  ledger.put("credential", { ...credential, revokedAt });
  ledger.record(`${SCOPES[scope].evidence}_revoke`, { agent_id: agentId, credential_id: id, scope });
}

/**
 * Checks that a bearer's credential is valid and, if an agent is named, covers that agent. The credential becomes the
 * actor in evidence.
 * @throws {Failure} `unauthorized`, which does not say which check failed.
 */
export function authorise(ledger: Ledger, bearer: Bearer, agentId?: string): Row<"credential"> {
  const [credential] = ledger.owned("credential", bearer.secretHash);
  const valid = credential !== undefined && bearer.scopes.includes(credential.scope) &&
    credential.revokedAt === undefined && !hasLapsed(ledger, "credential", credential);
  if (!valid || !(agentId === undefined || coversAgent(ledger, credential, agentId))) {
    throw new Failure("unauthorized", "the credential is unknown, expired or revoked, or is for another agent");
  }
  ledger.actor = `credential:${credential.id}`;
  return credential;
}

/**
 * Checks that a bearer may register a child. Its id must start with that of the credential's agent and `/`, or the
 * bearer could take a name that an operator or a workflow means for someone else.
 * @throws {Failure} `unauthorized`, or `forbidden` for another id.
 */
export function authoriseChild(ledger: Ledger, bearer: Bearer, { parentId, childId }: ChildRequest): void {
  const { agentId } = authorise(ledger, { ...bearer, scopes: ["lineage"] }, parentId);
  if (!childId.startsWith(`${agentId}/`)) {
    throw new Failure("forbidden", `this credential can register only ids that start with '${agentId}/'`);
  }
}

/**
 * Checks that a bearer may pin tools for an agent. A first listing is trusted, so only the agent's own credential may
 * submit it.
 * @throws {Failure} `unauthorized`, or `forbidden` for a descendant.
 */
export function authorisePins(ledger: Ledger, bearer: Bearer, agentId: string): void {
  if (authorise(ledger, bearer, agentId).agentId === agentId) return;
  throw new Failure("forbidden", `only a credential of agent '${agentId}' itself can pin its tools`);
}

function coversAgent(ledger: Ledger, { scope, agentId: holder }: Row<"credential">, agentId: string): boolean {
  return agentId === holder || (scope === "lineage" && lineageOf(ledger, agentId).some(({ id }) => id === holder));
}
