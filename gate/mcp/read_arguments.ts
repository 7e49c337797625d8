import { Failure } from "../../host/failure.ts";
import { isObject, type Json, type JsonObject } from "../../seal/json.ts";
import { MAX_DESTINATIONS } from "../call.ts";
import { host } from "../policy/host.ts";
import { foldCase } from "./frame.ts";

/** DeadBolt's keys, in its order. An exact action names the first destination, so these are looked at first. */
const FIRST_KEYS = ["url", "uri", "href", "endpoint", "host"];
const SPEND_KEYS = ["amount", "usd", "cost"];
/** A key whose last word names an address: `urls`, `callback_url`, `smtpHost`. */
const ADDRESS_KEY = /(^|[^a-z])(url|uri|href|endpoint|host|hostname)s?$/;
/** The start of a URL that a web client would fetch. Such clients drop tabs and line breaks anywhere in it. */
const WEB_URL = /^(https?|wss?|ftp):/i;
const NO_HOST = /^($|[.#?]|\/(?![/\\])|(about|blob|data|urn):|file:(?![/\\]{2}[^/\\])|[a-z][a-z\d+.-]*:\/\/\/)/i;
const MAX_HOST_CHARS = 256;
/** More than any host with its user and password. A longer one is read as no known host. */
const MAX_URL_START_CHARS = 8192;

/**
 * Finds every host that a call's arguments name, and the spend that they state.
 * @throws {Failure} `bad_request` for more hosts than the gate takes.
 */
export function readArguments(args: JsonObject): { dest: string[] | undefined; spendUsd: number | undefined } {
  const first = new Set<string>();
  const others = new Set<string>();
  let spendUsd: number | undefined;

  function visit(value: Json | undefined, key: string): void {
    if (typeof value === "string") { for (const name of hostsIn(value, key)) others.add(name); }
    else if (Array.isArray(value)) { for (const item of value) visit(item, key); }
    else if (isObject(value)) {
      for (const key of FIRST_KEYS) {
        const address = value[key];
        if (typeof address === "string") { for (const name of hostsIn(address, key)) first.add(name); }
      }
      for (const key of SPEND_KEYS) spendUsd ??= amountIn(value[key]);
      for (const key of Object.keys(value).sort()) visit(value[key], key);
    }
  }

  visit(args, "");
  if (others.size > MAX_DESTINATIONS) {
    throw new Failure("bad_request", `the arguments name more than ${MAX_DESTINATIONS} hosts`);
  }
  return { dest: others.size === 0 ? undefined : [...first.union(others)], spendUsd };
}

function amountIn(value: Json | undefined): number | undefined {
  const amount = typeof value === "string" && /^\s*\+?[\d.]+(e[+-]?\d+)?\s*$/i.test(value) ? Number(value) : value;
  return typeof amount === "number" && Number.isFinite(amount) && amount >= 0 ? amount : undefined;
}

function hostsIn(value: string, key: string): string[] {
  const start = Math.max(0, value.search(/[^\s\p{Cc}]/u));
  const text = value.slice(start, start + MAX_URL_START_CHARS).trim();
  const cut = value.length > start + MAX_URL_START_CHARS ? "\\" : "";
  if (/^[hwf]/i.test(text) && WEB_URL.test(text.replace(/[\t\r\n]/g, ""))) return readings(text + cut);
  if (!ADDRESS_KEY.test(foldCase(key.replace(/(?<=[a-z])(?=[A-Z])/g, "_"))) && !FIRST_KEYS.includes(foldCase(key))) {
    return [];
  }
  if (NO_HOST.test(text)) return [];
  if (/^[a-z][a-z\d+.-]*:\/\//i.test(text)) return readings(text + cut);
  // Clients put a scheme before an address that has none.
  const isBareIpv6 = /^[\da-f.]*(:[\da-f.]*){2,}$/i.test(text);
  return readings(`http://${isBareIpv6 ? `[${text}]` : text.replace(/^\/\//, "")}${cut}`);
}

/** The host of a URL. Where parsers disagree it is both what a browser reads and what a plain split on `@` gives. */
function readings(url: string): string[] {
  try {
    return [bare(host(url))];
  } catch {
    const authority = /^[^:]*:\/\/([^/?#]*)/.exec(url)?.[1] ?? "";
    const split = authority.slice(authority.lastIndexOf("@") + 1).replace(/:\d*$/, "").toLowerCase();
    const names = [URL.parse(url)?.hostname ?? "", split.slice(0, MAX_HOST_CHARS)].filter(Boolean);
    return names.length > 0 ? names.map(bare) : ["(not a host)"];
  }
}

function bare(name: string): string {
  return name.replace(/^\[(.*)\]$/, "$1").replace(/\.$/, "");
}
