/**
 * Gates the tools of the Vercel AI SDK (`ai`). It is typed by their shape, so it imports no SDK and keeps their types.
 * @module
 */
import type { Outcome } from "./call.ts";
import { denialCode } from "./denied.ts";
import { outcomeOfFailure } from "./dispatch.ts";
import { admitOrThrow, checkProtection, isGenerator, type Protection, runProtected } from "./protect.ts";

export { denialCode, Denied } from "./denied.ts";
export type { Protection } from "./protect.ts";

type Execute = (input: unknown, options?: { abortSignal?: AbortSignal }) => unknown;

/**
 * Returns the same tools, each admitted under its key after the SDK's validation and approval, right before `execute`.
 * A denial reaches the model as that tool's error.
 * @throws {TypeError} for a tool with no `execute`, which runs where the gate cannot stop it.
 */
export function protectTools<Tools extends Record<string, object>>(tools: Tools, protection: Protection): Tools {
  const gated = Object.entries(tools).map(([name, tool]) => {
    const execute: unknown = Reflect.get(tool, "execute");
    if (typeof execute !== "function") throw new TypeError(`tool '${name}' has no \`execute\` to protect`);
    checkProtection(protection, name);
    const wrap = isGenerator(execute) ? streaming : plain;
    return [name, { ...tool, execute: wrap(execute.bind(tool), name, protection) }];
  });
  return Object.fromEntries(gated);
}

/** A condition for `stopWhen`: ends the loop after a step in which a call was denied. */
export function wasDenied({ steps }: { steps: readonly { content: readonly object[] }[] }): boolean {
  return steps.at(-1)?.content.some((part) => "error" in part && denialCode(part.error) !== undefined) ?? false;
}

function plain(execute: Execute, tool: string, protection: Protection): Execute {
  return (args, options) =>
    runProtected(protection, { tool, args, signal: options?.abortSignal }, async () => {
      const result = execute(args, options);
      if (!(Symbol.asyncIterator in Object(result))) return result;
      // This wrapper has already returned a promise, so a stream is reduced to its last value, the final result.
      let last: unknown;
      for await (last of Object(result));
      return last;
    });
}

function streaming(execute: Execute, tool: string, protection: Protection): Execute {
  return async function* (args, options) {
    const signal = options?.abortSignal;
    const report = await admitOrThrow(protection, { tool, args, signal });
    let outcome: Outcome = "cancelled";
    try {
      yield* Object(execute(args, options));
      outcome = "ok";
    } catch (error) {
      outcome = outcomeOfFailure(signal);
      throw error;
    } finally {
      await report(outcome);
    }
  };
}
