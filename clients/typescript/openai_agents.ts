/**
 * Gates the function tools of `@openai/agents`. It takes the SDK's own `tool`, so it imports nothing and keeps types.
 * @module
 */
import { checkProtection, isGenerator, type Protection, runProtected } from "./protect.ts";

export { denialCode, Denied } from "./denied.ts";
export type { Protection } from "./protect.ts";

interface ToolOptions {
  name?: string;
  errorFunction?: unknown;
  execute?(input: unknown, context: unknown, details?: { signal?: AbortSignal }): unknown;
}

/**
 * Wraps the SDK's `tool` so that each call is admitted after the SDK's validation and approval, right before `execute`.
 * A denial, like an error in `execute`, ends the run; `denialCode` tells them apart.
 */
export function protectedTool<Tool extends (options: never) => { name: string }>(
  tool: Tool,
  protection: Protection,
): Tool {
  if (typeof tool !== "function") throw new TypeError("protectedTool takes the SDK's `tool` function, not a tool");
  const make = (options: ToolOptions): { name: string } => {
    const { execute } = options;
    if (typeof execute !== "function" || isGenerator(execute)) {
      throw new TypeError("a protected tool needs a plain `execute`; an existing tool object cannot be protected");
    }
    if (options.errorFunction) throw new TypeError("an `errorFunction` would hide a denial and let the run go on");
    const gated: ToolOptions = {
      ...options,
      name: options.name || execute.name,
      errorFunction: null,
      execute: (args, context, details) =>
        runProtected(protection, { tool: made.name, args, signal: details?.signal }, () => {
          return execute.call(options, args, context, details);
        }),
    };
    const made: { name: string } = Reflect.apply(tool, undefined, [gated]);
    checkProtection(protection, made.name);
    return made;
  };
  // `make` has the same parameters and result as `tool`.
  return make as unknown as Tool;
}
