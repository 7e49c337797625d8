// A pin stores the definition under which an agent may use one tool of one MCP server.
import { Failure } from "../../host/failure.ts";
import { matches } from "../../host/pattern.ts";
import { type JsonObject, sortedJson } from "../../seal/json.ts";
import { digest, randomHex } from "../../seal/sha256.ts";
import type { Definition, Sighting } from "../model/call.ts";
import type { GateEvent } from "../model/events.ts";
import { endOf } from "../model/lease.ts";
import type { Row } from "../model/rows.ts";
import type { Subject } from "../model/statement.ts";
import { isToken, TOKEN_GRAMMAR } from "../model/token.ts";
import { meansTheSame } from "../model/tool_definition.ts";
import { isToolName } from "../model/tool_name.ts";
import { type Denial, deny } from "../model/verdict.ts";
import type { Verified } from "../model/verified.ts";
import type { Ledger } from "../store/ledger.ts";
import { acceptAnswer } from "./approvers.ts";

/** The most servers that one agent can have pins for. */
const MAX_PINNED_SERVERS = 256;
/** The most tools that are pinned or withheld for one server. */
export const MAX_PINNED_TOOLS = 10_000;
/** The most characters that the definitions of one server's tools can contain. */
const MAX_PINNED_CHARS = 32 << 20;
/** The most tools of all an agent's servers together, whose ids a new server's first listing reads under the lock. */
export const MAX_AGENT_PINS = 50_000;
/** The most characters in the definitions of all those tools. */
export const MAX_AGENT_PIN_CHARS = 64 << 20;

/** About the most pins that are read, under the lock, to tell which server a new one replaces. */
const MAX_COMPARED_PINS = 1024;

/** How many digests of equivalent definitions a pin keeps. A proxy whose digest is dropped lists its tools again. */
const MAX_VARIANTS = 32;

/** The prefix of a server's name that was derived from its command or URL, and so changes with them. */
export const DERIVED_NAME = "auto:";

/** A record about a pin. */
export type PinEvent = GateEvent<"pin_set" | "pin_withhold" | "pin_accept">;

/** A definition that a server has listed, and the paths in it that the agent's policy ignores. */
interface Seen {
  readonly json: string;
  readonly digest: string;
  readonly ignored: readonly string[];
}

/**
 * Returns the JSON and digest to pin for a tool. It omits `_meta`, which is not meant for the model and may change with
 * each listing.
 */
export function describeTool(tool: JsonObject): { json: string; digest: string } {
  const json = sortedJson({ ...tool, _meta: undefined });
  return { json, digest: digest(json) };
}

/**
 * Pins the tools of a server's first listing. Any other that is new or changed is kept for an operator to accept.
 * @throws {Failure} `bad_request` for a bad server name, or past a limit.
 */
export function pinTools(ledger: Ledger, sighting: Sighting): void {
  const { agentId, server, tools, isFirstPage, isLastPage } = sighting;
  if (!isToken(server)) throw new Failure("bad_request", `a server's name must be ${TOKEN_GRAMMAR}`);
  if (tools.length > MAX_PINNED_TOOLS) throw tooLarge(server);
  const lease = ledger.get("lease", agentId);
  if (lease === undefined || endOf(lease, ledger.now)) return;
  const id = `${agentId} ${server}`;
  const known = ledger.get("pinnedServer", id);
  if (known === undefined && ledger.owned("pinnedServer", agentId).length >= MAX_PINNED_SERVERS) {
    throw new Failure("bad_request", `agent '${agentId}' has pins for ${MAX_PINNED_SERVERS} servers already`);
  }
  const replaces = known === undefined ? findReplaced(ledger, sighting) : known.replaces;
  const isFirstListing = replaces === undefined && (known === undefined || (!known.isComplete && !isFirstPage));
  const ignoring = Object.entries(lease.pinIgnore ?? {});
  let { toolCount = 0, chars = 0 } = known ?? {};
  for (const tool of tools) {
    // No policy can grant any other name.
    if (!isToolName(tool.name)) continue;
    const before = ledger.get("pin", `${id} ${tool.name}`);
    const accepted = replaces === undefined ? undefined : ledger.get("pin", `${replaces} ${tool.name}`)?.accepted;
    const pin = before ?? { id: `${id} ${tool.name}`, agentId, server, tool: tool.name, accepted };
    const ignored = ignoring.flatMap(([pattern, paths]) => matches(pattern, pin.tool) ? paths : []);
    const after = applyListing(ledger, pin, { ...describeTool(tool), ignored }, isFirstListing && before === undefined);
    if (after !== before) ledger.put("pin", after);
    toolCount += before === undefined ? 1 : 0;
    chars += charsOf(after) - (before === undefined ? 0 : charsOf(before));
  }
  if (toolCount > MAX_PINNED_TOOLS || chars > MAX_PINNED_CHARS) throw tooLarge(server);
  const isComplete = isLastPage || (known?.isComplete ?? false);
  if (known?.isComplete === isComplete && known.toolCount === toolCount && known.chars === chars) return;
  ledger.put("pinnedServer", { id, agentId, isComplete, replaces, toolCount, chars });
  requireRoom(ledger, agentId);
}

