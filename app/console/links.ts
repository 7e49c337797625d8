// Single-use links. Each is a private file, so only someone who can write the state directory can make one.
import { consoleDir } from "../../gate/reviews/console_address.ts";
import { requirePrivateState } from "../../gate/store/private_state.ts";
import { sleep } from "../../host/clock.ts";
import { Failure, unlessMissing } from "../../host/failure.ts";
import { writePrivate } from "../../host/private_files.ts";
import { randomHex, sha256Hex } from "../../seal/sha256.ts";

/** How long the operator's link works. */
export const SIGN_IN_SECS = 600;
const POLL_MS = 100;

/** What a link is for. `approver` is the person whom an invitation enrols. */
interface Link {
  readonly purpose: "operator" | "enrol";
  readonly approver?: string;
  readonly expiresAtMs: number;
}

/**
 * Creates a sign-in or enrolment link. Its secret is in the URL fragment, which is not sent to proxies or chat
 * previews. Only the secret's hash is stored.
 */
function makeLink(origin: string, link: Link): { url: string; path: string } {
  const secret = randomHex(32);
  const path = pathOf(secret, link.purpose);
  requirePrivateState([path]);
  for (const { name } of Deno.readDirSync(consoleDir())) {
    const old = `${consoleDir()}/${name}`;
    if (/\.(operator|enrol)$/.test(name) && read(old) === undefined) remove(old);
  }
  writePrivate(path, JSON.stringify(link));
  return { url: `${origin}/#/${link.purpose}/${secret}`, path };
}

/** Makes a link that signs its first visitor in as the operator. */
export function operatorLink(origin: string): string {
  return makeLink(origin, { purpose: "operator", expiresAtMs: Date.now() + SIGN_IN_SECS * 1000 }).url;
}

/** An open invitation. Disposing of it withdraws it. */
export interface Invitation extends Disposable {
  readonly url: string;
  /** Waits for the enrolled passkey. It returns nothing if the link expires or `signal` aborts first. */
  passkey(signal: AbortSignal): Promise<string | undefined>;
}

/** Makes a link that enrols one passkey. */
export function invite(origin: string, { approver, secs }: { approver: string; secs: number }): Invitation {
  const expiresAtMs = Date.now() + secs * 1000;
  const { url, path } = makeLink(origin, { purpose: "enrol", approver, expiresAtMs });
  return {
    url,
    async passkey(signal) {
      for (;; await sleep(POLL_MS, signal)) {
        const key = unlessMissing(() => Deno.readTextFileSync(`${path}.key`));
        if (key !== undefined || signal.aborted || Date.now() >= expiresAtMs) return key;
      }
    },
    [Symbol.dispose]: () => [path, `${path}.key`].forEach(remove),
  };
}

/**
 * Looks a link up, without using it.
 * @throws {Failure} `unauthorized`.
 */
export function findLink(secret: string, purpose: Link["purpose"]): Link {
  const path = pathOf(secret, purpose);
  requirePrivateState([path]);
  const link = read(path);
  if (link === undefined) throw spent();
  return link;
}

/**
 * Uses a link up, and passes an enrolled key to the command that waits for it.
 * @throws {Failure} `unauthorized`.
 */
export function useLink(secret: string, purpose: Link["purpose"], passkey?: string): void {
  findLink(secret, purpose);
  const path = pathOf(secret, purpose);
  if (!remove(path)) throw spent();
  if (passkey !== undefined) writePrivate(`${path}.key`, passkey);
}

function pathOf(secret: string, purpose: Link["purpose"]): string {
  return `${consoleDir()}/${sha256Hex(secret)}.${purpose}`;
}

function read(path: string): Link | undefined {
  const link: Link | undefined = unlessMissing(() => JSON.parse(Deno.readTextFileSync(path)));
  return link !== undefined && Date.now() < link.expiresAtMs ? link : undefined;
}

/** Returns whether this call was the one that removed the file. */
function remove(path: string): boolean {
  return unlessMissing(() => {
    Deno.removeSync(path);
    return true;
  }) ?? false;
}

function spent(): Failure {
  return new Failure("unauthorized", "this link has been used or has expired");
}
