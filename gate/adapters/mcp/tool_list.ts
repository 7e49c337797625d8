import { isObject, type JsonObject, parseExact, parseStrict } from "../../../seal/json.ts";
import { denyFor } from "../../admit/deny_for.ts";
import { describeTool } from "../../controls/pins.ts";
import { isToolName, TOOL_NAME_GRAMMAR } from "../../model/tool_name.ts";
import { type Denial, FAILURE_RULE } from "../../model/verdict.ts";
import { findMisspelled, type Frame, frameOf, type Id, isId, memberAt, META } from "./frame.ts";
import { type Gating, note } from "./gating.ts";

const CHANGED = "notifications/tools/list_changed";
const WHY_HIDDEN = "some tools are not granted, or wait in `heddle gate pins`";

/** Filters a server's tools for one client, and notifies the client when its list changes. */
export class ToolList {
  readonly #gating: Gating;
  /** Whether each tool that has been listed was shown. */
  readonly #shown = new Map<string, boolean>();
  /** The `subscriptions/listen` requests that subscribe to changes of the list. */
  readonly #listeners = new Set<Id>();
  /** Whether the client opened with `initialize`, and so accepts such notifications at any time. */
  #isLegacy = false;

  constructor(gating: Gating) {
    this.#gating = gating;
  }

  /** Filters a page of `tools/list` to the tools that the agent may call and whose definitions match their pins. */
  async filter(page: Frame, request: { isFirstPage: boolean; isModern: boolean }): Promise<Frame | Denial> {
    const { gate, agentId, server, listed } = this.#gating;
    const { result } = page.message;
    try {
      if (!isObject(result) || !Array.isArray(result.tools) || findMisspelled(Object.keys(result), ["tools"])) {
        throw new Error("the server's list of tools is malformed");
      }
      const tools = result.tools.filter(isNamed);
      const isLastPage = (result.nextCursor ?? null) === null;
      await gate.pinTools({ agentId, server, tools, isFirstPage: request.isFirstPage, isLastPage });
      const digests = new Map(tools.map((tool) => [tool, describeTool(tool).digest]));
      for (const [{ name, inputSchema: schema }, digest] of digests) listed.set(name, { digest, schema });

      const { denial, allowed } = await this.#allowedTools(tools.map(({ name }) => name));
      if (denial?.rule === FAILURE_RULE) return denial;
      for (const { name } of tools) this.#shown.set(name, allowed.has(name));
      const hidden = tools.map(({ name }) => name).filter((name) => !allowed.has(name) && isToolName(name));
      const misnamed = tools.filter(({ name }) => !isToolName(name)).map(({ name }) => JSON.stringify(name));
      if (misnamed.length > 0) note(`a tool's name must be ${TOOL_NAME_GRAMMAR}; hiding ${misnamed.join(", ")}`);
      if (hidden.length > 0) note(`${denial?.reason ?? WHY_HIDDEN}; hiding ${hidden.join(", ")}`);
      // If two tools have the same name, only the last one's definition was checked.
      const keep = result.tools.map((tool) =>
        isNamed(tool) && allowed.has(tool.name) && listed.get(tool.name)?.digest === digests.get(tool)
      );
      return !request.isModern && keep.every(Boolean) && isStrict(page) ? page : rewrite(page, keep, request.isModern);
    } catch (error) {
      return denyFor(error);
    }
  }

  /** Sets `listChanged` in a server's answer to `initialize`, because the gate can change the list of tools. */
  announce(reply: Frame): Frame {
    const tools = memberAt(reply.message, "result", "capabilities", "tools");
    this.#isLegacy = isObject(tools);
    if (!isObject(tools) || tools.listChanged === true) return reply;
    // The cast is safe: the same text was just checked for this shape.
    const message = parseExact(reply.text) as { result: { capabilities: { tools: JsonObject } } };
    message.result.capabilities.tools.listChanged = true;
    return frameOf(message);
  }

  /** Records a subscription, if the server's acknowledgement includes changes to the list of tools. */
  acknowledge({ params }: Frame): void {
    const id = memberAt(params._meta, `${META}subscriptionId`);
    if (isId(id) && memberAt(params.notifications, "toolsListChanged") === true) this.#listeners.add(id);
  }

  /** Drops the subscription of a request that has ended, if it had one. */
  forget(id: Id): void {
    this.#listeners.delete(id);
  }

  /** Returns the notifications to send if the tools that the agent may call differ from those that it was shown. */
  async changes(): Promise<Frame[]> {
    if (this.#shown.size === 0 || (!this.#isLegacy && this.#listeners.size === 0)) return [];
    const names = [...this.#shown.keys()];
    const { denial, allowed } = await this.#allowedTools(names);
    if (denial?.rule === FAILURE_RULE || names.every((name) => this.#shown.get(name) === allowed.has(name))) return [];
    for (const name of names) this.#shown.set(name, allowed.has(name));
    const notices = [...this.#listeners].map((id) => ({ params: { _meta: { [`${META}subscriptionId`]: id } } }));
    return [...notices, ...this.#isLegacy ? [{}] : []].map((notice) => frameOf({ method: CHANGED, ...notice }));
  }

  async #allowedTools(tools: string[]): Promise<{ denial?: Denial; allowed: Set<string> }> {
    const { gate, agentId, server, listed } = this.#gating;
    const definitions = tools.map((tool) => ({ server, digest: listed.get(tool)?.digest }));
    const standing = await gate.standing({ agentId, tools, definitions, mcp: true });
    return { denial: standing.denial, allowed: new Set(standing.tools) };
  }
}

function isNamed(tool: unknown): tool is JsonObject & { name: string } {
  return isObject(tool) && typeof tool.name === "string";
}

/**
 * Whether a frame is strict JSON. A page with a repeated key could show a client another definition than the one that
 * was pinned.
 */
function isStrict({ text }: Frame): boolean {
  try {
    parseStrict(text);
    return true;
  } catch {
    return false;
  }
}

function rewrite(page: Frame, keep: readonly boolean[], isModern: boolean): Frame {
  // The cast is safe: the caller has checked the same text for this shape.
  const message = parseExact(page.text) as { result: { tools: unknown[] } };
  const tools = message.result.tools.filter((_tool, index) => keep[index]);
  // Forbid caching: the list is specific to this agent, and an operator can change it at any time.
  const caching = isModern ? { ttlMs: 0, cacheScope: "private" } : {};
  return frameOf({ ...message, result: { ...message.result, tools, ...caching } });
}