function requireRoom(ledger: Ledger, agentId: string): void {
  const servers = ledger.owned("pinnedServer", agentId);
  const total = (field: "toolCount" | "chars"): number => servers.reduce((sum, server) => sum + server[field], 0);
  if (total("toolCount") <= MAX_AGENT_PINS && total("chars") <= MAX_AGENT_PIN_CHARS) return;
  const limits = `${MAX_AGENT_PINS} tools pinned, or 64 MiB of definitions`;
  throw new Failure(
    "bad_request",
    `agent '${agentId}' would have more than ${limits}; use another agent for this server`,
  );
}

/** What an approver signs to accept a tool's definition. */
export function pinSubject(
  { agentId, server, tool }: Pick<Row<"pin">, "agentId" | "server" | "tool">,
  digest: string,
): Subject {
  return { kind: "pin", id: server, agent: agentId, tool, digest };
}

/**
 * Makes a withheld definition the pinned one. The offer's id changes with its text, so this accepts what was shown.
 * @throws {Failure} `not_found` when the offer has been accepted or replaced.
 */
export function acceptOffer(ledger: Ledger, pinId: string, offerId: string, verified?: Verified): Row<"pin"> {
  const pin = ledger.get("pin", pinId);
  if (pin?.offered?.id !== offerId) {
    throw new Failure("not_found", `no withheld definition has the id '${offerId}'; it may have changed again`);
  }
  if (pin.offered.json === undefined) {
    const advice = "have the server list its tools, then read it";
    throw new Failure("bad_request", `the text of '${offerId}' was lost in a restore; ${advice}`);
  }
  const { signed } = acceptAnswer(ledger, { ...pinSubject(pin, pin.offered.digest), approved: true }, verified);
  const { digest, json, variants } = pin.offered;
  const accepted = { ...pin, accepted: { digest, json, variants }, offered: undefined };
  const server = ledger.get("pinnedServer", `${pin.agentId} ${pin.server}`);
  if (server) ledger.put("pinnedServer", { ...server, chars: server.chars + charsOf(accepted) - charsOf(pin) });
  ledger.put("pin", accepted);
  ledger.record("pin_accept", { ...pinEvidence(pin, pin.offered.digest), signed });
  return accepted;
}

/**
 * Repeats a pin's event on a restored store. Evidence has only the digest of a definition, so its text is filled in when
 * the server next lists it. An acceptance is not repeated: that definition is withheld, and the one before it is dropped.
 */
export function restorePin(ledger: Ledger, { kind, payload }: PinEvent): void {
  const { agent_id: agentId, server, tool, definition_digest: digest } = payload;
  const serverId = `${agentId} ${server}`;
  const before = ledger.get("pin", `${serverId} ${tool}`);
  const pin: Row<"pin"> = before ?? { id: `${serverId} ${tool}`, agentId, server, tool };
  const offered = pin.offered?.digest === digest ? pin.offered : { id: newOfferId(), digest };
  const after = kind === "pin_set" && (before === undefined || before.accepted?.digest === digest)
    ? { ...pin, accepted: pin.accepted ?? { digest }, offered: undefined }
    : { ...pin, accepted: kind === "pin_accept" ? undefined : pin.accepted, offered };
  ledger.put("pin", after);
  const known = ledger.get("pinnedServer", serverId) ?? { id: serverId, agentId, toolCount: 0, chars: 0 };
  const toolCount = known.toolCount + (before === undefined ? 1 : 0);
  const chars = known.chars + charsOf(after) - charsOf(pin);
  ledger.put("pinnedServer", { ...known, isComplete: true, toolCount, chars });
}

/**
 * Returns a denial unless a tool's definition is the pinned one. If the caller has no digest, the last definition that
 * any caller listed is used.
 */
