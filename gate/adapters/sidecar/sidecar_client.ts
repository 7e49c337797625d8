import { Failure, FAILURE_CODES, messageOf } from "../../../host/failure.ts";
import { logRecovery, reportOutage } from "../../../host/failure_log.ts";
import { credentialFromEnv, gateVariable } from "../../../host/gate_variables.ts";
import { hasInexactNumber, isObject, type JsonObject } from "../../../seal/json.ts";
import { denyFor } from "../../admit/deny_for.ts";
import type {
  Admitter,
  Call,
  ChildRequest,
  HoldOptions,
  Outcome,
  Sighting,
  Standing,
  StandingQuery,
} from "../../model/call.ts";
import type { Verdict } from "../../model/verdict.ts";
import { type Address, formatAddress } from "./address.ts";
import type { Reply } from "./http.ts";
import { verdictFromWire } from "./wire.ts";

/** How long a sidecar may take to answer, beyond any time for which it was asked to hold a call. */
export const REPLY_TIMEOUT_MS = 6000;
/**
 * How long an idle connection is kept. It is shorter than the sidecar's idle timeout, so that a request is never sent
 * on a connection that the sidecar is closing.
 */
export const POOL_IDLE_MS = 30_000;
/** How long an outcome is delayed so that several share a write. Nobody waits for one. */
const OUTCOME_GATHER_MS = 10;

/** The one secret that a client sends. */
export type Secret = { readonly credential: string } | { readonly token: string | undefined };

/** Returns the secret from the environment. A credential wins whenever it is defined, even as empty. */
export function secretFromEnv(): Secret {
  const credential = credentialFromEnv();
  return credential === undefined ? { token: gateVariable("TOKEN") } : { credential };
}

/** A way to send requests that are answered at once. */
export interface Requester {
  request(path: string, body: string): Promise<Reply>;
  close(): void;
}

/** A client for the gate behind a sidecar. It never retries a request. */
export class SidecarClient implements Admitter {
  readonly #address: Address;
  readonly #client: Deno.HttpClient;
  readonly #headers: Record<string, string>;
  #pipelines: readonly Requester[] = [];

  constructor(address: Address, secret: Secret) {
    this.#address = address;
    // Naming the transport also keeps HTTP_PROXY from sending the secret elsewhere.
    const proxy: Deno.Proxy = "path" in address
      ? { transport: "unix", path: address.path }
      : { transport: "tcp", hostname: address.host, port: address.port };
    this.#client = Deno.createHttpClient({ proxy, poolIdleTimeout: POOL_IDLE_MS, http2: false });
    const [name, value] = "credential" in secret ? ["admission", secret.credential] : ["token", secret.token];
    const bytes = String.fromCharCode(...new TextEncoder().encode(value?.trim()));
    this.#headers = value === undefined ? {} : { [`x-deadbolt-${name}`]: bytes };
  }

  /** Switches to pipelined connections, which are slower to start but make each later request cheaper. */
  async usePipelines(): Promise<void> {
    const { Pipeline } = await import("./pipeline.ts");
    this.#pipelines = [0, OUTCOME_GATHER_MS].map((gatherMs) => new Pipeline(this.#address, this.#headers, gatherMs));
  }

  async admit(call: Call, options: HoldOptions = {}): Promise<Verdict> {
    const { agentId, tool, dest, arguments: args, exactArguments, cwd, key, mcp, grant, spendUsd, guarded } = call;
    try {
      const fields = JSON.stringify({
        ...{ agent_id: agentId, tool, dest, cwd, key, mcp, guarded, spend_usd: spendUsd, wait_secs: options.waitSecs },
        definition: call.definition,
        incidental: call.incidental,
        effects: call.effects,
        grant: grant && { nonce: grant.nonce, expires_at: grant.expiresAt },
      });
      const argumentsJson = exactArguments && hasInexactNumber(args) ? exactArguments() : JSON.stringify(args ?? null);
      return verdictFromWire(
        await this.post("/calls", `${fields.slice(0, -1)},"arguments":${argumentsJson}}`, options),
      );
    } catch (error) {
      return denyFor(error);
    }
  }

