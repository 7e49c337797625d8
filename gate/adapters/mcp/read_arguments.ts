import { Failure } from "../../../host/failure.ts";
import { foldCase } from "../../../host/pattern.ts";
import { isObject, type Json, type JsonObject } from "../../../seal/json.ts";
import { MAX_DESTINATIONS } from "../../model/call.ts";
import { isHost, NOT_A_HOST } from "../../model/destination.ts";
import { host } from "../../policy/host.ts";

/**
 * The keys in which DeadBolt looks for a destination, in its order. They are read first, because an exact action names
 * only the first destination.
 */
const FIRST_KEYS = ["url", "uri", "href", "endpoint", "host"];
const WEB_SCHEMES = ["http:", "https:", "ws:", "wss:", "ftp:"];
const SPEND_KEYS = ["amount", "usd", "cost"];
/** A key whose last word names an address: `urls`, `callback_url`, `smtpHost`. */
const ADDRESS_KEY = /(^|[^a-z])(url|uri|href|endpoint|host|hostname)s?$/;
const CAMEL_ADDRESS_KEY = /[a-z](Url|URL|Uri|URI|Href|Endpoint|Host|Host[Nn]ame)s?$/;
/** The start of a URL that a web client would fetch. Such clients drop tabs and line breaks anywhere in it. */
const WEB_URL = new RegExp(`^(${WEB_SCHEMES.map((scheme) => [...scheme].join("[\\t\\r\\n]*")).join("|")})`, "i");
const NO_HOST = /^($|[.#?]|\/(?![/\\])|(about|blob|data|urn):|file:(?![/\\]{2}[^/\\])|[a-z][a-z\d+.-]*:\/\/\/)/i;
/** The longest start of a URL that is parsed. It is more than any real scheme, user, password and host together. */
const MAX_START_CHARS = 4096;

/**
 * Finds every host that a call's arguments name, and the spend that they state.
 * @throws {Failure} `bad_request` for more hosts than the gate takes.
 */
export function readArguments(args: JsonObject): { dest: string[] | undefined; spendUsd: number | undefined } {
  const first = new Set<string>();
  const others = new Set<string>();
  let spendUsd: number | undefined;

  function visit(value: Json | undefined, isAddress: boolean): void {
    if (typeof value === "string") hostsIn(value, isAddress).forEach((name) => others.add(name));
    else if (Array.isArray(value)) value.forEach((item) => visit(item, isAddress));
    else if (isObject(value)) {
      for (const key of FIRST_KEYS) {
        const address = value[key];
        if (typeof address === "string") hostsIn(address, true).forEach((name) => first.add(name));
      }
      for (const key of SPEND_KEYS) spendUsd ??= amountIn(value[key]);
      for (const key of Object.keys(value).sort()) visit(value[key], namesAddress(key));
    }
  }

  visit(args, false);
  if (others.size > MAX_DESTINATIONS) {
    throw new Failure("bad_request", `the arguments name more than ${MAX_DESTINATIONS} hosts`);
  }
  return { dest: others.size === 0 ? undefined : [...first.union(others)], spendUsd };
}

function amountIn(value: Json | undefined): number | undefined {
  const amount = typeof value === "string" && /^\s*\+?[\d.]+(e[+-]?\d+)?\s*$/i.test(value) ? Number(value) : value;
  return typeof amount === "number" && Number.isFinite(amount) && amount >= 0 ? amount : undefined;
}

function namesAddress(key: string): boolean {
  return ADDRESS_KEY.test(foldCase(key)) || CAMEL_ADDRESS_KEY.test(key);
}

function hostsIn(value: string, isAddress: boolean): string[] {
  const start = value.search(/[^\s\p{Cc}]/u);
  const text = start === -1 ? "" : value.slice(start).trimEnd();
  if (WEB_URL.test(text)) return readings(text);
  if (!isAddress || NO_HOST.test(text)) return [];
  if (/^[a-z][a-z\d+.-]*:\/\//i.test(text)) return readings(text);
  // Clients put a scheme before an address that has none.
  const isBareIpv6 = /^[\da-f.]*:[\da-f.]*:[\da-f.:]*$/i.test(text);
  return readings(`http://${isBareIpv6 ? `[${text}]` : text.replace(/^\/\//, "")}`);
}

/**
 * Returns the host of a URL. If parsers could disagree, it returns both a browser's result and that of splitting on
 * `@`.
 */
function readings(url: string): string[] {
  try {
    return [bare(host(url))];
  } catch {
    const [start = ""] = /^[^:]*:[/\\\s]*[^/?#]*/.exec(url) ?? [];
    if (start.length > MAX_START_CHARS) return [NOT_A_HOST];
    const authority = /^[^:]*:\/\/([^/]*)/.exec(start)?.[1] ?? "";
    const split = authority.slice(authority.lastIndexOf("@") + 1).replace(/:\d*$/, "").toLowerCase();
    const names = [URL.parse(start)?.hostname ?? "", split].filter(Boolean);
    return names.length > 0 ? names.map((name) => isHost(name) ? bare(name) : NOT_A_HOST) : [NOT_A_HOST];
  }
}

function bare(name: string): string {
  return name.replace(/^\[(.*)\]$/, "$1").replace(/\.$/, "");
}
