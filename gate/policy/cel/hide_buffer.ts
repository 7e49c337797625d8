// cel-js checks whether `Buffer` exists, and in this runtime the check alone loads it, which adds a fifth to a hook's
// time. So the global is removed while the library is evaluated, and it uses plain byte arrays instead. Import this
// module first, and call `restoreBuffer` at the top level: no other code runs between the two.
const hidden = Object.getOwnPropertyDescriptor(globalThis, "Buffer");
Reflect.deleteProperty(globalThis, "Buffer");

/** Puts the global `Buffer` back as it was. */
export function restoreBuffer(): void {
  if (hidden !== undefined) Object.defineProperty(globalThis, "Buffer", hidden);
}