export function refuseUnpinned(
  ledger: Ledger,
  { agentId, tool }: { agentId: string; tool: string },
  { server, digest }: Definition,
): Denial | undefined {
  const pin = ledger.get("pin", `${agentId} ${server} ${tool}`);
  if (pin === undefined) {
    if (!ledger.get("pinnedServer", `${agentId} ${server}`)?.isComplete) return undefined;
    return deny("purpose_exceeded", "gate:pin", `the server has not listed a tool named '${tool}'`);
  }
  const digests = [pin.accepted?.digest, ...pin.accepted?.variants ?? []];
  if (digest === undefined ? pin.offered === undefined : digests.includes(digest)) return undefined;
  const what = pin.accepted === undefined ? "is new" : "has changed";
  return deny("needs_human", "gate:pin", `'${tool}' ${what}; an operator must accept it with \`heddle gate pins\``);
}

/**
 * Finds the pinned server that a new one replaces: the one that shares the most tools with it. A derived name changes
 * with the command, as after an upgrade, and that must not earn a new trusted first listing.
 */
function findReplaced(ledger: Ledger, { agentId, server, tools }: Sighting): string | undefined {
  if (!server.startsWith(DERIVED_NAME) || ledger.owned("pinnedServer", agentId).length === 0) return undefined;
  const listed = new Map(tools.map((tool) => [tool.name, describeTool(tool).digest]));
  // A pin's id is its server's id, a space and its tool. Only a tool's name can contain a space.
  const toolAt = (id: string): number => id.indexOf(" ", agentId.length + 1) + 1;
  const shared = ledger.ownedIds("pin", agentId).filter((id) => listed.has(id.slice(toolAt(id))));
  const servers = Map.groupBy(shared, (id) => id.slice(0, toolAt(id) - 1));
  let best: { id?: string; score: number } = { score: 0 };
  for (const [id, pinIds] of servers) {
    const sample = pinIds.slice(0, Math.ceil(MAX_COMPARED_PINS / servers.size));
    const same = sample.filter((id) => ledger.get("pin", id)?.accepted?.digest === listed.get(id.slice(toolAt(id))));
    const score = pinIds.length * (1 + same.length / sample.length);
    if (score > best.score) best = { id, score };
  }
  return best.id;
}

function applyListing(ledger: Ledger, pin: Row<"pin">, seen: Seen, isFirstListing: boolean): Row<"pin"> {
  const { json, digest } = seen;
  const accepted = isFirstListing ? { digest, json } : matchingDefinition(pin.accepted, seen);
  if (accepted !== undefined) {
    if (isFirstListing || pin.offered !== undefined) ledger.record("pin_set", pinEvidence(pin, accepted.digest));
    return accepted === pin.accepted && pin.offered === undefined ? pin : { ...pin, accepted, offered: undefined };
  }
  const offered = matchingDefinition(pin.offered, seen);
  if (offered !== undefined) return offered === pin.offered ? pin : { ...pin, offered };
  ledger.record("pin_withhold", pinEvidence(pin, digest));
  // This digest may have been accepted as a variant under a policy that ignored more.
  const narrowed = pin.accepted && { ...pin.accepted, variants: pin.accepted.variants?.filter((it) => it !== digest) };
  return { ...pin, accepted: narrowed, offered: { id: newOfferId(), digest, json } };
}

/**
 * Returns the stored definition, with the listed one's digest added to its variants, if the two are equivalent. Each
 * proxy identifies a definition by the digest of its own server's text, and several servers may run at once.
 */
function matchingDefinition<T extends NonNullable<Row<"pin">["accepted"]>>(
  stored: T | undefined,
  seen: Seen,
): T | undefined {
  const { json, digest, ignored } = seen;
  // Its text may have been lost in a restore.
  if (stored?.digest === digest) return stored.json === undefined ? { ...stored, json } : stored;
  if (stored?.json === undefined || !meansTheSame(JSON.parse(stored.json), JSON.parse(json), ignored)) return undefined;
  const { variants = [] } = stored;
  return variants.includes(digest) ? stored : { ...stored, variants: [...variants.slice(1 - MAX_VARIANTS), digest] };
}

function newOfferId(): string {
  return `p-${randomHex(6)}`;
}

function tooLarge(server: string): Failure {
  return new Failure("bad_request", `'${server}' has more than ${MAX_PINNED_TOOLS} tools, or 32 MiB of definitions`);
}

function charsOf({ accepted, offered }: Row<"pin">): number {
  return [accepted, offered].reduce(
    (sum, it) => sum + (it?.json?.length ?? 0) + (it?.variants?.join("").length ?? 0),
    0,
  );
}

function pinEvidence({ agentId, server, tool }: Row<"pin">, digest: string): PinEvent["payload"] {
  return { agent_id: agentId, server, tool, definition_digest: digest };
}
