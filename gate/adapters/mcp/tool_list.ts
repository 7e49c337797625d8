import { isObject, type JsonObject, parseExact, parseStrict } from "../../../seal/json.ts";
import { denyFor } from "../../admit/deny_for.ts";
import { describeTool } from "../../controls/pins.ts";
import { isToolName, TOOL_NAME_GRAMMAR } from "../../model/tool_name.ts";
import { type Denial, FAILURE_RULE } from "../../model/verdict.ts";
import { findMisspelled, type Frame, frameOf, type Id, isId, memberAt, META } from "./frame.ts";
import { type Gating, note } from "./gating.ts";

const CHANGED = "notifications/tools/list_changed";
const WHY_HIDDEN = "some tools are not granted, or wait in `heddle gate pins`";

/** What one client is shown of a server's tools, and when it must look again. */
export class ToolList {
  readonly #gating: Gating;
  /** Whether each tool that has been listed was shown. */
  readonly #shown = new Map<string, boolean>();
  /** The `subscriptions/listen` requests that take notices of a changed list. */
  readonly #listeners = new Set<Id>();
  /** Whether the client opened with `initialize`, and so takes such notices at any time. */
  #isLegacy = false;

  constructor(gating: Gating) {
    this.#gating = gating;
  }

  /** A page of `tools/list` with only the tools that the agent holds under their pinned definitions. */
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

      const { denial, held } = await this.#held(tools.map(({ name }) => name));
      if (denial?.rule === FAILURE_RULE) return denial;
      for (const { name } of tools) this.#shown.set(name, held.has(name));
      const hidden = tools.map(({ name }) => name).filter((name) => !held.has(name) && isToolName(name));
      const misnamed = tools.filter(({ name }) => !isToolName(name)).map(({ name }) => JSON.stringify(name));
      if (misnamed.length > 0) note(`a tool's name must be ${TOOL_NAME_GRAMMAR}; hiding ${misnamed.join(", ")}`);
      if (hidden.length > 0) note(`${denial?.reason ?? WHY_HIDDEN}; hiding ${hidden.join(", ")}`);
      // Of two tools with one name, only the last was judged.
      const keep = result.tools.map((tool) =>
        isNamed(tool) && held.has(tool.name) && listed.get(tool.name)?.digest === digests.get(tool)
      );
      return !request.isModern && keep.every(Boolean) && isStrict(page) ? page : rewrite(page, keep, request.isModern);
    } catch (error) {
      return denyFor(error);
    }
  }

  /** A server's answer to `initialize`, saying that the list can change, since the gate can change it. */
  announce(reply: Frame): Frame {
    const tools = memberAt(reply.message, "result", "capabilities", "tools");
    this.#isLegacy = isObject(tools);
    if (!isObject(tools) || tools.listChanged === true) return reply;
    // That shape has just been seen in the same text.
    const message = parseExact(reply.text) as { result: { capabilities: { tools: JsonObject } } };
    message.result.capabilities.tools.listChanged = true;
    return frameOf(message);
  }

  /** Notes what a server has agreed to tell a listener. */
  acknowledge({ params }: Frame): void {
    const id = memberAt(params._meta, `${META}subscriptionId`);
    if (isId(id) && memberAt(params.notifications, "toolsListChanged") === true) this.#listeners.add(id);
  }

  /** Notes that a request has ended, in case it was a listener. */
  forget(id: Id): void {
    this.#listeners.delete(id);
  }

  /** The notices to send, if the tools that the agent holds are no longer those that it was shown. */
  async changes(): Promise<Frame[]> {
    if (this.#shown.size === 0 || (!this.#isLegacy && this.#listeners.size === 0)) return [];
    const names = [...this.#shown.keys()];
    const { denial, held } = await this.#held(names);
    if (denial?.rule === FAILURE_RULE || names.every((name) => this.#shown.get(name) === held.has(name))) return [];
    for (const name of names) this.#shown.set(name, held.has(name));
    const notices = [...this.#listeners].map((id) => ({ params: { _meta: { [`${META}subscriptionId`]: id } } }));
    return [...notices, ...this.#isLegacy ? [{}] : []].map((notice) => frameOf({ method: CHANGED, ...notice }));
  }

  async #held(tools: string[]): Promise<{ denial?: Denial; held: Set<string> }> {
    const { gate, agentId, server, listed } = this.#gating;
    const definitions = tools.map((tool) => ({ server, digest: listed.get(tool)?.digest }));
    const standing = await gate.standing({ agentId, tools, definitions, mcp: true });
    return { denial: standing.denial, held: new Set(standing.tools) };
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
  // The caller has seen this shape in the same text.
  const message = parseExact(page.text) as { result: { tools: unknown[] } };
  const tools = message.result.tools.filter((_tool, index) => keep[index]);
  // The list is this agent's own, and an operator can change it at any time.
  const caching = isModern ? { ttlMs: 0, cacheScope: "private" } : {};
  return frameOf({ ...message, result: { ...message.result, tools, ...caching } });
}
