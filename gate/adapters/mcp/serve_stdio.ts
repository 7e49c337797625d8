import { fstatSync } from "node:fs";
import { Socket } from "node:net";
import process from "node:process";
import { withTimeout } from "../../../host/clock.ts";
import { type Bytes, readClientFrame } from "./frame.ts";
import { type Gating, note } from "./gating.ts";
import { LineWriter, readStreamLines } from "./lines.ts";
import type { Connect } from "./peer.ts";
import { malformedReply, RPC_CODES } from "./refusals.ts";
import { McpSession } from "./session.ts";

/** How long a client has to read the last answers. */
const FLUSH_MS = 1000;
const PARENT_POLL_MS = 500;

/**
 * Gates one client on the standard streams, until it disconnects, the server ends, or `signal` aborts.
 * @throws {Failure} when the server failed, or either side sent a message past the limit.
 */
export async function serveStdio(gating: Gating, connect: Connect, signal: AbortSignal): Promise<void> {
  const client = new LineWriter(pipeAt(1) ?? process.stdout);
  const session = new McpSession(gating, client, connect);
  const stopped = Promise.withResolvers<void>();
  const parentPid = Deno.ppid;
  let isOver = false;
  signal.addEventListener("abort", () => stopped.resolve());
  if (signal.aborted) stopped.resolve();

  async function take(lines: Bytes[]): Promise<void> {
    for (const line of isOver ? [] : lines) {
      const frame = readClientFrame(line);
      if (!("fault" in frame)) session.fromClient(frame);
      else if (frame.id === undefined) note(`dropped a line from the client, as ${frame.fault}`);
      else client.send(malformedReply(frame.id, { code: RPC_CODES.request, reason: frame.fault }, gating.asDeadbolt));
    }
    for (let backlog; !isOver && (backlog = session.backlog()) !== undefined;) {
      await withTimeout(PARENT_POLL_MS, backlog);
      // While reading is paused, end of input cannot be seen, so check whether the parent process has exited.
      if (Deno.ppid !== parentPid) stopped.resolve();
    }
  }

  try {
    const input = readStreamLines(pipeAt(0) ?? process.stdin, "client", take);
    await Promise.race([input, session.ended, client.broken, stopped.promise]);
  } finally {
    isOver = true;
    await session.close();
    await withTimeout(FLUSH_MS, client.flushed());
  }
  const failure = await session.ended;
  if (failure !== undefined) throw failure;
}

/**
 * Opens stdin or stdout as a socket, if it is a pipe or a socket. `process.stdin` reads through a second thread, and
 * `process.stdout` blocks the program while a write waits.
 */
function pipeAt(fd: 0 | 1): Socket | undefined {
  const info = fstatSync(fd);
  return info.isFIFO() || info.isSocket() ? new Socket({ fd, readable: fd === 0, writable: fd === 1 }) : undefined;
}
