import { writeAll } from "./private_files.ts";

const REDRAW_MS = 200;
const BAR_CELLS = 24;

/** A progress bar, erased when disposed of. */
export interface Progress extends Disposable {
  update(done: number): void;
}

/** Shows the progress of long work on stderr, if that is a terminal. Quick work shows nothing. */
export function progress(label: string, total: number): Progress {
  const visible = Deno.stderr.isTerminal();
  let nextDrawMs = performance.now() + REDRAW_MS;
  let drawn = false;
  return {
    update(done: number): void {
      if (!visible || performance.now() < nextDrawMs) return;
      nextDrawMs = performance.now() + REDRAW_MS;
      drawn = true;
      const share = Math.min(1, done / Math.max(1, total));
      const bar = "#".repeat(Math.round(share * BAR_CELLS)).padEnd(BAR_CELLS, ".");
      writeAll(Deno.stderr, `\r${label} [${bar}] ${Math.floor(share * 100)}%`);
    },
    [Symbol.dispose](): void {
      if (drawn) writeAll(Deno.stderr, "\r\x1b[K");
    },
  };
}