  async reportOutcome(callId: string, outcome: Outcome): Promise<boolean> {
    try {
      return (await this.post(`/calls/${encodeURIComponent(callId)}/outcome`, { outcome })).ok === true;
    } catch (error) {
      if (error instanceof Failure && error.code === "not_found") return false;
      throw error;
    }
  }

  async standing({ agentId, tools, definitions, mcp, active, idle }: StandingQuery): Promise<Standing> {
    try {
      const reply = await this.post("/standing", { agent_id: agentId, tools, definitions, mcp, active, idle });
      const verdict = reply.denial === undefined ? undefined : verdictFromWire(reply.denial);
      if (!Array.isArray(reply.tools) || verdict?.decision === "allow") {
        throw new Error("the sidecar's reply is malformed");
      }
      const { idle_secs: idleSecs, project } = reply;
      return {
        denial: verdict,
        tools: reply.tools.map(String),
        ...typeof idleSecs === "number" && { idleSecs },
        ...typeof project === "string" && { project },
      };
    } catch (error) {
      return { denial: denyFor(error), tools: [] };
    }
  }

  async pinTools({ agentId, server, tools, isFirstPage, isLastPage }: Sighting): Promise<void> {
    await this.post("/pins", { agent_id: agentId, server, tools, first_page: isFirstPage, last_page: isLastPage });
  }

  async registerChild({ parentId, childId, swarmTaskId, project }: ChildRequest): Promise<boolean> {
    return (await this.post("/register_child", {
      parent: parentId,
      child: childId,
      swarm_task_id: swarmTaskId,
      project,
    }))
      .live === true;
  }

  /**
   * Sends one request, as an object or as JSON text, and returns the body of a success.
   * @throws {Failure} with the sidecar's code, or `store_unavailable` when there is no usable reply.
   */
  async post(path: string, body: object | string, options: HoldOptions = {}): Promise<JsonObject> {
    const text = typeof body === "string" ? body : JSON.stringify(body);
    // An outcome waits for the next commit, so outcomes have their own pipeline and delay no other request.
    const pipeline = options.waitSecs || options.signal
      ? undefined
      : this.#pipelines[path.endsWith("/outcome") ? 1 : 0];
    let response: Reply;
    let reply: unknown;
    try {
      response = await (pipeline?.request(path, text) ?? this.#fetch(path, text, options));
      reply = JSON.parse(response.body);
    } catch (error) {
      const cause = messageOf(error instanceof Error && error.cause ? error.cause : error).split(": ").at(-1);
      const where = formatAddress(this.#address);
      const message = `no answer from the sidecar at '${where}' (${cause}); is it running?`;
      const failure = new Failure("store_unavailable", message);
      throw options.signal?.aborted ? failure : reportOutage(failure, { isWriting: false });
    }
    logRecovery({ isWriting: false });
    if (response.status === 200 && isObject(reply) && reply.ok !== false) return reply;
    // Heddle gives a reason with every refusal. DeadBolt gives none, and refuses the routes that it does not have.
    if (response.reason === undefined && (response.status === 403 || response.status === 404)) {
      const what = `the sidecar at '${
        formatAddress(this.#address)
      }' is DeadBolt's or another program's, and lacks Heddle's routes`;
      throw new Failure("store_unavailable", `${what}; stop it, and run \`heddle gate serve\` in its place`);
    }
    const code = FAILURE_CODES.find((known) => isObject(reply) && reply.code === known) ?? "store_unavailable";
    const reason = isObject(reply) && typeof reply.reason === "string" ? reply.reason : response.reason;
    throw new Failure(code, reason ?? `the sidecar answered ${response.status}`);
  }

  close(): Promise<void> {
    this.#client.close();
    for (const pipeline of this.#pipelines) pipeline.close();
    return Promise.resolve();
  }

  async #fetch(path: string, body: string, { waitSecs = 0, signal }: HoldOptions): Promise<Reply> {
    const timeout = AbortSignal.timeout(REPLY_TIMEOUT_MS + waitSecs * 1000);
    const response = await fetch(`http://sidecar${path}`, {
      client: this.#client,
      method: "POST",
      redirect: "error",
      headers: this.#headers,
      body,
      signal: signal === undefined ? timeout : AbortSignal.any([signal, timeout]),
    });
    const reason = response.headers.get("x-heddle-reason") ?? undefined;
    return { status: response.status, reason, body: await response.text() };
  }
}
