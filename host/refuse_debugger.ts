import { IS_WINDOWS } from "./paths.ts";

/**
 * The runtime starts to listen for SIGUSR1 after 500 ms. A short command ends before this delay, so it pays nothing.
 */
const DELAY_MS = 250;

/**
 * Keeps SIGUSR1 from opening the runtime's debugger, through which any local user could run code in the gate. The
 * compiled executable has no such debugger.
 */
export function refuseDebugger(): void {
  if (IS_WINDOWS || Deno.build.standalone) return;
  // This waits as a timer would, without loading the timers' module.
  const { value } = Atomics.waitAsync(new Int32Array(new SharedArrayBuffer(4)), 0, 0, DELAY_MS);
  Promise.resolve(value).then(ignoreSigusr1);
}

/**
 * Makes the process ignore SIGUSR1. The runtime has no option for this, but it installs its handler for a signal only
 * once, so the handler can be replaced afterwards.
 */
function ignoreSigusr1(): void {
  const isMac = Deno.build.os === "darwin";
  Deno.addSignalListener("SIGUSR1", () => {});
  const { symbols } = Deno.dlopen(isMac ? "/usr/lib/libSystem.B.dylib" : "libc.so.6", {
    signal: { parameters: ["i32", "pointer"], result: "pointer" },
    getpid: { type: "pointer" },
  });
  // Any harmless function will do as the handler. Child processes would inherit SIG_IGN.
  symbols.signal(isMac ? 30 : 10, symbols.getpid);
}
