import { Failure, unlessMissing } from "../../host/failure.ts";
import type { Env } from "../../host/paths.ts";
import { writePrivate } from "../../host/private_files.ts";
import type { Graph } from "../../quipu/graph.ts";
import { EMBEDDED } from "./frozen_windows.ts";
import { WATERMARK_FILE } from "./upstream_files.ts";

export { EMBEDDED };

const UPSTREAM_DEFAULT = "http://localhost:3030";
const LAST_USED_FILE = "export-destination";

/** The inputs from which a destination is chosen. */
export interface Surroundings {
  stateDir: string;
  env: Env;
  /** The value of `--to`. */
  to?: string;
  /** Whether the program was called `shuttle`, whose users expect its default server. */
  asShuttle?: boolean;
}

/**
 * Returns the first that applies: `--to`; `QUIPU_SERVER`; the last export's destination, since cron does not have a
 * shell's variables; shuttle's default server, for users who come from shuttle; the embedded graph.
 * @throws {Failure} `bad_request` when that is neither a URL nor `embedded`.
 */
export function chooseDestination({ stateDir, env, to, asShuttle }: Surroundings): string {
  const named = to ?? env("QUIPU_SERVER") ?? lastUsed(stateDir);
  if (named !== undefined) return normalised(named);
  const upstreamHasExported = unlessMissing(() => Deno.statSync(`${stateDir}/${WATERMARK_FILE}`)) !== undefined;
  return asShuttle || upstreamHasExported ? UPSTREAM_DEFAULT : EMBEDDED;
}

/** Makes a destination the one that later calls fall back on. */
export function rememberDestination(stateDir: string, destination: string): void {
  if (lastUsed(stateDir) === destination) return;
  writePrivate(`${stateDir}/${LAST_USED_FILE}`, `${destination}\n`, { replace: true });
}

/** Returns the directory of the embedded graph. */
export function embeddedDir(stateDir: string): string {
  return `${stateDir}/graph`;
}

async function openGraph(
  destination: string,
  { stateDir, env, create }: Surroundings & { create?: boolean },
): Promise<Graph> {
  if (destination !== EMBEDDED) {
    return (await import("../../quipu/server/server_graph.ts")).serverGraph(destination, env);
  }
  const dir = embeddedDir(stateDir);
  if (!create && unlessMissing(() => Deno.statSync(dir)) === undefined) {
    throw new Failure(
      "not_found",
      `there is no embedded graph in ${stateDir} yet: run export, or name a server with --to`,
    );
  }
  return (await import("../../quipu/embedded/embedded_graph.ts")).embeddedGraph(dir, env);
}

function lastUsed(stateDir: string): string | undefined {
  return unlessMissing(() => Deno.readTextFileSync(`${stateDir}/${LAST_USED_FILE}`).trim());
}

/** Returns a destination in canonical form, since the export position is stored under its text. */
function normalised(destination: string): string {
  if (destination === EMBEDDED) return EMBEDDED;
  const url = URL.parse(destination);
  if (url?.username || url?.password) {
    throw new Failure("bad_request", "a quipu URL cannot contain a user or password: set QUIPU_AUTH_TOKEN");
  }
  if (url === null || !/^https?:$/.test(url.protocol) || url.search || url.hash) {
    throw new Failure(
      "bad_request",
      `'${destination}' is not a destination: name a quipu server, as in ${UPSTREAM_DEFAULT}, or '${EMBEDDED}'`,
    );
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

/** A destination with its graph open. */
export interface Target extends Disposable {
  /** `embedded`, or a URL. */
  destination: string;
  graph: Graph;
  /** Whether shuttle itself, run in this environment, would export there. */
  isUpstreams: boolean;
}

/**
 * Chooses the destination and opens its graph.
 * @throws {Failure} `not_found` when that is the embedded graph, there is none, and `create` is not set.
 */
export async function openTarget(surroundings: Surroundings & { create?: boolean }): Promise<Target> {
  const destination = chooseDestination(surroundings);
  const graph = await openGraph(destination, surroundings);
  const isUpstreams = destination !== EMBEDDED &&
    destination === normalised(surroundings.env("QUIPU_SERVER") ?? UPSTREAM_DEFAULT);
  return { destination, graph, isUpstreams, [Symbol.dispose]: () => graph[Symbol.dispose]() };
}
