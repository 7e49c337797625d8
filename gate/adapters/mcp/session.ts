// The core of the proxy: it gates one client and one server, over any transport.
import { sleep } from "../../../host/clock.ts";
import type { Outcome } from "../../model/call.ts";
import { type Denial, FAILURE_RULE, type Verdict } from "../../model/verdict.ts";
import { type Flight, flightOf } from "./flight.ts";
import { exactId, type Frame, frameOf, type Id, isId, memberAt } from "./frame.ts";
import { type Gating, note } from "./gating.ts";
import { callFault, checkNonToolRequest, endsCalls, judgeCall, judgeIdless } from "./judge_request.ts";
import type { Connect, Peer, Server } from "./peer.ts";
import { denialReply, errorReply, malformedReply, RPC_CODES } from "./refusals.ts";
import { outcomeOf, Tasks } from "./tasks.ts";
import { ToolList } from "./tool_list.ts";

/** The most requests of one client that can be unanswered. */
export const MAX_FLIGHTS = 4096;
/** How many requests, and bytes of them, may be waiting for a verdict before the client has to wait. */
const MAX_JUDGING = 512;
const MAX_JUDGING_BYTES = 32 << 20;
/** The most bytes of calls that wait for a person. More are answered at once, and can be retried. */
const MAX_HELD_BYTES = 64 << 20;
/** How often the gate is polled for a kill while a request or a task is in progress. */
const WATCH_MS = 100;
/** The agent's list of tools is checked once in this many polls. */
const POLLS_PER_LIST_CHECK = 5;

/** The method prefix of notifications about a task's status. One can carry the task's result. */
const TASK_NOTICE = "notifications/tasks";
/** What a server may still send to an agent that has been stopped. */
const HARMLESS = /^(ping|roots\/list|notifications\/(cancelled|subscriptions\/acknowledged|\w+\/list_changed))$/;

/** Passes messages between a client and a server, as far as the gate allows. */
export class McpSession {
  /** Resolves once the server has gone and every request has its answer. The value is the error, if it failed. */
  readonly ended: Promise<Error | undefined>;
  readonly #gating: Gating;
  readonly #client: Peer;
  readonly #server: Server;
  readonly #tools: ToolList;
  readonly #tasks: Tasks;
  readonly #flights = new Map<Id, Flight>();
  /** Cancelled requests. The server may yet answer one, and that must not be mistaken for the answer to another. */
  readonly #abandoned = new Set<Id>();
  readonly #done = new AbortController();
  readonly #judging = { count: 0, bytes: 0, heldCount: 0, heldBytes: 0 };
  #judged: PromiseWithResolvers<void> | undefined;
  /** The denial that stopped the agent, if it was stopped at the last check. */
  #stop: Denial | undefined;
  #isClosing = false;

