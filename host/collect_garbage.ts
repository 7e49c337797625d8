/**
 * Asks for a full collection, where the runtime allows it. A long job calls this now and then: spent hash states and
 * buffers are outside V8's heap, so it is slow to see how much they hold.
 */
export function collectGarbage(): void {
  Reflect.get(globalThis, "gc")?.();
}
