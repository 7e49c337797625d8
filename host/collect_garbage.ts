/**
 * Requests a full garbage collection, where the runtime allows it. A long job calls this periodically: discarded hash
 * states and buffers are outside V8's heap, so V8 is slow to notice how much memory they use.
 */
export function collectGarbage(): void {
  Reflect.get(globalThis, "gc")?.();
}