  constructor(gating: Gating, client: Peer, connect: Connect) {
    this.#gating = gating;
    this.#client = client;
    this.#tools = new ToolList(gating);
    this.#tasks = new Tasks(gating.calls);
    this.#server = connect((frames, about) => this.#fromServer(frames, about));
    this.ended = Promise.all([this.#server.ended.finally(() => this.#failAll()), this.#watch()]).then(([why]) => why);
  }

  /** Whether a new request could have this id. */
  isFree(id: Id): boolean {
    return !this.#flights.has(id) && !this.#abandoned.has(id);
  }

  /** Whether a request is still waiting for its verdict. */
  isWaiting(id: Id): boolean {
    return this.#flights.get(id)?.isSent === false;
  }

  /** Handles a client's message that `readClientFrame` has accepted. */
  fromClient(frame: Frame): void {
    const { id, method } = frame;
    if (method === undefined) this.#server.send(frame);
    else if (id !== undefined) this.#request(frame, id, method);
    else if (method === "notifications/cancelled") this.#cancel(frame);
    else if (method.startsWith("notifications/")) this.#server.send(frame);
    else this.#judgeIdless(frame);
  }

  /** Returns a promise to wait on if the session can take no more from its client, or else undefined. */
  backlog(): Promise<void> | undefined {
    const { count, bytes, heldCount, heldBytes } = this.#judging;
    const isFull = count - heldCount > MAX_JUDGING || bytes - heldBytes > MAX_JUDGING_BYTES;
    return isFull ? this.#nextVerdict() : this.#server.backlog() ?? this.#client.backlog();
  }

  /** Withdraws held calls, forwards those that are still admitted, and ends the server. */
  async close(): Promise<void> {
    this.#isClosing = true;
    for (const { held } of this.#flights.values()) held?.abort();
    while (this.#judging.count > 0) await this.#nextVerdict();
    await this.#server.close();
    await this.ended;
  }

  #request(frame: Frame, id: Id, method: string): void {
    const refuse = (id: unknown, code: number, reason: string): void =>
      this.#client.send(malformedReply(id, { code, reason }, this.#gating.asDeadbolt));
    if (!this.isFree(id)) return refuse(null, RPC_CODES.request, "an unanswered request has that id already");
    const fault = method === "tools/call" ? callFault(frame) : undefined;
    if (fault !== undefined) return refuse(exactId(frame), RPC_CODES.params, fault);
    if (this.#flights.size >= MAX_FLIGHTS) {
      return refuse(exactId(frame), RPC_CODES.request, `${MAX_FLIGHTS} requests are unanswered already`);
    }
    const flight = flightOf(frame, id, method);
    this.#flights.set(id, flight);
    if (flight.isGated) this.#judge(frame, flight);
    else this.#applyVerdict(frame, flight, { decision: "allow" });
  }

  async #judge(frame: Frame, flight: Flight): Promise<void> {
    const load = this.#judging;
    const { length } = frame.bytes;
    const hold = (): AbortSignal | undefined => {
      if (this.#isClosing || !this.#isLive(flight) || load.heldBytes + length > MAX_HELD_BYTES) return undefined;
      load.heldCount++;
      load.heldBytes += length;
      this.#wake();
      return (flight.held = new AbortController()).signal;
    };
    load.count++;
    load.bytes += length;
    const verdict =
      await (flight.method === "tools/call"
        ? judgeCall(this.#gating, frame, { action: flight.action, hold })
        : checkNonToolRequest(this.#gating));
    load.count--;
    load.bytes -= length;
    if (flight.held !== undefined) {
      load.heldCount--;
      load.heldBytes -= length;
    }
    this.#applyVerdict(frame, flight, verdict);
    this.#wake();
  }

  async #judgeIdless(frame: Frame): Promise<void> {
    const load = this.#judging;
    load.count++;
    load.bytes += frame.bytes.length;
    if (await judgeIdless(this.#gating, frame)) this.#server.send(frame);
    load.count--;
    load.bytes -= frame.bytes.length;
    this.#wake();
  }

  #applyVerdict(frame: Frame, flight: Flight, verdict: Verdict): void {
    if (verdict.decision === "deny") return this.#isLive(flight) ? this.#deny(flight, verdict) : undefined;
    if (!this.#isLive(flight) || flight.held?.signal.aborted) {
      return this.#gating.calls.end(verdict.callId, "cancelled");
    }
    if (flight.isGated) this.#stop = undefined;
    flight.callId = verdict.callId;
    flight.isSent = true;
    this.#server.send(frame);
  }

  #cancel(frame: Frame): void {
    const { requestId } = frame.params;
    const flight = isId(requestId) ? this.#flights.get(requestId) : undefined;
    if (flight?.isSent !== false) this.#server.send(frame);
    if (flight !== undefined) this.#abandon(flight, "cancelled");
  }

  /**
   * Relays a server's messages. Before it forwards any that carries data, it asks the gate again whether the agent has
   * been stopped.
   */
  async #fromServer(frames: readonly Frame[], about: Id | undefined): Promise<void> {
    const movesData = ({ id, method }: Frame): boolean => {
      if (method === undefined) return id !== undefined && !!this.#flights.get(id)?.isGated;
      return id === undefined ? method.startsWith(TASK_NOTICE) : !HARMLESS.test(method);
    };
    const firstToCheck = frames.find(movesData);
    for (const frame of frames) {
      if (frame === firstToCheck) await this.#checkForStop(false);
      const { id, method } = frame;
      const flight = id === undefined ? undefined : this.#flights.get(id);
      if (method !== undefined) this.#relay(frame, method, about);
      else if (id === undefined) this.#client.send(frame, about);
      else if (!flight?.isSent) this.#abandoned.delete(id);
      else if (flight.method === "tools/list" && frame.message.error === undefined) await this.#list(flight, frame);
      else this.#answer(flight, frame);
    }
    await this.#client.backlog();
  }

  #relay(frame: Frame, method: string, about: Id | undefined): void {
    if (this.#stop !== undefined && !HARMLESS.test(method)) {
      const request = { exactId: exactId(frame), isModern: false, wantsToolResult: false };
      if (frame.id !== undefined) this.#server.send(denialReply(request, this.#stop, this.#gating.asDeadbolt));
      return;
    }
    if (method === "notifications/subscriptions/acknowledged") this.#tools.acknowledge(frame);
    else if (method.startsWith(TASK_NOTICE)) this.#tasks.observe(frame.params);
    this.#client.send(frame, about);
  }

  async #list(flight: Flight, page: Frame): Promise<void> {
    const filtered = await this.#tools.filter(page, flight);
    if (!this.#isLive(flight)) return;
    if ("decision" in filtered) this.#deny(flight, filtered);
    else this.#answer(flight, filtered);
  }

  #answer(flight: Flight, reply: Frame): void {
    const { method, callId, action, meta } = flight;
    const { result } = reply.message;
    this.#untrack(flight);
    this.#client.send(method === "initialize" ? this.#tools.announce(reply) : reply);
    if (method === "tasks/result" && result !== undefined) this.#tasks.end(flight.taskId, outcomeOf(reply));
    else if (method.startsWith("tasks/")) this.#tasks.observe(result);
    if (callId === undefined || this.#tasks.open(result, { callId, meta })) return;
    if (action !== undefined && memberAt(result, "resultType") === "input_required") {
      this.#gating.calls.expectRound(callId, action, memberAt(result, "requestState"));
    } else this.#gating.calls.end(callId, outcomeOf(reply));
  }

  #deny(flight: Flight, denial: Denial): void {
    // A failure of the store has its own line in the log.
    if (denial.rule === FAILURE_RULE && denial.code !== "store_unavailable") {
      note(`denied a ${flight.method}: ${denial.reason}`);
    }
    this.#untrack(flight);
    this.#client.send(denialReply(flight, denial, this.#gating.asDeadbolt));
  }

  async #watch(): Promise<void> {
    const { signal } = this.#done;
    for (let turn = 1; await sleep(WATCH_MS, signal), !signal.aborted; turn++) {
      const isBusy = this.#flights.values().some(({ isGated, isSent }) => isGated && isSent);
      if (isBusy || this.#tasks.size > 0 || turn % POLLS_PER_LIST_CHECK === 0) await this.#checkForStop(isBusy);
      if (turn % POLLS_PER_LIST_CHECK === 0) {
        for (const notice of await this.#tools.changes()) this.#client.send(notice);
      }
    }
  }

  /** Asks the gate whether the agent has been stopped, and if so cancels every request and task in progress. */
  async #checkForStop(active: boolean): Promise<void> {
    const { gate, agentId } = this.#gating;
    const { denial } = await gate.standing({ agentId, mcp: true, active });
    this.#stop = denial && endsCalls(denial) ? denial : undefined;
    if (this.#stop === undefined) return;
    const reason = `${this.#stop.reason}; the request was cancelled, and may have taken effect`;
    for (const flight of this.#flights.values()) {
      if (!flight.isGated || !flight.isSent) continue;
      const params = { requestId: flight.exactId, reason: "the agent was stopped" };
      this.#server.send(frameOf({ method: "notifications/cancelled", params }));
      this.#abandon(flight, "cancelled");
      this.#deny(flight, { ...this.#stop, reason });
    }
    for (const request of this.#tasks.cancelAll()) this.#server.send(request);
  }

  #failAll(): void {
    this.#done.abort();
    for (const flight of this.#flights.values()) {
      this.#abandon(flight, this.#isClosing ? "cancelled" : "error");
      this.#client.send(errorReply(flight.exactId, RPC_CODES.internal, "the server ended before it answered"));
    }
  }

  #abandon(flight: Flight, outcome: Outcome): void {
    this.#untrack(flight);
    flight.held?.abort();
    this.#gating.calls.end(flight.callId, outcome);
    if (!flight.isSent) return;
    const [oldest = flight.id] = this.#abandoned;
    if (this.#abandoned.add(flight.id).size > MAX_FLIGHTS) this.#abandoned.delete(oldest);
  }

  #untrack({ id }: Flight): void {
    this.#flights.delete(id);
    this.#tools.forget(id);
  }

  #isLive(flight: Flight): boolean {
    return this.#flights.get(flight.id) === flight;
  }

  #nextVerdict(): Promise<void> {
    return (this.#judged ??= Promise.withResolvers()).promise;
  }

  #wake(): void {
    this.#judged?.resolve();
    this.#judged = undefined;
  }
}
